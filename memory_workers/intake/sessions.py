"""What arriving events do to live sessions."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from msgspec.structs import replace

from memory_workers.backend import Backend
from memory_workers.common.turns import OFF_THE_RECORD
from memory_workers.common.users import User
from memory_workers.connections.redis import RedisFull
from memory_workers.forgetting.notices import first_notice
from memory_workers.forgetting.statements import GAP
from memory_workers.forgetting.unsaid import Unsaid, ask_for_unsaid, read_unsaid
from memory_workers.inbox.jobs import NewJob
from memory_workers.intake.entries import Arrival
from memory_workers.sessions.keys import SessionKeys
from memory_workers.sessions.removal import drop_turns, end_session
from memory_workers.sessions.summaries import ask_whether_overflowed
from memory_workers.sessions.window import WindowTurn, WindowWriter, read_sessions


class Updated(NamedTuple):
    summaries: list[NewJob]
    unsaid: dict[User, list[Unsaid]]
    """Of the users who have had a reply. It is asked for here to share a round trip."""


def update_sessions(backend: Backend, stored: Sequence[tuple[Any, Arrival]], left: Mapping[int, str]) -> Updated:
    """Fills the windows that publishers have not, and ends sessions. Each arrival comes with its row.

    `left` holds, by turn id, what forgettings have left of some.
    """
    writer, pipeline = WindowWriter(backend.redis, backend.settings), backend.redis.pipeline(transaction=False)
    live = [(row, arrival) for row, arrival in stored if not arrival.entry.bulk]
    sessions = {}
    for row, arrival in live:
        if arrival.event.enters_window:
            sessions[SessionKeys.of(arrival.user, arrival.event.session_id)] = row
            if arrival.forwarded or not arrival.entry.windowed:
                event = replace(arrival.event, content=left[row.id]) if row.id in left else arrival.event
                if event.content or row.id not in left:
                    writer.add(event, first_notice(arrival.event), entry_id=arrival.entry.id, pipeline=pipeline)
    with suppress(RedisFull):  # only storing these entries makes room, so their windows go without them
        pipeline.execute()
    ask_whether_overflowed(pipeline, list(sessions))
    ask_for_unsaid(pipeline, answered := {arrival.user for _, arrival in stored if arrival.event.role == "assistant"})
    replies = pipeline.execute()
    overflowed, unsaid = replies[: len(sessions)], zip(answered, replies[len(sessions) :], strict=True)
    for _, arrival in live:
        if arrival.event.type == "session_end":
            end_session(backend.redis, arrival.user, arrival.event.session_id, arrival.at)
    summaries = [
        NewJob(owner_id=row.owner_id, stage="summary", turn_id=row.id)
        for row, owed in zip(sessions.values(), overflowed, strict=True)
        if owed
    ]
    return Updated(summaries, {user: read_unsaid(found) for user, found in unsaid if found})


def take_back_repeats(backend: Backend, repeats: Sequence[tuple[Any, Arrival]]) -> None:
    """`record` cannot know that an event id has been used before it writes the window. Each has the stored row."""
    pairs = [(row, arrival) for row, arrival in repeats if arrival.entry.windowed]
    windows = read_sessions(backend.redis, [SessionKeys.of(a.user, a.event.session_id) for _, a in pairs])
    intruders = [
        (arrival.user, arrival.event.session_id, arrival.event_id)
        for (row, arrival), window in zip(pairs, windows, strict=True)
        for held in window.turns
        if held.event_id == row.event_id and not _is_original(backend, held, row)
    ]
    drop_turns(backend.redis, intruders)


def _is_original(backend: Backend, held: WindowTurn, stored: Any) -> bool:
    """A turn that has lost words, or was edited, is the same only if it reads the same."""
    if stored.details == OFF_THE_RECORD:
        return bool(held.at == stored.at)
    changed = stored.kind == "forgotten" or GAP in stored.content or "edited_at" in (stored.details or ())
    same = not changed or held.content in (GAP, stored.content) or backend.masker.mask(held.content) == stored.content
    return bool(held.at == stored.at and same)
