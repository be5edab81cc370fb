"""The life of a forgetting: opened, enforced on late arrivals, and perhaps undone.

Every function here runs in the caller's transaction, under the owners' locks.
"""

import uuid
from collections.abc import Collection, Sequence
from datetime import datetime, timedelta
from typing import Protocol

import msgspec
from sqlalchemy import Connection, delete, func, insert, text

from memory_workers.backend import Backend
from memory_workers.common.owners import touch_owners, user_of
from memory_workers.common.turns import Turn
from memory_workers.common.users import User
from memory_workers.facts.reading import load_turns
from memory_workers.facts.revisions import Change
from memory_workers.facts.store import Touched, log_changes, refold
from memory_workers.forgetting import snapshots
from memory_workers.forgetting.removal import Forgetting, carry_out, load_transcript, write_cuts
from memory_workers.forgetting.resolver import resolve
from memory_workers.forgetting.scopes import REPLY_DELAY, Scope, load_scope
from memory_workers.forgetting.transcripts import Transcript
from memory_workers.forgetting.windows import withdraw_notices
from memory_workers.inbox.jobs import NewJob, estimate_tokens
from memory_workers.inbox.neighbours import with_neighbours
from memory_workers.models.bulk import any_of, as_json, upsert_rows
from memory_workers.models.facts import ClaimRow
from memory_workers.models.forgettings import ForgettingRow, WithheldRow
from memory_workers.models.turns import TurnRow
from memory_workers.models.vectors import VectorRow
from memory_workers.settings import Settings

_STANDING = text("""
    SELECT f.id::text, f.owner_id, o.tenant, o.user_id, f.actor, f.scope, f.guests
    FROM json_to_recordset(CAST(:since AS json)) AS given (owner_id bigint, at timestamptz)
    JOIN forgettings f ON f.owner_id = given.owner_id AND f.reaches_until >= coalesce(given.at, '-infinity')
    JOIN owners o ON o.id = f.owner_id ORDER BY f.created_at
""")
_ASKED_AS_A_GUEST = text("""
    SELECT ARRAY[guest] FROM turns JOIN guests ON digest = guest WHERE id = :turn_id AND at < merged_at
""")


class Arrived(Protocol):
    @property
    def id(self) -> int: ...
    @property
    def owner_id(self) -> int: ...
    @property
    def at(self) -> datetime: ...


def open_forgetting(
    connection: Connection, settings: Settings, owner_id: int, scope: Scope, actor: str, event_id: str | None = None
) -> Forgetting:
    guests = connection.scalar(_ASKED_AS_A_GUEST, {"turn_id": scope.asked.turn_id})
    forgetting = Forgetting(str(uuid.uuid4()), owner_id, user_of(connection, owner_id), actor, scope, guests)
    connection.execute(
        insert(ForgettingRow).values(
            id=forgetting.id,
            owner_id=owner_id,
            actor=actor,
            guests=guests,
            scope=msgspec.to_builtins(scope),
            reaches_until=scope.asked.at + REPLY_DELAY,
            purge_at=func.statement_timestamp() + timedelta(days=settings.forget_grace_days),
        )
    )
    log_changes(connection, [Change(owner_id, None, "asked to forget", event_id)], actor)
    return forgetting


def standing(connection: Connection, since: dict[int, datetime | None]) -> list[Forgetting]:
    """Oldest first. For each owner, those that reach what was said at that time."""
    given = {"since": as_json([{"owner_id": owner_id, "at": at} for owner_id, at in since.items()])}
    return [
        Forgetting(row.id, row.owner_id, User(row.tenant, row.user_id), row.actor, load_scope(row.scope), row.guests)
        for row in (connection.execute(_STANDING, given) if since else ())
    ]


def reached(connection: Connection, arrived: Sequence[Arrived]) -> tuple[list[Forgetting], list[Turn]]:
    """The turns that were said before a forgetting and have come after it, with those forgettings."""
    earliest = {turn.owner_id: turn.at for turn in sorted(arrived, key=lambda turn: turn.at, reverse=True)}
    if not (forgettings := standing(connection, dict(earliest))):
        return [], []
    owner_ids = {forgetting.owner_id for forgetting in forgettings}
    turns = load_turns(connection, any_of(TurnRow.id, [turn.id for turn in arrived if turn.owner_id in owner_ids]))
    late = [turn for turn in turns if any(_reaches(forgetting, turn) for forgetting in forgettings)]
    return [each for each in forgettings if any(_reaches(each, turn) for turn in late)], late


def enforce(connection: Connection, backend: Backend, arrived: Sequence[Arrived]) -> list[NewJob]:
    """Applies the standing forgettings to these turns and their claims."""
    forgettings, late = reached(connection, arrived)
    work: list[NewJob] = []
    nearby: dict[int, Transcript] = {}
    for forgetting in forgettings:
        owner_id, scope = forgetting.owner_id, forgetting.scope
        if owner_id not in nearby:
            nearby[owner_id] = _around(connection, backend, owner_id, [t.id for t in late if t.owner_id == owner_id])
        trial = msgspec.convert(msgspec.to_builtins(scope), Scope)
        cuts = resolve(trial, said := forgetting.within(connection, nearby[owner_id]))
        if trial.size != scope.size:  # it has found more to forget, which earlier turns may repeat
            work += carry_out(connection, backend, forgetting).work
        elif cuts.contents or cuts.dropped or cuts.reworded:
            work += write_cuts(connection, backend, forgetting, said, cuts).work
        else:
            continue
        del nearby[owner_id]
    return work


def undo(connection: Connection, backend: Backend, owner_id: int, forgetting_id: str) -> list[NewJob]:
    turns = snapshots.reclaim(connection, forgetting_id, owner_id, "turns")
    claims = snapshots.reclaim(connection, forgetting_id, owner_id, "claims")
    snapshots.drop_fingerprints(connection, forgetting_id)
    connection.execute(delete(ForgettingRow).where(ForgettingRow.id == forgetting_id))
    upsert_rows(connection, TurnRow, turns)
    upsert_rows(connection, ClaimRow, claims)
    ids = [turn["id"] for turn in turns]
    connection.execute(delete(VectorRow).where(any_of(VectorRow.turn_id, ids)))
    connection.execute(delete(WithheldRow).where(any_of(WithheldRow.turn_id, ids)))  # it has them as they were cut
    log_changes(connection, [Change(owner_id, None, "restored")], "person")
    work = refold(connection, backend.settings, {Touched(owner_id, claim["family"]) for claim in claims}, "person")
    touch_owners(connection, [owner_id], "rewrite")
    withdraw_notices(backend.redis, user_of(connection, owner_id))
    for other in standing(connection, {owner_id: None}):  # they still hold for what has just come back
        work += carry_out(connection, backend, other).work
    # Through the rules again: a turn may have been forgotten before every stage had seen it.
    return work + [
        NewJob(owner_id=owner_id, stage="rules", turn_id=turn["id"], tokens=estimate_tokens(turn["content"]))
        for turn in turns
    ]


def _reaches(forgetting: Forgetting, turn: Turn) -> bool:
    return forgetting.owner_id == turn.owner_id and forgetting.scope.reaches(turn)


def _around(connection: Connection, backend: Backend, owner_id: int, turn_ids: Collection[int]) -> Transcript:
    chats = with_neighbours(connection, load_turns(connection, any_of(TurnRow.id, turn_ids)))
    return load_transcript(connection, backend.settings, owner_id, [turn for chat in chats for turn in chat])
