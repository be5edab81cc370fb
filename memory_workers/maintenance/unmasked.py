"""Finds stored turns that today's masking would change, and masks them with all that was read from them."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from sqlalchemy import Connection, delete, select, text

from memory_workers.backend import Backend
from memory_workers.extraction.slots import load_slots
from memory_workers.facts.store import Touched, refold
from memory_workers.inbox.jobs import Owed
from memory_workers.inbox.neighbours import with_neighbours
from memory_workers.maintenance.passes import Visit
from memory_workers.maintenance.remasking import mask_claim, mask_quote, mask_turn
from memory_workers.models.bulk import any_of, update_rows
from memory_workers.models.facts import ClaimRow, RefusalRow
from memory_workers.models.turns import TurnRow
from memory_workers.models.vectors import VectorRow
from memory_workers.owners import touch_owners
from memory_workers.turns import TURN_COLUMNS, Turn

_PAGE = 500

_TURNS = text(f"""
    SELECT {TURN_COLUMNS} FROM turns t WHERE owner_id = :owner_id AND id > :after AND content <> ''
    ORDER BY owner_id, id LIMIT {_PAGE}
""")


class Unmasked(NamedTuple):
    turn: Turn
    masked: str


def find_unmasked(backend: Backend, visits: Sequence[Visit]) -> list[Unmasked]:
    found = []
    for row in (row for visit in visits for row in _new_turns(backend, visit)):
        if backend.masker.mask(row.content) != row.content:
            turn = Turn.from_row(row)
            with backend.connect() as connection:
                before = with_neighbours(connection, [turn])[0][:-1]
            masked = mask_turn(backend.masker, turn.content, [earlier.content for earlier in before])
            found += [Unmasked(turn, masked)] if masked != turn.content else []
    return found


def mask_stored(connection: Connection, backend: Backend, unmasked: Sequence[Unmasked]) -> list[Owed]:
    """The caller holds the owners' locks. The vectors go, and the audit's next steps owe new ones."""
    if not (by_id := {item.turn.id: item for item in unmasked}):
        return []
    update_rows(connection, TurnRow, [{"id": id_, "content": item.masked} for id_, item in by_id.items()])
    connection.execute(delete(VectorRow).where(any_of(VectorRow.turn_id, by_id)))
    refusals = connection.execute(select(RefusalRow.__table__).where(any_of(RefusalRow.turn_id, by_id)))
    quotes = [{"id": x.id, "quote": mask_quote(backend.masker, x.quote, by_id[x.turn_id].masked)} for x in refusals]
    update_rows(connection, RefusalRow, quotes)
    work = refold(connection, backend.settings, _mask_claims(connection, backend, by_id), "audit")
    touch_owners(connection, {item.turn.owner_id for item in unmasked}, "rewrite")
    return work


def _new_turns(backend: Backend, visit: Visit) -> Iterator[Any]:
    after = visit.seen_turn_id
    while True:
        with backend.connect() as connection:
            page = connection.execute(_TURNS, {"owner_id": visit.owner_id, "after": after}).all()
        yield from page
        if len(page) < _PAGE:
            return
        after = page[-1].id


def _mask_claims(connection: Connection, backend: Backend, by_id: dict[int, Unmasked]) -> set[Touched]:
    slots, kept, dropped = load_slots(backend.settings.slots_file), [], []
    claims = connection.execute(select(ClaimRow.__table__).where(any_of(ClaimRow.turn_id, by_id))).mappings().all()
    for claim in claims:
        turn, content = by_id[claim["turn_id"]]
        if masked := mask_claim(backend.masker, slots, dict(claim), turn.content, content):
            kept.append({column: masked[column] for column in ("id", "value", "key", "text", "quote")})
        else:
            dropped.append(claim["id"])
    update_rows(connection, ClaimRow, kept)
    connection.execute(delete(ClaimRow).where(any_of(ClaimRow.id, dropped)))
    return {Touched(claim["owner_id"], claim["family"]) for claim in claims}
