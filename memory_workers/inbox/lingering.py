"""The model reads a chat when it pauses, in one call. Here is what ends that wait early."""

import threading
from collections.abc import Collection, Sequence
from contextlib import suppress
from datetime import datetime

from sqlalchemy import Connection, TextClause, text
from sqlalchemy.exc import DBAPIError

from memory_workers.backend import Backend
from memory_workers.common.turns import Turn
from memory_workers.common.users import User
from memory_workers.errors import MemoryWorkersError
from memory_workers.inbox.jobs import MOST_LINGERS
from memory_workers.models.bulk import as_json

WAITING_SINCE = f"""CASE stage WHEN 'model' THEN least(
    max(queued_at) + make_interval(secs => :linger), min(queued_at) + make_interval(secs => :linger * {MOST_LINGERS})
) ELSE min(queued_at) END"""
"""Of `inbox`, grouped by stage and user. A linger is no lag, so this is when it ended at the latest."""

_WINDOW_TURNS = 20
"""Earlier turns have left the live window, so only their facts can serve the chat."""
_GATHERING_SECONDS = 0.3
"""Also lets a turn that was recorded just before the read reach the model's queue."""


def _hurrying(condition: str) -> TextClause:
    return text(f"""
        UPDATE leases SET due_at = statement_timestamp()
        WHERE (owner_id, stage) IN (
            SELECT owner_id, stage FROM leases l
            WHERE stage = 'model' AND attempts = 0 AND due_at > statement_timestamp() AND {condition}
            FOR UPDATE SKIP LOCKED
        )
    """)


_OF_USERS = _hurrying("(CAST(:owner_ids AS bigint[]) IS NULL OR owner_id = ANY(:owner_ids))")
# Hurrying a user whose turns the rules are still handing on would split the batch. OFFSET 0 keeps the planner from the
# index on `queued_at`, by which it would read everybody's jobs for each user.
_QUEUED_BY = _hurrying("""
    (SELECT bool_and(stage = 'model') FROM (SELECT stage, queued_at FROM inbox WHERE owner_id = l.owner_id OFFSET 0) own
     WHERE stage IN ('model', 'rules') AND queued_at <= :mark)
""")
_LEFT_BEHIND = _hurrying("""
    owner_id = ANY(ARRAY(
        SELECT o.id FROM json_to_recordset(CAST(:reads AS json)) AS reads (tenant text, user_id text, session_id text)
        JOIN owners o USING (tenant, user_id)
        WHERE (SELECT true FROM inbox WHERE owner_id = o.id AND stage = 'model'
               AND (SELECT session_id FROM turns WHERE id = turn_id) <> reads.session_id LIMIT 1)
    ))
""")
_LONG_CHATS = text(f"""
    SELECT owner_id FROM json_to_recordset(CAST(:spans AS json)) AS span (owner_id bigint, first bigint, last bigint)
    WHERE (
        SELECT true FROM turns WHERE owner_id = span.owner_id AND id <= last AND id >= least(first, (
            SELECT turn_id FROM inbox WHERE owner_id = span.owner_id AND stage = 'model' AND NOT bulk
            ORDER BY bulk, id LIMIT 1
        )) OFFSET {_WINDOW_TURNS - 1} LIMIT 1
    )
""")


def stop_lingering(connection: Connection, owner_ids: Collection[int] | None = None) -> None:
    """Makes the model pass of these users, or of all, due now. The next sweep wakes a worker."""
    connection.execute(_OF_USERS, {"owner_ids": None if owner_ids is None else list(owner_ids)})


def hurry_up_to(connection: Connection, mark: datetime) -> int:
    """The same for the users with turns from before `mark`. Returns how many were lingering."""
    return connection.execute(_QUEUED_BY, {"mark": mark}).rowcount


def in_long_chats(connection: Connection, turns: Sequence[Turn]) -> set[int]:
    """The users for whom these new turns, in order, make a windowful since the first that waits for the model."""
    first, last = ({turn.owner_id: turn.id for turn in ordered} for ordered in (reversed(turns), turns))
    spans = [{"owner_id": owner_id, "first": first[owner_id], "last": last[owner_id]} for owner_id in first]
    return set(connection.scalars(_LONG_CHATS, {"spans": as_json(spans)})) if spans else set()


class ChatReads:
    """A chat's window does not show what waits from another, so a read hurries that. Done off the read path."""

    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self._lock = threading.Lock()
        self._reads: set[tuple[User, str]] = set()
        self._timer: threading.Timer | None = None

    def note(self, user: User, session_id: str) -> None:
        with self._lock:
            if not (self._reads and self._timer and self._timer.is_alive()):  # a forked child has no timer
                self._timer = threading.Timer(_GATHERING_SECONDS, self.flush)
                self._timer.start()
            self._reads.add((user, session_id))

    def flush(self) -> None:
        with self._lock:
            reads, self._reads = self._reads, set()
            if self._timer:
                self._timer.cancel()
        rows = [{"tenant": user.tenant, "user_id": user.user_id, "session_id": chat} for user, chat in reads]
        if rows:  # a reader may be on a replica, and a linger that nothing ends still ends by time
            with suppress(MemoryWorkersError, DBAPIError), self._backend.connect() as connection:
                connection.execute(_LEFT_BEHIND, {"reads": as_json(rows)})
