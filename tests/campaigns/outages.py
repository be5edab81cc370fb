"""python -m tests.campaigns.outages: how long the chat path takes, with the default deadlines, in each outage."""

import time
from contextlib import nullcontext
from dataclasses import replace
from itertools import count

from memory_workers import Memory
from memory_workers.errors import Unavailable
from memory_workers.settings import Settings
from tests.campaigns.rig import conclude, rig
from tests.support.outages import frozen, full, in_mode, killed
from tests.support.waiting import eventually

SECONDS = 4
MOST_MILLISECONDS = {"record": 100, "refusal": 1000, "context": 300}

_queries = count()


def main():
    problems = []
    with rig() as (system, chat, embedder):
        settings = replace(system.settings, redis_timeout_seconds=Settings.redis_timeout_seconds)
        with Memory(settings=settings) as memory:
            memory.record("u", "old", "user", "I work at Vantablue.")
            system.settle()
            for name, fault in _faults(system, chat, embedder).items():
                eventually(lambda: not _context(memory).degraded, 60)
                with fault:
                    slowest = _slowest_calls(memory)
                print(f"{name:<18}", ", ".join(f"{call} {taken:.0f} ms" for call, taken in slowest.items()), flush=True)
                problems += [
                    f"{name}: {call} was too slow" for call in slowest if slowest[call] > MOST_MILLISECONDS[call]
                ]
                if slowest.keys() != {"refusal" if "redis" in name else "record", "context"}:
                    problems.append(f"{name}: record() must be refused when Redis is away, and only then")
                system.settle()
    conclude(problems)


def _faults(system, chat, embedder):
    faults = {"nothing": nullcontext()}
    for name in ("postgres", "redis"):
        faults |= {f"{name} down": killed(system[name]), f"{name} frozen": frozen(system[name])}
    for name, model in {"embedder": embedder, "model": chat}.items():
        faults |= {f"{name} down": in_mode(model, "hang_up"), f"{name} frozen": in_mode(model, "drip")}
    return faults | {"redis full": full(system)}


def _slowest_calls(memory):
    slowest, ends = {}, time.monotonic() + SECONDS
    while time.monotonic() < ends:
        began = time.monotonic()
        outcome = _record(memory)
        recorded = time.monotonic()
        _context(memory)
        for call, seconds in ((outcome, recorded - began), ("context", time.monotonic() - recorded)):
            slowest[call] = max(slowest.get(call, 0), seconds * 1000)
        time.sleep(0.05)
    return slowest


def _record(memory):
    try:
        memory.record("u", "now", "user", "The harbour is windy")
    except Unavailable:
        return "refusal"
    return "record"


def _context(memory):
    """Each query is new, so that no cache spares it the embedder."""
    return memory.context("u", f"Where do I work, question {next(_queries)}?", "now")


if __name__ == "__main__":
    main()
