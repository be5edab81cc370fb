"""Users' memories, kept between reads and checked against Postgres on every one, so that none outlives a change."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import date
from functools import cached_property
from typing import NamedTuple
from weakref import WeakValueDictionary

import numpy as np

from memory_workers.backend import Backend
from memory_workers.common.metadata import Where
from memory_workers.common.users import User
from memory_workers.extraction.slots import Slots
from memory_workers.providers.embeddings import Vectors
from memory_workers.recall.index import FactList, UserIndex
from memory_workers.recall.keywords import Rows
from memory_workers.recall.lru import Lru
from memory_workers.recall.outdated import Staleness
from memory_workers.recall.profile import Portrait, Remarks, Sketches
from memory_workers.recall.store import Owner, Store, open_store
from memory_workers.recall.turn_log import TurnLog
from memory_workers.recall.vectors import Cosines, HeldVectors

_NO_LOG = TurnLog()
_BYTES_A_ROW, _BYTES_A_USER = 900, 20_000
_COMPARED_IN_POSTGRES = 20_000
"""Beyond this many memories that would miss a context's deadline, so the vectors are loaded with the first read."""


@dataclass(slots=True)
class _Derived:
    """What is worked out on demand, and handed on to a user's later memories for as long as it holds."""

    portrait: tuple[object, Portrait] | None = None
    sketches: Sketches = field(default_factory=Sketches)
    summaries: dict[str, tuple[int, int, str]] = field(default_factory=dict)
    """Of resumed chats: how many rows each covers, the last of those, and its text."""


class View(NamedTuple):
    """Each filter has its own memories, loaded and kept like a user's, so no read can reach what does not match."""

    user: User
    where: Where | None


@dataclass(frozen=True)
class Memories:
    """One view's, at one revision."""

    owner: Owner
    index: UserIndex
    slots: Slots
    vectors: HeldVectors | None = None
    has_all_vectors: bool = False
    """Until then Postgres compares them, and at most those of the facts and the telling turns are held."""
    derived: _Derived = field(default_factory=_Derived)

    @cached_property
    def staleness(self) -> Staleness:
        """What has been superseded is so under any filter."""
        known = self.index.known
        return Staleness(UserIndex(self.index.log, known.whole) if known.whole else self.index, self.slots)

    @cached_property
    def places(self) -> Rows:
        return self.vectors.keys.places_in(self.index) if self.vectors else np.full(len(self.index), -1)

    @property
    def size(self) -> int:
        text = _BYTES_A_ROW * len(self.index) + self.index.log.texts.size
        return _BYTES_A_USER + text + (self.vectors.size if self.vectors else 0)

    @cached_property
    def _remarked(self) -> Rows:
        return self.vectors.with_remarks(self.places) if self.vectors else np.empty(0, np.intp)

    def portrait(self, today: date) -> Portrait:
        """New turns that tell nothing leave it as it is."""
        index, held, derived, rows = self.index, self.vectors, self.derived, self._remarked
        known, drawn_from = derived.portrait, (index.known, len(rows), today)
        if known is None or known[0] != drawn_from:
            turns, facts = np.split(rows, [rows.searchsorted(len(index.turns))])
            remarks = Remarks({}, {}, np.empty((0, 0), np.float32), turns)
            if held:
                of_facts = {index.facts[row - len(index.turns)].id: held.remarks[self.places[row]] for row in facts}
                of_turns = held.most_telling(turns, self.places, index.seconds, today)
                remarks = Remarks(of_turns, of_facts, held.matrix, turns)
            known = drawn_from, Portrait(index, self.staleness, remarks, self.slots, today, derived.sketches)
            derived.portrait = known
        return known[1]


class MemoryCache:
    def __init__(self, backend: Backend, slots: Slots) -> None:
        self._backend, self._slots = backend, slots
        self._cache: Lru[View, Memories] = Lru(backend.settings.recall_cache_megabytes * 2**20)
        self._loading: WeakValueDictionary[View, threading.Lock] = WeakValueDictionary()
        self._lock = threading.Lock()

    def read(
        self, view: View, found: Callable[[Owner], object], meanwhile: Callable[[Memories], object] | None
    ) -> Memories | None:
        """None for a user of whom nothing is stored.

        `found` hears of the owner before anything is loaded. A context gives `meanwhile`, which gets the facts alone
        first, since a large user's turns may take too long.
        """
        with open_store(self._backend, view.where) as store:
            if (owner := store.owner(view.user)) is None:
                self._cache.drop(view)
                return None
            found(owner)
            cached = self._cache.get(view)
            if cached and cached.owner == owner and cached.has_all_vectors:
                return cached
            same_facts = cached and _same_facts(cached.owner, owner)
            known = cached.index.known if cached and same_facts else store.facts(owner)
            if meanwhile:
                meanwhile(Memories(owner, UserIndex(_NO_LOG, known), self._slots))
            with self._lock:
                loading = self._loading.setdefault(view, threading.Lock())
            if loading.acquire(blocking=False):
                return self._refresh(store, view, owner, known, loading, with_remarks=bool(meanwhile))
        with loading:  # with no connection held, which other users' reads would need
            pass
        return self.read(view, found, meanwhile)

    def is_known(self, view: View) -> bool:
        return self._cache.get(view) is not None

    def cosines_in_postgres(self, user: User, query: Vectors) -> Cosines | None:
        with open_store(self._backend) as store:
            return store.cosines(user, self._backend.embedder.model_id, query)

    def _refresh(
        self, store: Store, view: View, owner: Owner, known: FactList, loading: threading.Lock, with_remarks: bool
    ) -> Memories:
        """Within an epoch, turns and vectors are only ever added, so the new ones are enough."""
        try:
            seen = cached = self._cache.get(view)
            if cached and (cached.owner.id, cached.owner.epoch) != (owner.id, owner.epoch):
                cached = None
            log = cached.index.log if cached else _NO_LOG
            added = store.turns(owner, after=int(log.ids[-1]) if log.turns else 0)
            log = TurnLog(added, log if log.turns else None) if added else log
            unchanged = cached and cached.index.log is log and cached.index.known is known
            index = cached.index if cached and unchanged else UserIndex(log, known)
            held = cached.vectors if cached and cached.has_all_vectors else None
            # Postgres compares a first query in half the time that it takes to send the vectors.
            wants_all = seen is not None or len(index) > _COMPARED_IN_POSTGRES
            if wants_all or with_remarks:
                model = self._backend.embedder.model_id
                more = store.vectors(owner, model, held.last_id if held else 0, remarks_only=not wants_all)
                held = HeldVectors(more, held) if more else held
            memories = Memories(owner, index, self._slots, held, wants_all, cached.derived if cached else _Derived())
            self._cache.put(view, memories, memories.size)
            return memories
        finally:
            loading.release()


def _same_facts(one: Owner, other: Owner) -> bool:
    return (one.id, one.facts_revision) == (other.id, other.facts_revision)
