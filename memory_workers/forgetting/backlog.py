"""What a user has published and the pool has not yet read, when a client asks to forget.

A client reads no turn itself, so it cannot tell which of these the forgetting covers. It waits a moment for the pool.
Whatever is unread after that is hidden from every read, and comes back without the forgotten words once it is read.
"""

import time
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from typing import Any, NamedTuple

from sqlalchemy import Connection, select, text

from memory_workers.backend import Backend
from memory_workers.common.owners import guests_of
from memory_workers.common.users import User
from memory_workers.connections.counters import read_signs_of_life
from memory_workers.errors import InvalidInput
from memory_workers.events import Event, parse_event
from memory_workers.forgetting.scopes import Awaited
from memory_workers.forgetting.windows import hide_turns, window_turns
from memory_workers.forgetting.withholding import set_aside
from memory_workers.inbox.streams import Entry, entries_of
from memory_workers.models.bulk import any_of
from memory_workers.models.turns import TurnRow
from memory_workers.sessions.bars import bar

_PATIENCE_SECONDS, _POLL_SECONDS = 3, 0.01
_INTAKE_GONE_SECONDS = 5

_UNREAD = """
    SELECT turn_id FROM inbox WHERE owner_id = {owner} AND stage = 'rules' AND NOT again
    AND NOT EXISTS (SELECT FROM claims WHERE turn_id = inbox.turn_id)
"""
_OWNER = "(SELECT id FROM owners WHERE tenant = :tenant AND user_id = :user_id)"
_IS_BEHIND = text(f"SELECT EXISTS ({_UNREAD.format(owner=_OWNER)})")
_UNREAD_OF = text(_UNREAD.format(owner=":owner_id"))


class Waiting(NamedTuple):
    entry: Entry
    event: Event


def await_pool(backend: Backend, user: User) -> list[Waiting]:
    """Returns the events that may still be on the streams: the user's, and those of the guests merged into them."""
    with backend.connect() as connection:
        guests = guests_of(connection, user)
    waiting = [entry for batch in entries_of(backend.redis, user, *guests) for entry in batch]
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while _are_waiting(backend, waiting) or is_behind(backend, user):
        intake_seen = read_signs_of_life(backend.redis).get("intake", 0)
        if time.monotonic() > deadline or time.time() - intake_seen > _INTAKE_GONE_SECONDS:
            break
        time.sleep(_POLL_SECONDS)
    return events_in(waiting)


def is_behind(backend: Backend, user: User) -> bool:
    with backend.connect() as connection:
        return bool(connection.scalar(_IS_BEHIND, {"tenant": user.tenant, "user_id": user.user_id}))


def withhold(
    connection: Connection, backend: Backend, user: User, owner_id: int, waiting: Sequence[Waiting]
) -> list[Awaited]:
    """The caller holds the owner's lock, which keeps intake from storing anything of theirs meanwhile."""
    held = set_aside(connection, owner_id, connection.scalars(_UNREAD_OF, {"owner_id": owner_id}).all())
    bar(backend.redis, user, held | {event.event_id for _, event in waiting if event.event_id})
    shown = list(window_turns(backend.redis, user))
    ids = [turn.event_id for _, turn in shown] + [event.event_id for _, event in waiting if event.event_id]
    query = select(TurnRow.event_id, TurnRow.session_id, TurnRow.role, TurnRow.at, TurnRow.details)
    rows = connection.execute(query.where(TurnRow.owner_id == owner_id, any_of(TurnRow.event_id, ids))).all()
    # By its time too: a guest's turn that was merged in may have the id of one that is still on the stream.
    stored = {(row.event_id, row.at) for row in rows}
    held |= _edited_since(rows, waiting)
    unread = [(keys, turn) for keys, turn in shown if turn.event_id in held or (turn.event_id, turn.at) not in stored]
    guests = {event.user for _, event in waiting} - {user}
    hide_turns(backend.redis, unread + [turn for guest in guests for turn in window_turns(backend.redis, guest)])
    return _awaited(waiting, {row.event_id: row for row in rows})


def events_in(entries: Sequence[Entry]) -> list[Waiting]:
    events = []
    for entry in entries:
        with suppress(InvalidInput):
            events.append(Waiting(entry, parse_event(entry.payload or b"")))
    return events


def _edited_since(rows: Sequence[Any], waiting: Sequence[Waiting]) -> set[str]:
    """The event ids of the stored turns whose windows already show an edit."""
    edits = {event.event_id: entry.time_of(event.at) for entry, event in waiting if event.type == "edit"}
    last = {row.event_id: (row.details or {}).get("edited_at") for row in rows if row.event_id in edits}
    return {id_ for id_, at in last.items() if not at or datetime.fromisoformat(at) < edits[id_]}


def _awaited(waiting: Sequence[Waiting], stored: Mapping[str | None, Any]) -> list[Awaited]:
    """For the user's words that are not stored yet, be they a turn or an edit of one. `stored` is by event id."""
    chats = defaultdict(list)
    for entry, event in waiting:
        row, at = stored.get(event.event_id), entry.time_of(event.at)
        if event.enters_window and event.role == "user" and not (row and row.at == at):
            chats[event.session_id, entry.stream].append((at, entry.id))
        elif event.type == "edit" and row and row.role == "user":
            chats[row.session_id, entry.stream].append((row.at, entry.id))
    return [Awaited(session_id, min(said)[0], stream, said[-1][1]) for (session_id, stream), said in chats.items()]


def _are_waiting(backend: Backend, entries: list[Entry]) -> bool:
    """Takes those that have gone off the end. With several intakes, the last may go before the others."""
    while entries and not backend.redis.xrange(entries[-1].stream, entries[-1].id, entries[-1].id):
        entries.pop()
    return bool(entries)
