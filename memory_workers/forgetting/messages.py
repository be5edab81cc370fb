"""Editing and deleting a message. Unlike a forgetting, this changes that one turn and its echo in the reply."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

from sqlalchemy import Connection, delete, func, select, update

from memory_workers.backend import Backend
from memory_workers.common.owners import touch_owners
from memory_workers.common.text import normalise
from memory_workers.common.turns import OFF_THE_RECORD, Turn
from memory_workers.common.users import User
from memory_workers.facts.reading import load_turns
from memory_workers.facts.revisions import Change
from memory_workers.facts.store import Touched, log_changes, refold
from memory_workers.forgetting import snapshots
from memory_workers.forgetting.changed_replies import Replies
from memory_workers.forgetting.latecomers import release
from memory_workers.forgetting.readings import read_ahead
from memory_workers.forgetting.removal import carry_out, rewrite_turns
from memory_workers.forgetting.standing import enforce, standing
from memory_workers.forgetting.statements import GAP
from memory_workers.forgetting.unsaid import Place
from memory_workers.forgetting.windows import summarise_again
from memory_workers.forgetting.withholding import hold_replies, waiting_replies
from memory_workers.inbox.jobs import NewJob, estimate_tokens
from memory_workers.inbox.neighbours import with_neighbours
from memory_workers.models.bulk import any_of, insert_rows
from memory_workers.models.facts import ClaimRow
from memory_workers.models.turns import TurnRow
from memory_workers.models.usage import TraceRow
from memory_workers.sessions.removal import rewrite_anywhere

_EDITABLE = ("turn", "episode", "forgotten")


class NoSuchMessage(Exception):
    """There is nothing to edit under that event id."""


class MessageEditor:
    """For one user, whose lock the caller holds. Each method returns the work that follows."""

    def __init__(self, connection: Connection, backend: Backend, user: User, owner_id: int) -> None:
        self._connection, self._backend, self._user, self._owner_id = connection, backend, user, owner_id

    def delete(self, event_id: str, at: datetime) -> list[NewJob]:
        rewrite_anywhere(self._backend.redis, self._user, event_id, "")
        row, work = self._find(event_id)
        if row is None:  # the message may be still to come, and is then a repeat
            blank = {"session_id": "", "kind": "forgotten", "role": "user", "content": "", "at": at}
            insert_rows(self._connection, TurnRow, [blank | {"owner_id": self._owner_id, "event_id": event_id}])
            return []
        return work + self._replace(Turn.from_row(row), "", at, {}, "message deleted")

    def edit(self, event_id: str, typed: str, storable: str, at: datetime) -> list[NewJob]:
        """A message that was deleted or forgotten whole stays so, and of two edits the later one holds."""
        row, work = self._find(event_id)
        if row is None or row.kind not in _EDITABLE:
            raise NoSuchMessage
        is_unrecorded = row.kind == "forgotten" and row.details == OFF_THE_RECORD
        if (is_unrecorded or storable == GAP) and self._was_asked_since(at):
            typed = GAP  # nobody has read it, so nobody can tell what the forgetting takes of it
        if is_unrecorded:
            rewrite_anywhere(self._backend.redis, self._user, event_id, typed)
        # A forgetting that overtook the edit must learn the new words, to cut their echoes and to restore them.
        overtaking = snapshots.reopen(self._connection, self._owner_id, row.id, at) if row.kind == "forgotten" else None
        row = self._find(event_id)[0] if overtaking else row
        last_edit = (row.details or {}).get("edited_at")
        if row.kind == "forgotten" or (last_edit and datetime.fromisoformat(last_edit) >= at):
            return work
        turn = Turn.from_row(row)
        [chat] = with_neighbours(self._connection, [turn])
        question = next((each.content for each in reversed(chat) if each.role != turn.role), "")
        self._connection.execute(update(TurnRow).where(TurnRow.id == turn.id).values(details=None))
        content = self._backend.masker.mask(storable, question)
        work += self._replace(turn, content, at, {"edited_at": at.isoformat()}, "message edited")
        work.append(NewJob(owner_id=self._owner_id, stage="rules", turn_id=turn.id, tokens=estimate_tokens(content)))
        work += enforce(self._connection, self._backend, [turn])
        work += self._forget_again(event_id, overtaking) if overtaking and content != GAP else []
        # The window comes last, so that it never shows what a forgetting takes of the new words.
        if turn.id not in waiting_replies(self._connection, self._backend, self._owner_id):
            left = self._connection.execute(select(TurnRow.content).where(TurnRow.id == turn.id)).scalar_one()
            rewrite_anywhere(self._backend.redis, self._user, event_id, typed if left == content else left)
        return work

    def finish(self) -> list[NewJob]:
        """A reply that was put back to be changed, or has new words, may have to wait for an unread turn."""
        return hold_replies(self._connection, self._backend, self._owner_id)

    def _was_asked_since(self, at: datetime) -> bool:
        return any(each.scope.asked.at >= at for each in standing(self._connection, {self._owner_id: at}))

    def _forget_again(self, event_id: str, forgetting_id: str) -> list[NewJob]:
        """The request may have pointed at words that the edit has changed."""
        if self._find(event_id)[0].kind == "forgotten":
            return []
        [forgetting] = (each for each in standing(self._connection, {self._owner_id: None}) if each.id == forgetting_id)
        forgetting.scope.event_ids.add(event_id)
        return carry_out(self._connection, self._backend, forgetting).work

    def _find(self, event_id: str) -> tuple[Any, list[NewJob]]:
        query = select(TurnRow.__table__).where(TurnRow.owner_id == self._owner_id, TurnRow.event_id == event_id)
        row = self._connection.execute(query).first()
        if row is None or row.kind != "forgotten":
            return row, []
        work = release(self._connection, self._backend, [row.id], at_once=True)
        return self._connection.execute(query).first(), work

    def _replace(self, turn: Turn, content: str, at: datetime, mark: dict[str, str], action: str) -> list[NewJob]:
        connection, settings, owner_id = self._connection, self._backend.settings, self._owner_id
        snapshots.discard(connection, owner_id, turn.id)
        work = [job for job in rewrite_turns(connection, owner_id, {turn.id: content}, mark) if job.stage != "embed"]
        # A claim whose words are still there stays until its extractor has read the turn again, and so does its fact.
        claims = connection.execute(select(ClaimRow.__table__).where(ClaimRow.turn_id == turn.id)).mappings().all()
        stale = [claim for claim in claims if not content or normalise(claim["quote"]) not in normalise(content)]
        connection.execute(delete(ClaimRow).where(any_of(ClaimRow.id, [claim["id"] for claim in stale])))
        work += read_ahead(connection, settings, load_turns(connection, TurnRow.id == turn.id)) if content else []
        work += refold(connection, settings, {Touched(owner_id, claim["family"]) for claim in stale}, "person")
        work += self._cut_replies(turn, at, stale) if turn.role == "user" and turn.kind != "episode" else []
        asked_with = (TraceRow.owner_id == owner_id) & (func.btrim(TraceRow.query) == turn.content.strip())
        connection.execute(update(TraceRow).where(asked_with).values(query=GAP))
        log_changes(connection, [Change(owner_id, None, action, turn.event_id)], "person")
        touch_owners(connection, [owner_id], "rewrite")
        return work + (
            summarise_again(self._backend.redis, self._user, owner_id, turn.session_id) if turn.session_id else []
        )

    def _cut_replies(self, turn: Turn, at: datetime, stale: Sequence[Any]) -> list[NewJob]:
        of_its_facts = any_of(ClaimRow.fact_id, [claim["fact_id"] for claim in stale if claim["fact_id"]])
        still_true = self._connection.scalars(
            select(ClaimRow.value).where(ClaimRow.owner_id == self._owner_id, of_its_facts)
        )
        replies = Replies(self._connection, self._backend, self._user, self._owner_id)
        return replies.cut_stored(Place(turn.session_id, turn.at, turn.id), turn.content, at, still_true.all())
