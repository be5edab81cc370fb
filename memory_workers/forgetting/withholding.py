"""Turns whose words are set aside until it is known what a forgetting takes of them. The caller holds the owner's lock.

An unread turn waits for its own job. What the assistant said after it in that chat may echo it, and waits for it too.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from sqlalchemy import Connection, text

from memory_workers.backend import Backend
from memory_workers.common.owners import touch_owners, user_of
from memory_workers.common.turns import Turn
from memory_workers.forgetting.standing import standing
from memory_workers.forgetting.windows import hide_turns, window_turns
from memory_workers.inbox.jobs import NewJob, estimate_tokens
from memory_workers.models.bulk import as_json
from memory_workers.sessions.bars import bar

_LOOK_AGAIN_SECONDS = 1

_SET_ASIDE = text("""
    WITH held AS (
        INSERT INTO withheld (turn_id, owner_id, kind, content, speaker, details)
        SELECT id, owner_id, kind, content, speaker, details FROM turns
        WHERE id = ANY(:ids) AND content <> '' RETURNING turn_id
    ), stale AS (DELETE FROM vectors WHERE turn_id IN (SELECT turn_id FROM held))
    UPDATE turns SET kind = 'forgotten', content = '', speaker = NULL, details = NULL
    WHERE id IN (SELECT turn_id FROM held) RETURNING event_id
""")
_PUT_BACK = text("""
    WITH held AS (DELETE FROM withheld WHERE owner_id = :owner_id AND turn_id = ANY(:ids) RETURNING *)
    UPDATE turns t SET kind = held.kind, content = held.content, speaker = held.speaker, details = held.details
    FROM held WHERE t.id = held.turn_id RETURNING t.id, t.owner_id, t.at, t.session_id
""")
_WAITING_REPLIES = text("""
    SELECT t.id FROM turns t JOIN (
        SELECT session_id, min(at) AS since FROM (
            SELECT * FROM json_to_recordset(CAST(:awaited AS json)) AS awaited (session_id text, at timestamptz)
            UNION ALL SELECT session_id, at FROM withheld w JOIN turns ON id = turn_id
            WHERE w.owner_id = :owner_id AND role = 'user' AND w.kind = 'turn' AND turn_id <> ALL(:being_read)
        ) unread GROUP BY session_id
    ) chats USING (session_id)
    WHERE t.owner_id = :owner_id AND t.role IN ('assistant', 'tool') AND t.at BETWEEN since AND :until
""")
_REPLIES_TO = text("""
    SELECT DISTINCT w.owner_id, w.turn_id FROM turns said, LATERAL (
        SELECT id FROM turns WHERE owner_id = said.owner_id AND session_id = said.session_id
        AND (at, id) > (said.at, said.id) AND role = 'assistant' ORDER BY at, id LIMIT 1
    ) reply JOIN withheld w ON w.turn_id = reply.id
    WHERE said.id = ANY(:ids)
""")
_WITHOUT_A_JOB = text("""
    SELECT turn_id, content FROM withheld WHERE owner_id = :owner_id AND turn_id IN (
        SELECT turn_id FROM withheld WHERE owner_id = :owner_id
        EXCEPT SELECT turn_id FROM inbox WHERE owner_id = :owner_id AND stage = 'rules'
    ) ORDER BY turn_id
""")


def set_aside(connection: Connection, owner_id: int, turn_ids: Collection[int]) -> set[str]:
    """Returns the event ids of those that had words."""
    held = set(connection.scalars(_SET_ASIDE, {"ids": list(turn_ids)})) if turn_ids else set()
    touch_owners(connection, [owner_id] if held else [], "rewrite")
    return held


def put_back(connection: Connection, owner_id: int, turn_ids: Collection[int]) -> list[Any]:
    turns = list(connection.execute(_PUT_BACK, {"owner_id": owner_id, "ids": list(turn_ids)}))
    touch_owners(connection, [owner_id] if turns else [], "rewrite")
    return turns


def waiting_replies(
    connection: Connection, backend: Backend, owner_id: int, being_read: Collection[int] = ()
) -> set[int]:
    """Those said between a turn that is unread and a forgetting. An entry leaves its stream only once it is stored."""
    if not (scopes := [forgetting.scope for forgetting in standing(connection, {owner_id: None})]):
        return set()
    awaited = [
        {"session_id": chat.session_id, "at": chat.since}
        for scope in scopes
        for chat in scope.awaited
        if backend.redis.xrange(chat.stream, max=chat.last_entry, count=1)
    ]
    given = {"owner_id": owner_id, "awaited": as_json(awaited), "being_read": list(being_read)}
    return set(connection.scalars(_WAITING_REPLIES, given | {"until": max(scope.asked.at for scope in scopes)}))


def hide(connection: Connection, backend: Backend, owner_id: int, turn_ids: Collection[int]) -> set[str]:
    """From the windows too. Returns the event ids of those that had words. Each needs a job to come back."""
    if held := set_aside(connection, owner_id, turn_ids):
        bar(backend.redis, user := user_of(connection, owner_id), held)
        shown = window_turns(backend.redis, user)
        hide_turns(backend.redis, [(keys, turn) for keys, turn in shown if turn.event_id in held])
    return held


def hold_replies(connection: Connection, backend: Backend, owner_id: int) -> list[NewJob]:
    """Returns the jobs that will bring back whatever is withheld."""
    hide(connection, backend, owner_id, waiting := waiting_replies(connection, backend, owner_id))
    return jobs_for_withheld(connection, owner_id, waiting)


@contextmanager
def with_their_replies(connection: Connection, turns: Sequence[Turn]) -> Iterator[list[Any]]:
    """Puts back for a while the withheld replies to these turns, since a reply may show what a turn is about."""
    replies = defaultdict(list)
    for reply in connection.execute(_REPLIES_TO, {"ids": [turn.id for turn in turns if turn.role == "user"]}):
        replies[reply.owner_id].append(reply.turn_id)
    yield [turn for owner_id, ids in replies.items() for turn in put_back(connection, owner_id, ids)]
    for owner_id, ids in replies.items():
        set_aside(connection, owner_id, ids)


def jobs_for_withheld(connection: Connection, owner_id: int, waiting: Collection[int]) -> list[NewJob]:
    """One job looks again for all that are `waiting`: many would hold up the import that they may be waiting for."""
    idle = connection.execute(_WITHOUT_A_JOB, {"owner_id": owner_id}).all()
    looking = [turn for turn in idle if turn.turn_id in waiting][-1:]
    return [
        NewJob(
            owner_id=owner_id,
            stage="rules",
            turn_id=turn_id,
            tokens=estimate_tokens(content),
            linger=_LOOK_AGAIN_SECONDS if turn_id in waiting else 0,
        )
        for turn_id, content in (*(turn for turn in idle if turn.turn_id not in waiting), *looking)
    ]
