"""Asks the sources side by side, and notes those that did not answer."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, partial
from queue import Empty, SimpleQueue

from memory_workers.backend import Backend
from memory_workers.extraction.slots import Slots
from memory_workers.pausing.reading import Discretion, Stored, discretion_for, read_stored
from memory_workers.pausing.switches import Switches
from memory_workers.recall.cache import Memories, MemoryCache, View
from memory_workers.recall.comparison import Compared, Comparison
from memory_workers.recall.queries import Query, prepare_query
from memory_workers.recall.query_vectors import QueryVector, QueryVectors
from memory_workers.recall.resuming import resumed
from memory_workers.recall.routing import is_small_talk
from memory_workers.recall.sources import Call, Source, switched_off
from memory_workers.recall.store import Owner
from memory_workers.sessions import SessionMemory, read_session

_LONGEST_LOAD_SECONDS = 10
"""A first download of the local model can take far longer; reads go by keyword until it is done."""
_SESSION_HEAD_START = 0.25
"""The part of the deadline for which the query waits for the window, which helps to mask and to widen it."""


@dataclass(frozen=True, slots=True)
class Gathered:
    query: Query
    small_talk: bool
    memories: Memories | None
    compared: Compared
    session: SessionMemory
    degraded: set[str]
    discretion: Discretion


class Gatherer:
    def __init__(self, backend: Backend, slots: Slots) -> None:
        self._backend = backend
        self._off = switched_off(backend.settings)
        self._session, self._postgres, self._vectors = (
            Source(name, backend.settings) for name in ("session", "postgres", "vectors")
        )
        self._pauses = Source("postgres", backend.settings)
        self._cache = MemoryCache(backend, slots)
        self._query_vectors = QueryVectors(backend)
        self._warming = threading.Lock()
        self._warm = False

    def gather(
        self,
        view: View,
        typed: str,
        session_id: str | None,
        *,
        for_search: bool,
        prepare: Callable[[Memories], object] = lambda _: None,
    ) -> Gathered:
        """A search has nothing to give without Postgres, so it waits longer and raises rather than degrade.

        `prepare` is work of the caller's that needs no query, and may be done while the embedder is still busy.
        """
        self.warm_up()
        settings, degraded = self._backend.settings, self._off & {"keywords"}
        seconds = settings.search_timeout_seconds if for_search else settings.recall_deadline_seconds
        user, is_first = view.user, not self._cache.is_known(view)
        facts_alone: list[Memories] = []
        owners: SimpleQueue[Owner | None] = SimpleQueue()
        read = partial(self._read, view, owners, None if for_search else facts_alone.append)
        stored = self._postgres.ask(read, seconds, insist=for_search)
        ask_about_pauses = partial(
            self._pauses.ask, partial(read_stored, self._backend, user, session_id), seconds, insist=for_search
        )
        pauses = ask_about_pauses() if settings.embedding_base_url and not for_search else None
        live = None
        if session_id is not None:
            live = self._session.ask(partial(read_session, self._backend.redis, user, session_id), seconds)
        early = live.early(seconds * _SESSION_HEAD_START) if live else None
        query = prepare_query(typed, early.turns if early else [], self._backend.masker)
        small_talk = is_small_talk(query.text)
        is_sent = settings.embedding_base_url and not small_talk
        # A search waits for Postgres in any case, which says first of all whether the user ever paused.
        if is_sent and for_search and not _never_paused(stored, owners, seconds):
            pauses = ask_about_pauses()
        deadline = time.monotonic() + seconds
        unsent = is_sent and not _may_send(pauses, query, session_id, typed, early)
        vectors = list if small_talk or unsent else self._embed(query.passages, seconds, degraded, for_search)
        comparison = Comparison(self._cache, self._vectors, user, deadline)
        if is_first and stored.asked:
            comparison.begin(vectors())
        memories = (
            stored.result()
            if for_search
            else stored.result_or_note(degraded, lambda: next(reversed(facts_alone), None))
        )
        if memories and facts_alone and any(memories is each for each in facts_alone):
            degraded.add("postgres")
        whole = None if "postgres" in degraded else memories
        session = live.result_or_note(degraded) if live else None
        if unsent and memories:
            degraded.add("vectors")
        if not (pauses or for_search) and memories and memories.owner.has_switches:
            pauses = ask_about_pauses()
        discretion = Discretion() if for_search else _discretion(pauses, session_id, typed, session, degraded)
        chat = session or SessionMemory()
        if session_id is not None and "session" not in self._off:
            chat = resumed(chat, memories, session_id, view.where, settings)
        if whole and whole.has_all_vectors:  # otherwise Postgres has yet to compare, within the deadline
            prepare(whole)
        compared = comparison.result(vectors(), whole, degraded) if whole else Compared([], None)
        models = None, self._backend.embedder.model_id
        if vectors() and memories and memories.owner.oldest_vectors_model not in models:
            degraded.add("vectors")
        return Gathered(query, small_talk, memories, compared, chat, degraded, discretion)

    def _read(
        self, view: View, owners: SimpleQueue[Owner | None], meanwhile: Callable[[Memories], object] | None
    ) -> Memories | None:
        try:
            return self._cache.read(view, owners.put, meanwhile)
        finally:
            owners.put(None)  # so that nobody waits for one in vain

    def _embed(
        self, passages: list[str], seconds: float, degraded: set[str], for_search: bool
    ) -> Callable[[], list[QueryVector]]:
        """Gives the way to wait for the vectors.

        A context's deadline may be too short for opening a connection, so its call must be able to run on.
        """
        if vectors := self._query_vectors.cached(passages):
            return lambda: vectors
        embed = partial(self._query_vectors.embed, passages, time.monotonic() + seconds if for_search else None)
        call = self._vectors.ask(embed, seconds, here=for_search)
        return cache(lambda: call.result_or_note(degraded) or [])

    def warm_up(self) -> None:
        """What a process does once stays outside the deadlines: imports, the model, a first connection."""
        if self._warm:
            return
        with self._warming:
            if self._warm:
                return
            embedder, _ = self._backend.embedder, self._backend.engine
            loading = self._vectors.ask(embedder.prepare, _LONGEST_LOAD_SECONDS)
            self._postgres.ask(self._connect, 0)
            self._backend.masker.mask("")
            loading.result_or_note(set())
            self._warm = True

    def _connect(self) -> None:
        with self._backend.connect():
            pass


def _never_paused(stored: Call[Memories | None], owners: SimpleQueue[Owner | None], seconds: float) -> bool:
    with suppress(Empty):
        if stored.asked and (owner := owners.get(timeout=seconds)):
            return not owner.has_switches
    stored.result()  # raises, unless nothing is stored of the user, who may have paused all the same
    return False


def _discretion(
    pauses: Call[Stored] | None, session_id: str | None, typed: str, live: SessionMemory | None, degraded: set[str]
) -> Discretion:
    if (stored := pauses.result_or_note(degraded) if pauses else Stored(Switches())) is None:
        return Discretion(hides_query=True)
    return discretion_for(stored, session_id, typed, live.turns if live else [])


def _may_send(
    pauses: Call[Stored] | None, query: Query, session_id: str | None, typed: str, live: SessionMemory | None
) -> bool:
    """Words that are off the record go to no embedding service."""
    discretion = _discretion(pauses, session_id, typed, live, set())
    return not (discretion.hides_query or (query.borrowed and discretion.hides_window))
