"""Ending batches. Those of a process that are ready together share one transaction, which most of the cost is in."""

import threading
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Any

from memory_workers.backend import Backend
from memory_workers.errors import Unavailable
from memory_workers.inbox import leases
from memory_workers.inbox.jobs import Owed, announce, owe
from memory_workers.inbox.leases import Batch
from memory_workers.metrics import Series, latencies, report
from memory_workers.stages.stage import Outcome, Stage


@dataclass(slots=True)
class _Ready:
    batch: Batch
    outcome: Outcome[Any]
    settled: bool = False
    committed: bool = False
    outage: Unavailable | None = None


class Committer:
    """Nothing waits to fill a group: the batches that become ready during one transaction go in the next."""

    def __init__(self, backend: Backend, stage: Stage[Any]) -> None:
        self._backend = backend
        self._stage = stage
        self._changed = threading.Condition()
        self._waiting: list[_Ready] = []
        self._busy = False

    def commit(self, batch: Batch, outcome: Outcome[Any]) -> None:
        mine = _Ready(batch, outcome)
        if group := self._lead_or_follow(mine):
            self._lead(group)
        if mine.outage:
            raise mine.outage
        if not mine.committed:  # alone, it either commits or raises what is wrong with it
            self._write([mine])

    def _lead_or_follow(self, mine: _Ready) -> list[_Ready]:
        """The group that this thread is to commit; none if another thread has tried it."""
        with self._changed:
            self._waiting.append(mine)
            self._changed.wait_for(lambda: mine.settled or not self._busy)
            if mine.settled:
                return []
            group, self._waiting, self._busy = self._waiting, [], True
            return group

    def _lead(self, group: Sequence[_Ready]) -> None:
        try:
            self._write(group)
        except Unavailable as outage:
            for ready in group:
                ready.outage = outage
        except Exception:
            if len(group) == 1:
                raise
        finally:
            with self._changed:
                for ready in group:
                    ready.settled = True
                self._busy = False
                self._changed.notify_all()

    def _write(self, group: Sequence[_Ready]) -> None:
        backend, batch = self._backend, leases.joined([ready.batch for ready in group])
        with backend.transaction() as connection:
            leases.finish(connection, batch)
            results = [result for ready in group for result in ready.outcome.results]
            following = _inheriting(batch, self._stage.write(connection, backend, results)) if results else []
            owe(connection, following)
        for ready in group:
            ready.committed = True
        announce(backend, following)
        now = datetime.now(UTC)
        counts: Counter[Series] = Counter({("batches", batch.stage, "done"): len(group)})
        counts["jobs", batch.stage] = len(batch.jobs)
        counts.update(latencies(batch.stage, [(now - job.queued_at).total_seconds() for job in batch.jobs]))
        for ready in group:
            counts.update(ready.outcome.counts)
        report(backend.redis, counts, alive=batch.stage, at=now.timestamp())


def _inheriting(batch: Batch, following: list[Owed]) -> list[Owed]:
    """Work that follows from a user's jobs is as old and as urgent as they were."""
    oldest = {job.owner_id: job.queued_at for job in sorted(batch.jobs, key=lambda job: job.queued_at, reverse=True)}
    live = {job.owner_id for job in batch.jobs if not job.bulk}
    return [
        owed if owed.queued_at else replace(owed, queued_at=oldest.get(owed.owner_id), bulk=owed.owner_id not in live)
        for owed in following
    ]
