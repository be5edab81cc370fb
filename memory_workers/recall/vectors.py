"""The vectors that a reader holds of one user, with what the embedding stage said of each."""

from collections.abc import Sequence
from datetime import date
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from memory_workers.providers.embeddings import Vectors
from memory_workers.recall.index import UserIndex
from memory_workers.recall.keywords import Rows, Scores

NO_TURN = -1

_GROWTH = 1.25
_LATEST, _WEIGHTIEST = 400, 100
_MARKS = np.dtype([("remarked", bool), ("weight", np.float32), ("due", np.int32)], align=True)


class HeldRemark(NamedTuple):
    """What a fact or a telling turn tells."""

    sort: str
    salience: float
    change: float
    quoted: list[int] | None
    """Where the words to quote start and end."""
    due: date | None
    place: int = -1
    """Of its vector."""


class Keys(NamedTuple):
    """Whose each of a run of vectors is."""

    turn_ids: Rows
    """`NO_TURN` for a fact's."""
    place_of_fact: dict[str, int]

    @classmethod
    def of(cls, turn_ids: Rows, fact_ids: Sequence[str]) -> "Keys":
        return cls(turn_ids, dict(zip(fact_ids, np.flatnonzero(turn_ids == NO_TURN).tolist(), strict=True)))

    def followed_by(self, later: "Keys") -> "Keys":
        moved = {fact_id: len(self.turn_ids) + place for fact_id, place in later.place_of_fact.items()}
        return Keys(np.concatenate([self.turn_ids, later.turn_ids]), self.place_of_fact | moved)

    def places_in(self, index: UserIndex) -> Rows:
        """For each row of the index, where its vector is, or -1."""
        ids, places = index.log.ids, np.full(len(index), -1, np.intp)
        if len(ids):
            rows = np.minimum(ids.searchsorted(self.turn_ids), len(ids) - 1)
            found = np.flatnonzero(ids[rows] == self.turn_ids)
            places[rows[found]] = found
        places[len(ids) :] = [self.place_of_fact.get(fact.id, -1) for fact in index.facts]
        return places


class Cosines(NamedTuple):
    """Of a query with each of a user's vectors."""

    keys: Keys
    values: Scores
    salience: Scores


class Loaded(NamedTuple):
    """Rows of `vectors`, by growing id."""

    last_id: int
    keys: Keys
    matrix: Vectors
    salience: Scores
    remarks: dict[int, HeldRemark]
    """By the number of the row."""


class HeldVectors:
    """They are only ever added to. A later one writes beyond an earlier one's end, so the two share one matrix."""

    def __init__(self, added: Loaded, earlier: "HeldVectors | None" = None) -> None:
        if earlier and earlier.matrix.shape[1] != added.matrix.shape[1]:
            earlier = None
        start = len(earlier.matrix) if earlier else 0
        end, size = start + len(added.matrix), added.matrix.shape[1]
        # Room is left from the start: to move a large user's vectors for their next turn would miss its deadline.
        self._room: Vectors = earlier._room if earlier else np.empty((0, size), np.float32)
        if len(self._room) < end:
            self._room = np.empty((int(end * _GROWTH), size), np.float32)
            if earlier:
                self._room[:start] = earlier.matrix
        self._room[start:end] = added.matrix
        self.last_id = added.last_id
        self.matrix: Vectors = self._room[:end]
        self.salience: Scores = np.concatenate([earlier.salience, added.salience]) if earlier else added.salience
        self.keys: Keys = earlier.keys.followed_by(added.keys) if earlier else added.keys
        self.remarks: dict[int, HeldRemark] = earlier.remarks if earlier else {}
        """By place. It too is shared."""
        self.remarks.update({start + n: remark._replace(place=start + n) for n, remark in added.remarks.items()})
        marks = np.zeros(len(added.matrix), _MARKS)
        for number, remark in added.remarks.items():
            marks[number] = True, remark.salience + (remark.sort == "vital"), (remark.due or date.min).toordinal()
        self._marks: NDArray[np.void] = np.concatenate([earlier._marks, marks]) if earlier else marks

    @property
    def size(self) -> int:
        return self._room.nbytes

    def with_remarks(self, places: Rows) -> Rows:
        """The rows that have one."""
        return np.flatnonzero(self._marks["remarked"][places] & (places >= 0))

    def most_telling(self, rows: Rows, places: Rows, seconds: Scores, today: date) -> dict[int, HeldRemark]:
        """Of a long history, a profile can use only the latest, the weightiest and those still due."""
        marks = self._marks[places[rows]]
        pools = (_greatest(seconds[rows], _LATEST), _greatest(marks["weight"], _WEIGHTIEST))
        due = np.flatnonzero(marks["due"] >= today.toordinal())[-_WEIGHTIEST:]
        chosen = rows[np.unique(np.concatenate([*pools, due]))]
        return {row: self.remarks[place] for row, place in zip(chosen.tolist(), places[chosen].tolist(), strict=True)}


def _greatest(values: Scores, count: int) -> Rows:
    return values.argpartition(-count)[-count:] if len(values) > count else np.arange(len(values))
