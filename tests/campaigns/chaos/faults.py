"""The faults. Each begins on entering its `with`, and is over on leaving it."""

import time
from contextlib import ExitStack, contextmanager
from functools import partial

from memory_workers.broker import NAMESPACE
from tests.campaigns.chaos.traffic import insist
from tests.campaigns.rig import rows
from tests.support.outages import dropping_connections, frozen, full, in_mode, killed, stopped

PROCESSES = ("intake", "rules", "embed", "model", "runs", "beat")
STAGES = ("rules", "embed", "model")
MOST_TAKEOVER_SECONDS = 30

_HELD = """
    SELECT min(inbox.id) FROM leases JOIN inbox USING (owner_id, stage)
    WHERE stage = :stage AND fence IS NOT NULL GROUP BY owner_id
"""


def catalogue(system, chat, embedder):
    """Three groups of faults by name. One from each may be in force at the same time."""
    harms = {"kill": killed, "freeze": frozen}
    processes = {f"{verb} {name}": partial(harm, system[name]) for verb, harm in harms.items() for name in PROCESSES}
    servers = {
        f"{verb} {name}": partial(harm, system[name])
        for verb, harm in (harms | {"stop": stopped}).items()
        for name in ("redis", "postgres")
    }
    servers["fill redis"] = partial(full, system)
    servers["drop connections"] = partial(dropping_connections, system)
    servers["flush Celery's queues"] = partial(_flushing_queues, system)
    modes = ("rate_limit", "outage", "garbage", "drip", "hang_up")
    models = {f"model {mode}": partial(in_mode, chat, mode) for mode in (*modes, "prose", "cut")}
    models |= {f"embedder {mode}": partial(in_mode, embedder, mode) for mode in modes}
    return processes, servers, models


def plan_rounds(dice, groups, passes):
    """Rounds of faults that strike together. Every fault is in each pass."""
    rounds = []
    for _ in range(passes):
        columns = []
        for group in groups:
            column = [*group.items(), *[None] * (max(map(len, groups)) - len(group))]
            dice.shuffle(column)
            columns.append(column)
        rounds += [dict(filter(None, together)) for together in zip(*columns, strict=True)]
    return rounds


def strike(faults, seconds):
    with ExitStack() as stack:
        for fault in faults.values():
            stack.enter_context(fault())
        time.sleep(seconds)


def time_takeover(system, harm):
    """Harms each stage's worker while it holds users. Returns, by stage, how long a spare took to finish their jobs.

    A frozen worker wakes afterwards with its stale batch in hand.
    """
    with ExitStack() as stack:
        held = {}
        for stage in reversed(STAGES):
            if jobs := _freeze_at_work(system, stage):
                held[stage] = jobs, time.monotonic()
                stack.enter_context(harm(system[stage]))
                stack.callback(system.add(f"spare-{stage}", like=stage).kill)
        return dict(_times_to_finish(system, held))


def _freeze_at_work(system, stage):
    deadline = time.monotonic() + 5
    while time.monotonic() < deadline:
        if rows(system, _HELD, stage=stage):
            system[stage].pause()
            if jobs := [job for (job,) in rows(system, _HELD, stage=stage)]:
                return jobs
            system[stage].resume()
        time.sleep(0.01)
    return []


def _times_to_finish(system, held):
    while held:
        for stage, (jobs, since) in list(held.items()):
            waited = time.monotonic() - since
            if waited > 2 * MOST_TAKEOVER_SECONDS or not rows(
                system, "SELECT FROM inbox WHERE id = ANY(:ids)", ids=jobs
            ):
                del held[stage]
                yield stage, waited
        time.sleep(0.2)


@contextmanager
def _flushing_queues(system):
    """Their bindings and unacknowledged messages go too."""

    def flush():
        for key in system.backend.redis.scan_iter(f"{NAMESPACE}celery:*", count=10_000):
            system.backend.redis.delete(key)

    insist(flush)
    yield
    insist(flush)
