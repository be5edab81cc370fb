"""Forgetting's part in the live sessions: windows, notes and summaries."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import replace

import msgspec

from memory_workers.backend import Backend
from memory_workers.common.text import normalise
from memory_workers.common.turns import Turn
from memory_workers.common.users import User
from memory_workers.connections.redis import EVEN_WHEN_FULL, Broker
from memory_workers.forgetting.notices import NOTICE, ON_A_TURN
from memory_workers.forgetting.redaction import Redactor
from memory_workers.forgetting.scopes import Scope
from memory_workers.forgetting.statements import GAP, says_nothing
from memory_workers.forgetting.unsaid import unsaid_key
from memory_workers.inbox.jobs import NewJob
from memory_workers.sessions.bars import bar
from memory_workers.sessions.keys import SessionKeys, sessions_key
from memory_workers.sessions.removal import live_sessions, rewrite_turn
from memory_workers.sessions.summaries import discard_summary
from memory_workers.sessions.window import WindowTurn, read_sessions

# The note may have gone, or lost other words, since it was read. Neither may come back.
_REWRITE_NOTE = f"""{EVEN_WHEN_FULL}
if redis.call('HGET', KEYS[1], ARGV[1]) == ARGV[2] then redis.call('HSET', KEYS[1], ARGV[1], ARGV[3]) end
"""


def window_turns(redis: Broker, user: User) -> Iterator[tuple[SessionKeys, WindowTurn]]:
    sessions = live_sessions(redis, user)
    for keys, session in zip(sessions, read_sessions(redis, sessions), strict=True):
        yield from ((keys, turn) for turn in session.turns)


def cut_sessions(
    backend: Backend, user: User, scope: Scope, stored: Mapping[str, str], changed: Collection[str]
) -> list[int]:
    """`stored` is what Postgres is left with, by event id. A turn that changes shows that text, masked as it is.

    Summaries are dropped whole. Returns a turn of each session whose summary must be made again.
    """
    redis, redactor = backend.redis, Redactor(scope)
    sessions, pipeline = live_sessions(redis, user), redis.pipeline(transaction=False)
    for keys in sessions:
        discard_summary(pipeline, keys)
    bar(redis, user, {*changed, *scope.event_ids}, scope.asked.at)  # first, or one may slip in after the read
    for keys, session in zip(sessions, read_sessions(redis, sessions), strict=True):
        of_this_chat = scope.session_id is not None and keys == SessionKeys.of(user, scope.session_id)
        whole = scope.speaker is None and (scope.everything or of_this_chat)
        for turn in session.turns:
            left = stored.get(turn.event_id, turn.content)
            # The window may hold more than Postgres ever did, such as a context that was pasted back.
            holds_more = whole or turn.event_id in scope.event_ids or redactor.may_find(normalise(turn.content))
            reached = turn.at <= scope.asked.at and turn.content != GAP
            stays_hidden = turn.content == GAP and left  # another forgetting may be still to cut it
            if left != turn.content and not stays_hidden and (turn.event_id in changed or (reached and holds_more)):
                bar(pipeline, user, [turn.event_id])
                rewrite_turn(pipeline, keys, turn.event_id, left, turn.content)
        for note in session.notes:
            if (
                note.id.startswith((NOTICE, ON_A_TURN))
                or (text := "" if whole else _note_left(backend, redactor, note.text)) is None
            ):
                continue
            if says_nothing(text):
                pipeline.hdel(keys.notes, note.id)
            else:
                old, new = map(msgspec.json.encode, (note, replace(note, text=text)))
                pipeline.eval(_REWRITE_NOTE, 1, keys.notes, note.id, old, new)
    return [int(turn_id) for turn_id in pipeline.execute()[: len(sessions)] if turn_id]


def _note_left(backend: Backend, redactor: Redactor, text: str) -> str | None:
    """None if it holds nothing forgotten. A note is as typed, so a phone number shows only once it is masked."""
    left = redactor(text)
    if redactor.has_labels and redactor.labels(normalise(masked := backend.masker.mask(left))):
        left = redactor(masked)
    return None if left == text else left


def drop_unrecorded(redis: Broker, user: User, scope: Scope, said: Iterable[Turn]) -> None:
    """What was said during a pause was never read, so nobody can tell which of it states a topic. All of it goes."""
    lacking = {
        t.event_id: t.content for t in said if scope.precedes(t) and (not t.content or t.content.startswith(GAP))
    }
    pipeline = redis.pipeline(transaction=False)
    for keys, turn in window_turns(redis, user) if lacking else ():
        if turn.content != GAP and lacking.get(turn.event_id, turn.content) != turn.content:
            bar(pipeline, user, [turn.event_id])
            rewrite_turn(pipeline, keys, turn.event_id, lacking[turn.event_id], turn.content)
    pipeline.execute()


def hide_turns(redis: Broker, turns: Collection[tuple[SessionKeys, WindowTurn]]) -> None:
    """Each keeps its place, for `show_turns`."""
    pipeline = redis.pipeline(transaction=False)
    for keys, turn in turns:
        rewrite_turn(pipeline, keys, turn.event_id, GAP)
    pipeline.execute()


def show_turns(redis: Broker, user: User, stored: Mapping[str, str]) -> None:
    pipeline = redis.pipeline(transaction=False)
    for keys, turn in window_turns(redis, user):
        if turn.content == GAP and turn.event_id in stored:
            rewrite_turn(pipeline, keys, turn.event_id, stored[turn.event_id], GAP)
    pipeline.execute()


def summarise_again(redis: Broker, user: User, owner_id: int, session_id: str) -> list[NewJob]:
    pipeline = redis.pipeline(transaction=False)
    discard_summary(pipeline, SessionKeys.of(user, session_id))
    return [NewJob(owner_id=owner_id, stage="summary", turn_id=int(id_)) for id_ in pipeline.execute() if id_]


def withdraw_notices(redis: Broker, user: User) -> None:
    for keys in live_sessions(redis, user):
        redis.hdel(keys.notes, NOTICE)


def erase_sessions(redis: Broker, user: User) -> int:
    """Returns how many keys were deleted."""
    return redis.delete(
        sessions_key(user), unsaid_key(user), *(key for keys in live_sessions(redis, user) for key in keys)
    )
