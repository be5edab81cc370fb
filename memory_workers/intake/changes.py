"""Events that edit or delete a message."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from sqlalchemy import Connection, select

from memory_workers.backend import Backend
from memory_workers.common.messages import without_our_blocks
from memory_workers.common.owners import find_owner
from memory_workers.common.users import User
from memory_workers.forgetting.changed_replies import Replies
from memory_workers.forgetting.messages import MessageEditor, NoSuchMessage
from memory_workers.forgetting.statements import GAP
from memory_workers.forgetting.unsaid import Place, Unsaid
from memory_workers.forgetting.withholding import hold_replies
from memory_workers.inbox.jobs import NewJob
from memory_workers.inbox.streams import waiting_entries
from memory_workers.intake.entries import Arrival, Reject, read_entry, reject
from memory_workers.intake.pausing import Sieve
from memory_workers.models.turns import TurnRow


def overtaken(backend: Backend, batch: Sequence[Arrival]) -> list[Arrival]:
    """The messages that its edits are for, where they still wait on a stream: another intake may have them."""
    missing = {(change.user, change.event_id) for change in batch if change.event.type == "edit"}
    if missing:
        missing -= {(each.user, each.event_id) for each in batch if not each.event.changes_a_message}
        with backend.connect() as connection:
            missing = {message for message in missing if not _is_stored(connection, *message)}
    waiting = (read_entry(entry) for entries in waiting_entries(backend.redis) for entry in entries) if missing else ()
    messages = (each for each in waiting if isinstance(each, Arrival) and not each.event.changes_a_message)
    return [message for message in messages if (message.user, message.event_id) in missing]


def change_messages(
    connection: Connection, backend: Backend, owners: Mapping[User, int], changes: Sequence[Arrival], sieve: Sieve
) -> tuple[list[NewJob], list[Reject]]:
    work: list[NewJob] = []
    refused = []
    for change in changes:
        editor, typed = MessageEditor(connection, backend, change.user, owners[change.user]), change.event.content
        try:
            if change.event.type == "delete":
                work += editor.delete(change.event_id, change.at)
            else:
                storable = GAP if sieve.covers_edit(change, owners[change.user]) else without_our_blocks(typed)
                work += editor.edit(change.event_id, typed, storable, change.at)
        except NoSuchMessage:
            letter = reject(change.entry, "This user has no turn or episode with that `event_id` to edit.")
            refused.append(replace(letter, user=change.user))
        work += editor.finish()
    return work, refused


def cut_echoes(
    connection: Connection,
    backend: Backend,
    new: Sequence[tuple[Any, Arrival]],
    repeats: Sequence[tuple[Any, Arrival]],
    unsaid: Mapping[User, Sequence[Unsaid]],
) -> list[NewJob]:
    """Where a change has overtaken the reply to its message, or a deletion the message. Each arrival has its row."""
    work: list[NewJob] = []
    owner_ids = set()
    for row, arrival in new:
        chat = arrival.event.session_id if arrival.event.role == "assistant" else None
        for each in (each for each in unsaid.get(arrival.user, ()) if each.place.session_id == chat):
            work += Replies(connection, backend, arrival.user, row.owner_id).cut_late(each, row.id)
            owner_ids.add(row.owner_id)
    for row, arrival in repeats:
        if (
            row.kind == "forgotten"
            and not row.session_id
            and arrival.event.enters_window
            and arrival.event.role == "user"
        ):
            place, said = Place(arrival.event.session_id, arrival.at, row.id), without_our_blocks(arrival.event.content)
            replies = Replies(connection, backend, arrival.user, row.owner_id)
            work += replies.cut_stored(place, backend.masker.mask(said), row.at)
            owner_ids.add(row.owner_id)
    return work + [job for owner_id in owner_ids for job in hold_replies(connection, backend, owner_id)]


def _is_stored(connection: Connection, user: User, event_id: str) -> bool:
    theirs = select(TurnRow.id).where(TurnRow.owner_id == find_owner(connection, user), TurnRow.event_id == event_id)
    return connection.scalar(theirs) is not None
