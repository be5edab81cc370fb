"""`search()` and `context()` in a seeded store. No query is asked twice, so no cached query vector serves."""

import hashlib
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict
from functools import partial
from itertools import cycle, islice

import numpy as np
from numpy.typing import NDArray

from benchmarks.conversations import chats, exchange
from benchmarks.corpus import Person, population
from benchmarks.paths.throughput import RATE, time_drain, warm
from benchmarks.products.ours import LOCAL_EMBEDDER, Ours, running_ours
from benchmarks.products.running import RUNNING
from benchmarks.results import HINDSIGHT, MEM0, OURS, Row, Target, latency_row, require
from benchmarks.rig import Rig

Read = Callable[[str, str], tuple[float, list[str]]]
Samples = dict[str, list[float]]

_LEAST_FOUND = 0.9
_WARM_MEMORIES = 20_000
"""The returning users hold no more than this together, which fits a reader's default cache."""
_SETTLING_SECONDS = 0.02


class Asker:
    """Asks users about things that they own, and checks that the answers hold them."""

    def __init__(self, rig: Rig) -> None:
        self._samples = rig.scale.samples
        self._asked: set[str] = set()

    def cold_and_warm(
        self, read: Read, people: Sequence[Person], memories: int, speak: Callable[[str], None] | None = None
    ) -> Samples:
        """Cold is a user's first read by a running reader; warm is a new query from a user read before.

        With `speak`, such users are also read just after it has added to their memory, as in a live chat.
        """
        opener, *others = [person for person in people if person.memories == memories]
        self._ask(read, [opener] * 3, least_found=0)
        first_time = others[: self._samples // 2]
        returning = first_time[: min(_WARM_MEMORIES // memories, self._samples // 10)]
        cold = self._ask(read, first_time)
        for person in returning * 2:
            self._ask(read, [person], least_found=0)
            time.sleep(_SETTLING_SECONDS * max(memories / 1000, 1))  # a reader may fill its cache in the background
        visits = list(islice(cycle(returning), self._samples // 2))
        samples = {"cold": cold, "warm": self._ask(read, visits)}
        if speak:
            samples["after a new turn"] = self._ask(partial(_after, speak, read), visits[: len(visits) // 2])
        return samples

    def _ask(self, read: Read, people: Sequence[Person], least_found: float = _LEAST_FOUND) -> list[float]:
        samples, found = [], 0
        for person in people:
            places = range(len(self._asked), len(self._asked) + person.memories)
            owned = next(one for one in map(person.owns, places) if one.thing not in self._asked)
            self._asked.add(owned.thing)
            milliseconds, texts = read(person.name, owned.question)
            samples.append(milliseconds)
            found += any(owned.thing in text for text in texts)
        require(found >= least_found * len(people), f"Only {found} of {len(people)} reads found what was asked about.")
        return samples


def search(rig: Rig) -> Iterator[Row]:
    sizes = rig.scale.memories[:2]
    people = population(rig.scale.rows, sizes)

    def measure(name: str) -> dict[int, Samples]:
        with RUNNING[name](rig) as product:
            product.seed(people)
            asker = Asker(rig)
            return {size: asker.cold_and_warm(product.search, people, size) for size in sizes}

    taken, targets = rig.each(measure), (Target(2, MEM0), Target(10, HINDSIGHT))
    for size in sizes:
        for state in ("warm", "cold"):
            samples = {name: by_size[size][state] for name, by_size in taken.items()}
            yield latency_row(f"search(), {size:,} memories, {state}", samples, *targets, charted=True)


def local(rig: Rig) -> Iterator[Row]:
    """With the embedder that a newcomer runs."""
    small, large, huge = rig.scale.memories
    searched = population(rig.scale.rows // 4, [small, large])
    prompted = population(rig.scale.rows * 4 // 5, [large, huge], first=len(searched))
    with running_ours(rig, **LOCAL_EMBEDDER) as ours:
        ours.seed(searched + prompted, partial(_cached_vectors, rig, ours))
        warm(rig, ours)
        asker = Asker(rig)
        for size in (small, large):
            for state, samples in asker.cold_and_warm(ours.search, searched, size).items():
                yield latency_row(f"local model: search(), {size:,} memories, {state}", {OURS: samples})
        for size, limit in ((large, 25), (huge, 100)):
            for state, samples in asker.cold_and_warm(ours.context, prompted, size, partial(_speak, ours)).items():
                label = f"local model: context(), {size:,} memories, {state}"
                yield latency_row(label, {OURS: samples}, Target(limit), percent=95)
        run = time_drain(rig, ours, chats("backlog", rig.scale.backlog_users // 4, rig.scale.backlog_exchanges))
        yield Row("local model: backlog", RATE, {OURS: run.rate}, details={OURS: asdict(run)})


def _speak(ours: Ours, user: str) -> None:
    ours.memory.record(user, "chat", "assistant", exchange(0, 0).reply)
    ours.settle()


def _after(speak: Callable[[str], None], read: Read, user: str, query: str) -> tuple[float, list[str]]:
    speak(user)
    return read(user, query)


def _cached_vectors(rig: Rig, ours: Ours, texts: Sequence[str]) -> NDArray[np.float32]:
    """Embedding the corpus takes a minute, so it is kept beside the peers' environments."""
    embedder = ours.memory.backend.embedder
    digest = hashlib.sha256("\n".join([embedder.model_id, *texts]).encode()).hexdigest()[:12]
    path = rig.settings.cache_path / "benchmarks" / f"corpus-{digest}.npy"
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        draft = path.with_suffix(".partial.npy")
        np.save(draft, embedder.embed(texts))
        draft.replace(path)
    return np.asarray(np.load(path), np.float32)
