"""A merge's part in the live sessions. The caller holds the owners' locks, so that no forgetting is undone."""

from collections.abc import Mapping
from datetime import datetime

from redis.client import Pipeline

from memory_workers.common.users import User
from memory_workers.connections.redis import EVEN_WHEN_FULL, Broker
from memory_workers.forgetting.unsaid import hand_over_unsaid
from memory_workers.forgetting.windows import window_turns
from memory_workers.merging.ids import other_id
from memory_workers.sessions.bars import hand_over_bars
from memory_workers.sessions.keys import SessionKeys, microseconds_of, sessions_key
from memory_workers.sessions.removal import live_sessions, rewrite_turn
from memory_workers.sessions.summaries import discard_summary
from memory_workers.sessions.window import read_sessions

_RENAME = f"""{EVEN_WHEN_FULL}
local order, turns, notes = unpack(KEYS)
local old, new, said_at = unpack(ARGV)
if tonumber(redis.call('ZSCORE', order, old)) == tonumber(said_at) then
  if new ~= '' then
    redis.call('ZADD', order, said_at, new)
    redis.call('HSET', turns, new, redis.call('HGET', turns, old))
  end
  redis.call('ZREM', order, old)
  redis.call('HDEL', turns, old)
  redis.call('HDEL', notes, 'turn:' .. old)
end
"""
# Of the summary only its bounds move, since it is made again; the ledger is read again from Postgres.
_JOIN = f"""{EVEN_WHEN_FULL}
local sessions, their_sessions, order, turns, summary, notes, ledger = unpack(KEYS, 1, 7)
local their_order, their_turns, their_summary, their_notes = unpack(KEYS, 8, 11)
local lifetime = math.max(redis.call('TTL', their_order), redis.call('TTL', their_notes), redis.call('TTL', order))
local function copy(from, to)
  local fields = redis.call('HGETALL', from)
  for at = 1, #fields, 2 do
    redis.call('HSETNX', to, fields[at], fields[at + 1])
  end
end
if lifetime > 0 then
  redis.call('ZUNIONSTORE', order, 2, order, their_order, 'AGGREGATE', 'MIN')
  copy(their_turns, turns)
  copy(their_notes, notes)
  for _, bound in ipairs({{ 'since', 'live_since' }}) do
    local own, theirs = redis.call('HGET', summary, bound), redis.call('HGET', their_summary, bound)
    if theirs and (not own or tonumber(theirs) < tonumber(own)) then
      redis.call('HSET', summary, bound, theirs)
    end
  end
  redis.call('ZADD', sessions, redis.call('TIME')[1] + lifetime, ARGV[1])
  for _, key in ipairs({{ sessions, order, turns, summary, notes }}) do
    if redis.call('TTL', key) < lifetime then
      redis.call('EXPIRE', key, lifetime)
    end
  end
end
redis.call('DEL', ledger, unpack(KEYS, 8))
redis.call('ZREM', their_sessions, ARGV[2])
"""


def join_windows(redis: Broker, guest: User, account: User, renamed: Mapping[str, str]) -> list[int]:
    """Returns a turn of each session whose summary must be made again."""
    hand_over_bars(redis, guest, account)
    hand_over_unsaid(redis, guest, account)
    theirs = live_sessions(redis, guest)
    own = [SessionKeys(*(key.replace(guest.digest, account.digest) for key in keys)) for keys in theirs]
    pipeline = redis.pipeline(transaction=False)
    for keys in (*theirs, *own):
        discard_summary(pipeline, keys)
    summarised = [int(turn_id) for turn_id in pipeline.execute() if turn_id]
    for keys, into in zip(theirs, own, strict=True):
        moving, staying = read_sessions(redis, [keys, into])
        taken = {turn.event_id: turn.content for turn in staying.turns}
        for turn in moving.turns:
            collides = turn.event_id in renamed or taken.get(turn.event_id, turn.content) != turn.content
            if collides:  # perhaps with a turn that is still on the stream
                new = renamed.get(turn.event_id) or other_id(turn.event_id, guest.digest)
                rename_in_window(pipeline, keys, turn.event_id, new, turn.at)
        stems = [each.order.removesuffix(":order") for each in (into, keys)]
        named = (sessions_key(account), sessions_key(guest), *into, *keys)
        pipeline.eval(_JOIN, len(named), *named, *stems)
    pipeline.execute()
    return summarised


def rename_in_window(pipeline: Pipeline, keys: SessionKeys, old: str, new: str, at: datetime) -> None:
    """Only the turn that was said at that time. With no `new` id, it is dropped."""
    pipeline.eval(_RENAME, 3, keys.order, keys.turns, keys.notes, old, new, microseconds_of(at))


def drop_from_windows(redis: Broker, user: User, until: datetime) -> None:
    pipeline = redis.pipeline(transaction=False)
    for keys, turn in window_turns(redis, user):
        if turn.at <= until:
            rewrite_turn(pipeline, keys, turn.event_id, "")
    pipeline.execute()
