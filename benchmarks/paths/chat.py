"""What the chat path waits for, and how soon a turn becomes a fact."""

import time
from collections.abc import Callable, Iterator
from itertools import product
from random import Random

import msgspec
from redis import Redis

from benchmarks.conversations import exchange
from benchmarks.paths.throughput import warm
from benchmarks.products.hindsight import running_hindsight
from benchmarks.products.ours import Ours, running_ours
from benchmarks.results import HINDSIGHT, OURS, Row, Target, latency_row, percentile, require, timed
from benchmarks.rig import Rig
from benchmarks.scales import MODEL_SECONDS

_USERS = 10
_PAUSE_SECONDS = 0.01
_IDLE_SECONDS = 0.05
_POLL_SECONDS = 0.002


def record(rig: Rig) -> Iterator[Row]:
    bare: list[float] = []

    def measure(name: str) -> list[float]:
        if name == HINDSIGHT:
            return _enqueues(rig)
        with running_ours(rig) as ours:
            warm(rig, ours)
            return time_records(rig, ours, "recording", bare)

    samples = rig.each(measure, among=(OURS, HINDSIGHT))
    yield latency_row("record()", samples, Target(10, HINDSIGHT), charted=True)
    if OURS in samples:
        yield latency_row("bare XADD", {OURS: bare})
        yield Row(
            "record()", "times a bare XADD", {OURS: percentile(samples[OURS], 50) / percentile(bare, 50)}, [Target(3)]
        )


def fact(rig: Rig) -> Iterator[Row]:
    """Hindsight has no rules, so its fact comes from a model that answers at once."""

    def measure(name: str) -> list[float]:
        if name == HINDSIGHT:
            return _hindsight_facts(rig)
        with running_ours(rig) as ours:
            warm(rig, ours)
            return time_rule_facts(rig, ours, "stating")

    yield latency_row("publish to first fact", rig.each(measure, among=(OURS, HINDSIGHT)), Target(50), charted=True)


def time_records(rig: Rig, ours: Ours, prefix: str, bare: list[float]) -> list[float]:
    """With the workers running, and among as many XADDs of the same turns, whose times are added to `bare`.

    The order is shuffled: a call that follows a `record()` finds the cores awake, and is the quicker for it.
    """
    rig.model.reset(MODEL_SECONDS)
    samples, calls = [], list(product(range(rig.scale.samples), ("record", "bare")))
    Random(0).shuffle(calls)
    with Redis.from_url(rig.servers.redis.url) as redis:
        for number, kind in calls:
            user, message = f"{prefix}-{number % _USERS}", exchange(number % _USERS, number).message
            event = msgspec.json.encode({"user_id": user, "session_id": "chat", "role": "user", "content": message})
            time.sleep(_PAUSE_SECONDS)
            if kind == "record":
                samples.append(timed(ours.memory.record, user, "chat", "user", message)[0])
            else:
                bare.append(timed(redis.xadd, "bare", {"event": event})[0])
    ours.settle()
    stored = len(ours.stored([f"{prefix}-{user}" for user in range(_USERS)]))
    require(stored == len(samples), f"{len(samples)} turns were recorded, and {stored} facts stored.")
    return samples


def time_rule_facts(rig: Rig, ours: Ours, prefix: str) -> list[float]:
    def state_city(number: int) -> None:
        user = f"{prefix}-{number}"
        ours.memory.record(user, "chat", "user", exchange(number, 0, names_city=True).message)
        _poll(lambda: any(fact.slot == "city" for fact in ours.memory.facts(user)))

    return _when_idle(rig, state_city, ours.settle)


def _enqueues(rig: Rig) -> list[float]:
    """With its worker off, which would otherwise share the server's one thread."""
    with running_hindsight(rig, slots=0) as hindsight:
        samples = []
        for number in range(_USERS + rig.scale.samples):
            time.sleep(_PAUSE_SECONDS)
            samples.append(timed(hindsight.enqueue, f"user-{number % _USERS}", [exchange(number % _USERS, number)])[0])
        require(hindsight.unfinished() == len(samples), "Hindsight did not queue every exchange.")
    return samples[_USERS:]  # a user's first call also makes their bank


def _hindsight_facts(rig: Rig) -> list[float]:
    with running_hindsight(rig) as hindsight:

        def state(number: int) -> None:
            hindsight.enqueue(f"stating-{number}", [exchange(number, 0, names_city=True)])
            _poll(lambda: hindsight.stored([f"stating-{number}"]))

        warm(rig, hindsight)
        return _when_idle(rig, state, lambda: _poll(lambda: not hindsight.unfinished()))


def _when_idle(rig: Rig, call: Callable[[int], None], settle: Callable[[], None]) -> list[float]:
    rig.model.reset(0)
    samples = []
    for number in range(rig.scale.samples // 5):
        settle()
        time.sleep(_IDLE_SECONDS * (1 + number % 7 / 7))  # uneven, so that it falls anywhere in a poller's cycle
        samples.append(timed(call, number)[0])
    return samples


def _poll(holds: Callable[[], object]) -> None:
    deadline = time.monotonic() + 30
    while not holds():
        require(time.monotonic() < deadline, "No fact appeared.")
        time.sleep(_POLL_SECONDS)
