"""The read path's queries. They use the driver's binary format, which halves the cost of a first read."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, fields, replace
from typing import Any

import msgspec
import numpy as np
import psycopg
from pgvector import HalfVector
from sqlalchemy.exc import DBAPIError

from memory_workers.backend import Backend
from memory_workers.common.metadata import MATCHES, Where
from memory_workers.common.users import User
from memory_workers.facts.narrowing import MENTIONS, narrowed
from memory_workers.providers.embeddings import Vectors
from memory_workers.recall.columns import SEPARATOR, pack_numbers, pack_texts, unpack_numbers, unpack_texts
from memory_workers.recall.index import FactList
from memory_workers.recall.turn_log import Turns
from memory_workers.recall.vectors import NO_TURN, Cosines, HeldRemark, Keys, Loaded
from memory_workers.results import Fact, FactState

_PAGE = 5000
"""Rows at a time, since the driver holds up the process's other threads while it reads a result."""

_FACT_FIELDS = [field.name for field in fields(Fact) if field.name != "metadata"]
_FACT_SQL = {"id": "id::text", "superseded_by": "superseded_by::text", "session_id": "nullif(session_id, '')"}

# BETWEEN, since with an equality the planner may walk all users' vectors by id to find this one's first.
_OWNER = """
    SELECT id, epoch, revision, facts_revision, open_runs,
           (SELECT model FROM vectors v WHERE v.owner_id BETWEEN o.id AND o.id ORDER BY v.owner_id, v.id LIMIT 1),
           EXISTS (SELECT FROM switches WHERE user_digest = %s)
    FROM owners o WHERE tenant = %s AND user_id = %s
"""
_TURN_TEXTS = ("event_id", "session_id", "role", "coalesce(speaker, '')", "content")
_TURNS = f"""
    SELECT count(*), max(id), {pack_numbers("id", "int8")}, {pack_numbers("date_part('epoch', at)", "float8")},
           {pack_numbers("utc_offset", "int4")}, {pack_numbers("kind = 'turn'", "bool")},
           {", ".join(map(pack_texts, _TURN_TEXTS))}
    FROM (
        SELECT * FROM turns
        WHERE owner_id = %s AND id > %s AND (kind = 'episode' OR kind = 'turn' AND role <> 'system') AND content <> ''
        {{}}ORDER BY owner_id, id LIMIT {_PAGE}
    ) AS page
"""
_FACTS = f"""
    SELECT {", ".join(_FACT_SQL.get(name, name) for name in _FACT_FIELDS)} FROM facts
    WHERE owner_id = %s AND state = ANY(string_to_array(%s, ' ')) ORDER BY valid_from, slot, key
"""
_VECTORS = """
    SELECT id, turn_id, fact_id::text, halfvec_send(embedding), salience, sort, change, quoted, due FROM vectors
    WHERE owner_id = %s AND id > %s AND model = %s AND (%s OR quoted IS NOT NULL OR fact_id IS NOT NULL)
    {}ORDER BY owner_id, id LIMIT %s
"""
_MATCHING_TURN = f"AND {MATCHES.format('%s')} "
_MATCHING_VECTOR = f"AND (SELECT {MATCHES.format('%s')} FROM turns WHERE id = turn_id) IS NOT FALSE "
_MENTIONS = MENTIONS.format(where="%s", owner="%s")
_COSINES = f"""
    SELECT {pack_numbers(f"coalesce(turn_id, {NO_TURN})", "int8")},
           array_agg(fact_id::text) FILTER (WHERE turn_id IS NULL),
           {pack_numbers("embedding <#> %b", "float8")}, {pack_numbers("coalesce(salience, 0)", "float4")}
    FROM vectors
    WHERE owner_id = (SELECT id FROM owners WHERE tenant = %s AND user_id = %s)
      AND model = %s AND vector_dims(embedding) = %s
"""
_HALFVEC_HEADER = 2
"""In halves: the binary form starts with the size and a reserved word."""


@dataclass(frozen=True, slots=True)
class Owner:
    id: int
    epoch: int
    revision: int
    facts_revision: int
    open_runs: dict[str, Any]
    oldest_vectors_model: str | None
    """A new embedding is a new row, so after a change of model, this is the last to change."""
    has_switches: bool = False
    """The user or one of their chats is paused, or has been."""


class Store:
    """With `where`, it gives only the turns that match, and what rests on them."""

    def __init__(self, cursor: psycopg.Cursor[Any], where: Where | None) -> None:
        self._cursor = cursor
        self._where = [where.as_path] if where else []

    def owner(self, user: User) -> Owner | None:
        owner = next((Owner(*row) for row in self._rows(_OWNER, user.digest, user.tenant, user.user_id)), None)
        return replace(owner, open_runs={}) if owner and self._where else owner  # a run has no metadata

    def turns(self, owner: Owner, after: int) -> Turns | None:
        query, pages, count = _TURNS.format(_MATCHING_TURN if self._where else ""), [], _PAGE
        while count == _PAGE:
            ((count, after, *page),) = self._rows(query, owner.id, after, *self._where)
            pages += [page] if count else []
        if not pages:
            return None
        ids, seconds, utc_offsets, spoken, *texts = zip(*pages, strict=True)
        encoding = self._cursor.connection.info.encoding
        return Turns(
            unpack_numbers(b"".join(ids), "int8"),
            unpack_numbers(b"".join(seconds), "float8"),
            unpack_numbers(b"".join(utc_offsets), "int4"),
            unpack_numbers(b"".join(spoken), "bool"),
            *(unpack_texts(SEPARATOR.join(column), encoding) for column in texts),
        )

    def facts(self, owner: Owner, states: Sequence[FactState] = ("active", "superseded")) -> FactList:
        rows = [dict(zip(_FACT_FIELDS, row, strict=True)) for row in self._rows(_FACTS, owner.id, " ".join(states))]
        facts = msgspec.convert(rows, list[Fact])  # in half the time that a frozen dataclass's constructor takes
        if not (self._where and facts):
            return FactList(facts)
        shown = narrowed(facts, self._rows(_MENTIONS, *self._where, owner.id))
        return FactList(shown, whole=None if shown == facts else FactList(facts))

    def vectors(self, owner: Owner, model: str, after: int, *, remarks_only: bool = False) -> Loaded | None:
        """Those that have the same size as the latest."""
        query = _VECTORS.format(_MATCHING_VECTOR if self._where else "")
        if not (rows := self._pages(query, owner.id, after, model, not remarks_only, *self._where)):
            return None
        rows = [row for row in rows if len(row[3]) == len(rows[-1][3])]
        halves = np.frombuffer(b"".join([row[3] for row in rows]), ">f2").reshape(len(rows), -1)
        return Loaded(
            last_id=rows[-1][0],
            keys=Keys.of(np.array([row[1] or NO_TURN for row in rows]), [row[2] for row in rows if not row[1]]),
            matrix=halves[:, _HALFVEC_HEADER:].astype(np.float32),
            salience=np.array([row[4] or 0 for row in rows], np.float32),
            remarks={
                n: HeldRemark(row[5], row[4], *row[6:]) for n, row in enumerate(rows) if row[5] and (row[7] or row[2])
            },
        )

    def cosines(self, user: User, model: str, query: Vectors) -> Cosines | None:
        ((turn_ids, fact_ids, negated, salience),) = self._rows(
            _COSINES, HalfVector(query), user.tenant, user.user_id, model, len(query)
        )
        if turn_ids is None:
            return None
        keys = Keys.of(unpack_numbers(turn_ids, "int8"), fact_ids or [])
        return Cosines(keys, -unpack_numbers(negated, "float8").astype(np.float32), unpack_numbers(salience, "float4"))

    def _pages(self, query: str, owner_id: int, after: int, *parameters: object) -> list[Any]:
        rows = list(page := self._rows(query, owner_id, after, *parameters, _PAGE))
        while len(page) == _PAGE:
            rows += (page := self._rows(query, owner_id, page[-1][0], *parameters, _PAGE))
        return rows

    def _rows(self, query: str, *parameters: object) -> Sequence[Any]:
        return self._cursor.execute(query, parameters).fetchall()


@contextmanager
def open_store(backend: Backend, where: Where | None = None) -> Iterator[Store]:
    with backend.connect() as connection:
        driver: Any = connection.connection.driver_connection
        try:
            with driver.cursor(binary=True) as cursor:
                yield Store(cursor, where)
        except psycopg.Error as error:
            if driver.broken:
                connection.invalidate()
            # Wrapped as the engine would have, so that it is sorted like any other database error.
            raise DBAPIError.instance(None, None, error, psycopg.Error) from None
