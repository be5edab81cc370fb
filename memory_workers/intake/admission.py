"""Stores a batch of stream entries, in one transaction. Doing so twice changes nothing."""

from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import datetime, timedelta
from typing import Any

from sqlalchemy import Connection, select, tuple_

from memory_workers.backend import Backend
from memory_workers.common.messages import without_our_blocks
from memory_workers.common.owners import AlreadyMerged, ensure_owners, erasure_times, find_accounts, find_owner
from memory_workers.common.turns import STATEMENT
from memory_workers.common.users import User
from memory_workers.connections.counters import Series, report
from memory_workers.forgetting.erasure import was_erased
from memory_workers.forgetting.latecomers import screen, screen_letters
from memory_workers.inbox.dead_letters import INTAKE
from memory_workers.inbox.jobs import NewJob, announce, estimate_tokens, owe
from memory_workers.inbox.streams import Entry
from memory_workers.intake.changes import change_messages, cut_echoes, overtaken
from memory_workers.intake.entries import Arrival, Reject, read_entry
from memory_workers.intake.guests import forwarded, leave_guests_windows, readdressed, with_free_ids
from memory_workers.intake.order import passed_over
from memory_workers.intake.pausing import Admitted, Sieve
from memory_workers.intake.preceding import preceding_turns
from memory_workers.intake.sessions import take_back_repeats, update_sessions
from memory_workers.masking import Masker
from memory_workers.models.bulk import insert_rows
from memory_workers.models.inbox import DeadLetterRow
from memory_workers.models.turns import TurnRow
from memory_workers.sessions.removal import drop_turns
from memory_workers.sessions.resent import STEM

_UNLESS_STORED = "ON CONFLICT (owner_id, event_id) DO NOTHING RETURNING id, owner_id, event_id, at, kind"
_OF_FEEDBACK = ("rating", "reason", "context_id", "reply_id")
_OF_A_TOOL = ("tool_call_id", "is_tool_call")
_UNSHOWN = {"payload": None}


def admit(backend: Backend, entries: Sequence[Entry]) -> None:
    read = [read_entry(entry) for entry in entries]
    store(backend, [item for item in read if isinstance(item, Arrival)], [i for i in read if isinstance(i, Reject)])


def store(backend: Backend, arrivals: Sequence[Arrival], rejects: Sequence[Reject]) -> None:
    if earlier := passed_over(backend, [*arrivals, *rejects]):
        arrivals = sorted([*earlier, *arrivals], key=lambda arrival: arrival.entry.place)
    arrivals = [*overtaken(backend, arrivals), *arrivals]
    while True:
        with backend.connect() as connection:
            links = find_accounts(connection, [each.user for each in arrivals] + [r.user for r in rejects if r.user])
        with suppress(AlreadyMerged):  # just now
            return _store(
                backend, [forwarded(each, links) for each in arrivals], [readdressed(r, links) for r in rejects]
            )


def _store(backend: Backend, arrivals: Sequence[Arrival], rejects: Sequence[Reject]) -> None:
    changes = [arrival for arrival in arrivals if arrival.event.changes_a_message]
    said = [arrival for arrival in arrivals if not arrival.event.changes_a_message]
    preceding = preceding_turns(backend, said)
    masked = [(arrival, _turn_row(backend.masker, arrival, preceding.get(arrival.entry, ""))) for arrival in said]
    letters = [(item, _letter_row(backend.masker, item)) for item in rejects]
    with backend.transaction() as connection:
        users = {arrival.user for arrival in arrivals} | {item.user for item in rejects if item.user}
        erased = erasure_times(connection, users | {each.forwarded.sent.user for each in arrivals if each.forwarded})
        dropped = {each.entry: each for each, row in masked if _is_erased(connection, each, row["content"], erased)}
        admitted: Admitted = [(arrival, row) for arrival, row in masked if arrival.entry not in dropped]
        changes = [
            each for each in changes if not (each.forwarded and _from_before_erasure(each.forwarded.sent, erased))
        ]
        changes = [each for each in changes if each.user not in erased or _outlives(connection, each, erased, admitted)]
        writing = [*changes, *(arrival for arrival, _ in admitted)]
        owners = ensure_owners(connection, [arrival.user for arrival in writing]) if writing else {}
        admitted, changes = with_free_ids(connection, backend, owners, admitted, changes)
        sieve = Sieve(connection, backend, users)
        work, new = _store_turns(connection, backend, owners, sieve.sift(owners, admitted)) if admitted else ([], [])
        following, refused = change_messages(connection, backend, owners, changes, sieve)
        following += sieve.heed(new)
        letters = [(item, row) for item, row in letters if not _from_before_erasure(item, erased)]
        letters += [(item, _letter_row(backend.masker, item)) for item in refused if item.user not in erased]
        _store_letters(connection, [(item, row | _UNSHOWN if sieve.may_cover(item) else row) for item, row in letters])
        owe(connection, following)
    if shown := [arrival for arrival in dropped.values() if arrival.entry.windowed and not arrival.forwarded]:
        drop_turns(backend.redis, [(arrival.user, arrival.event.session_id, arrival.event_id) for arrival in shown])
    leave_guests_windows(backend, arrivals)
    announce(backend, work + following)
    outcomes: Counter[Series] = Counter()
    outcomes["events", "paused"] = paused = sum((each.user, each.event_id) in sieve.held_back for _, each in new)
    outcomes["events", "stored"] = len(new) - paused + len(changes) - len(refused)
    outcomes["events", "duplicate"] = len(admitted) - len(new)
    outcomes["events", "erased"] = len(dropped)
    outcomes["events", "invalid"] = len(rejects) + len(refused)
    report(backend.redis, outcomes)


def _store_letters(connection: Connection, letters: Sequence[tuple[Reject, dict[str, Any]]]) -> None:
    insert_rows(connection, DeadLetterRow, [row for _, row in letters], "ON CONFLICT (entry) DO NOTHING")
    screen_letters(connection, {item.user for item, _ in letters if item.user}, [row["entry"] for _, row in letters])


def _store_turns(
    connection: Connection, backend: Backend, owners: Mapping[User, int], admitted: Admitted
) -> tuple[list[NewJob], list[tuple[Any, Arrival]]]:
    """Returns the work that it has owed, and the arrivals that were new, each with its row."""
    rows = [row | {"owner_id": owners[arrival.user]} for arrival, row in admitted]
    first = {(owners[arrival.user], arrival.event_id): arrival for arrival, _ in reversed(admitted)}
    new = [(row, first[row.owner_id, row.event_id]) for row in insert_rows(connection, TurnRow, rows, _UNLESS_STORED)]
    work = [
        NewJob(
            owner_id=row.owner_id,
            stage="rules",
            turn_id=row.id,
            tokens=estimate_tokens(arrival.event.content),
            bulk=arrival.entry.bulk,
        )
        for row, arrival in new
        if row.kind != "forgotten"
    ]
    # Redis is written under the owners' locks, so that it cannot undo a forgetting.
    fresh = {arrival.entry for _, arrival in new}
    repeats = _with_stored_rows(connection, owners, [arrival for arrival, _ in admitted if arrival.entry not in fresh])
    take_back_repeats(backend, repeats)
    screened = screen(connection, backend, [row for row, _ in new])
    updated = update_sessions(backend, new, screened.left)
    # Now, since whatever follows looks for the turns that are unread.
    owe(connection, work := work + screened.work + updated.summaries)
    owe(connection, cuts := cut_echoes(connection, backend, new, repeats, updated.unsaid))
    return work + cuts, new


def _with_stored_rows(
    connection: Connection, owners: Mapping[User, int], repeats: Sequence[Arrival]
) -> list[tuple[Any, Arrival]]:
    if not (by_key := {(owners[arrival.user], arrival.event_id): arrival for arrival in repeats}):
        return []
    query = select(TurnRow.__table__).where(tuple_(TurnRow.owner_id, TurnRow.event_id).in_(by_key))
    return [(row, by_key[row.owner_id, row.event_id]) for row in connection.execute(query)]


def _is_erased(connection: Connection, arrival: Arrival, content: str, erased: Mapping[User, datetime]) -> bool:
    """A retry that bears no time looks new, but for its id and its words. An id that is made of the words is enough,
    which also knows a message that had been deleted.
    """
    if arrival.forwarded and _is_erased(connection, arrival.forwarded.sent, content, erased):
        return True
    if arrival.user not in erased or _from_before_erasure(arrival, erased):
        return arrival.user in erased
    wordings = (content, "") if arrival.event_id.startswith(STEM) else (content,)
    return not arrival.dated and any(was_erased(connection, arrival.user, arrival.event_id, each) for each in wordings)


def _outlives(connection: Connection, change: Arrival, erased: Mapping[User, datetime], admitted: Admitted) -> bool:
    """Whether an edit or a deletion is for an erased user's new memory. Otherwise it must not start one."""
    begun = any(arrival.user == change.user for arrival, _ in admitted) or find_owner(connection, change.user)
    return bool(begun) and not _from_before_erasure(change, erased)


def _from_before_erasure(item: Arrival | Reject, erased: Mapping[User, datetime]) -> bool:
    if item.user is None or item.user not in erased:
        return False
    published = item.entry.published_at
    return (min(item.at, published) if isinstance(item, Arrival) else published) <= erased[item.user]


def _turn_row(masker: Masker, arrival: Arrival, preceding: str) -> dict[str, Any]:
    event = arrival.event
    kept = _OF_FEEDBACK if event.type == "feedback" else _OF_A_TOOL if event.role == "tool" else ()
    content = without_our_blocks(event.content)
    if event.type == "episode":  # what it is about must be found by its words too
        mentions = [*event.entities, event.outcome or ""]
        if unsaid := [mention for mention in mentions if mention not in content]:
            content += f" ({'; '.join(unsaid)})"
    return {
        "event_id": arrival.event_id,
        "session_id": event.session_id,
        "kind": "episode" if event.type == STATEMENT else event.type,
        "role": STATEMENT if event.type == STATEMENT else event.role or "system",
        "speaker": event.speaker,
        "content": masker.mask(content, preceding),
        "details": {name: value for name in kept if (value := getattr(event, name))} or None,
        "metadata": event.metadata,
        "guest": arrival.guest,
        "at": arrival.at,
        "utc_offset": int((arrival.at.utcoffset() or timedelta()).total_seconds()),
    }


def _letter_row(masker: Masker, item: Reject) -> dict[str, Any]:
    return {
        "stage": INTAKE,
        "reason": item.reason,
        "tenant": item.user and item.user.tenant,
        "user_id": item.user and item.user.user_id,
        "user_digest": item.user and item.user.digest,
        "entry": f"{item.entry.stream}/{item.entry.id}",
        "payload": masker.mask(item.payload),
    }
