"""Compares a query's vectors with a user's: in the reader if it holds them, and otherwise in Postgres."""

import time
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

import numpy as np

from memory_workers.common.users import User
from memory_workers.recall.cache import Memories, MemoryCache
from memory_workers.recall.keywords import Rows, Scores
from memory_workers.recall.query_vectors import QueryVector
from memory_workers.recall.sources import Call, Source
from memory_workers.recall.vectors import Cosines, Keys

_TOO_SLOW = Cosines(Keys(np.empty(0, np.intp), {}), np.empty(0), np.empty(0))


class Compared(NamedTuple):
    """For each row of the index."""

    similarities: list[Scores]
    """One for each part of the query, or none at all. NaN for a row that has no vector."""
    salience: Scores | None


@dataclass(slots=True)
class Comparison:
    cache: MemoryCache
    source: Source
    user: User
    deadline: float
    _in_postgres: list[Call[Cosines | None]] = field(default_factory=list)

    def begin(self, queries: list[QueryVector]) -> None:
        """On a first read, Postgres compares while the user's texts are still being loaded."""
        self._in_postgres = self._ask_postgres(queries)

    def result(self, queries: list[QueryVector], memories: Memories, degraded: set[str]) -> Compared:
        if memories.has_all_vectors:
            return _in_the_reader(queries, memories)
        similarities, salience = [], None
        for query, call in zip(queries, self._in_postgres or self._ask_postgres(queries), strict=True):
            # Postgres has answered for the texts, so it is only slow for this user.
            if (found := call.result_or_note(degraded, lambda: _TOO_SLOW)) is _TOO_SLOW:
                degraded.add("vectors")
            if found is None or found is _TOO_SLOW:
                return Compared([], None)
            places = found.keys.places_in(memories.index)
            similarities.append(query.rescale(_by_row(found.values, places, np.nan)))
            salience = _by_row(found.salience, places, 0)
        return Compared(similarities, salience)

    def _ask_postgres(self, queries: list[QueryVector]) -> list[Call[Cosines | None]]:
        compare, seconds = partial(self.cache.cosines_in_postgres, self.user), self.deadline - time.monotonic()
        return [self.source.ask(partial(compare, query.vector), seconds) for query in queries]


def _in_the_reader(queries: list[QueryVector], memories: Memories) -> Compared:
    held, places = memories.vectors, memories.places
    if held is None:
        return Compared([], None)
    # Not `@`, which would wake BLAS's threads for a fraction of a millisecond's work.
    similarities = [
        query.rescale(_by_row(np.vecdot(held.matrix, query.vector), places, np.nan))
        for query in queries
        if len(query.vector) == held.matrix.shape[1]
    ]
    return Compared(similarities, _by_row(held.salience, places, 0))


def _by_row(by_place: Scores, places: Rows, without_vector: float) -> Scores:
    return np.concatenate([by_place, [without_vector]], dtype=np.float32).take(places)
