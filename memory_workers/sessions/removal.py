"""Rewriting and dropping the turns of live sessions."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

from redis.client import Pipeline

from memory_workers.common.users import User
from memory_workers.connections.redis import EVEN_WHEN_FULL, Broker
from memory_workers.sessions.bars import bar
from memory_workers.sessions.keys import SessionKeys, sessions_key
from memory_workers.sessions.window import fitted, read_sessions

_REWRITE = f"""{EVEN_WHEN_FULL}
local held = redis.call('HGET', KEYS[1], ARGV[1])
if held then
  local turn = cjson.decode(held)
  if not ARGV[3] or turn[2] == ARGV[3] then
    turn[2] = ARGV[2]
    redis.call('HSET', KEYS[1], ARGV[1], cjson.encode(turn))
  end
end
"""
_DROP = f"""{EVEN_WHEN_FULL}
redis.call('ZREM', KEYS[1], ARGV[1])
redis.call('HDEL', KEYS[2], ARGV[1])
redis.call('HDEL', KEYS[3], 'turn:' .. ARGV[1])
"""


def live_sessions(redis: Broker, user: User) -> list[SessionKeys]:
    stems: Any = redis.zrange(sessions_key(user), 0, -1)
    return [SessionKeys.under(stem.decode()) for stem in stems]


def rewrite_turn(pipeline: Pipeline, keys: SessionKeys, event_id: str, content: str, was: str | None = None) -> None:
    """With no content, drops it. With `was`, only if it is still that: it may have lost other words since."""
    if content:
        pipeline.eval(_REWRITE, 1, keys.turns, event_id, fitted(content), *([] if was is None else [was]))
    else:
        pipeline.eval(_DROP, 3, keys.order, keys.turns, keys.notes, event_id)


def rewrite_anywhere(redis: Broker, user: User, event_id: str, content: str) -> None:
    """Its old words stay out if they are sent again."""
    pipeline = redis.pipeline(transaction=False)
    bar(pipeline, user, [event_id])
    for keys in live_sessions(redis, user):
        rewrite_turn(pipeline, keys, event_id, content)
    pipeline.execute()


def drop_turns(redis: Broker, turns: Sequence[tuple[User, str, str]]) -> None:
    """Each is a user, a session id and an event id."""
    pipeline = redis.pipeline(transaction=False)
    for user, session_id, event_id in turns:
        rewrite_turn(pipeline, SessionKeys.of(user, session_id), event_id, "")
    pipeline.execute()


def end_session(redis: Broker, user: User, session_id: str, at: datetime) -> None:
    """A chat that has gone on under the same id keeps what was said after `at`."""
    keys = SessionKeys.of(user, session_id)
    turns = read_sessions(redis, [keys])[0].turns
    drop_turns(redis, [(user, session_id, turn.event_id) for turn in turns if turn.at <= at])
    redis.delete(keys.summary, keys.notes)
