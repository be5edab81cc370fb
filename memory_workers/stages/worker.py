"""The loop behind every wake-up: claim, prepare, commit, until nothing is due."""

import importlib
import threading
import time
from collections import Counter
from typing import Any

from memory_workers.backend import Backend
from memory_workers.errors import ProviderUnavailable, Unavailable
from memory_workers.inbox import dead_letters, leases, pauses
from memory_workers.inbox.heartbeat import Heartbeat
from memory_workers.inbox.jobs import StageName, wake_stage
from memory_workers.inbox.leases import Batch, LeaseLost
from memory_workers.logs import describe, log
from memory_workers.metrics import report
from memory_workers.stages.commits import Committer
from memory_workers.stages.stage import Stage

# After this long a worker goes to the back of its Celery queue, so that the other tasks there get their turn.
_SHIFT_SECONDS = {"rules": 0.5, "summary": 0.2, "embed": 5, "model": 10}


class Worker:
    """One for a process, shared by its threads."""

    def __init__(self, backend: Backend) -> None:
        self.backend = backend
        self.stopping = threading.Event()
        self._heartbeat = Heartbeat(backend)
        self._committers: dict[StageName, Committer] = {}
        self._next_claims: dict[StageName, float] = {}

    def work(self, name: StageName) -> int:
        """Returns the number of jobs done."""
        stage, done = load_stage(name), 0
        shift_ends = time.monotonic() + _SHIFT_SECONDS[name]
        while time.monotonic() < shift_ends and not self.stopping.is_set():
            pause = pauses.read_pause(self.backend.redis, name)
            if (pause and pause.in_force) or not (batch := self._claim(name, stage)):
                return done
            with self._heartbeat.keeping(batch):
                finished = self._attempt(stage, batch)
            if pause and finished:
                pauses.resume(self.backend.redis, name)
            done += finished
        wake_stage(self.backend, name)
        return done

    def _claim(self, name: StageName, stage: Stage[Any]) -> Batch | None:
        while (gathering := self._next_claims.get(name, 0) - time.monotonic()) > 0:
            time.sleep(gathering)
        limits = stage.limits(self.backend.settings)
        with self.backend.connect() as connection:
            batch = leases.claim(connection, name, limits, self.backend.settings.lease_seconds)
        if batch and len(batch.fences) < limits.users and len(batch.jobs) < limits.jobs // 2:
            self._next_claims[name] = time.monotonic() + stage.gathering_seconds
        return batch

    def _attempt(self, stage: Stage[Any], batch: Batch) -> int:
        error_text = None
        try:
            if batch.attempt > self.backend.settings.max_attempts and len(batch.jobs) == 1:
                self._bury(batch)
            else:
                committer = self._committers.setdefault(batch.stage, Committer(self.backend, stage))
                committer.commit(batch, stage.prepare(self.backend, batch))
        except LeaseLost:
            outcome = "lease_lost"
        except ProviderUnavailable as outage:
            outcome = "provider_down"
            log.warning("provider paused", stage=batch.stage, error=str(outage))
            pauses.pause(self.backend.redis, batch.stage, outage)
        except Unavailable as error:
            outcome = "server_down"
            log.warning("batch interrupted", stage=batch.stage, error=str(error))
        except Exception as error:  # noqa: BLE001 - recorded on the lease, and in the end on a dead letter
            outcome, error_text = "failed", describe(error)
            log.warning(
                "batch failed", stage=batch.stage, jobs=len(batch.jobs), attempt=batch.attempt, error=error_text
            )
        else:
            return len(batch.jobs)
        with self.backend.transaction() as connection:
            leases.release(connection, batch, error=error_text)
        report(self.backend.redis, Counter({("batches", batch.stage, outcome): 1}))
        return 0

    def _bury(self, batch: Batch) -> None:
        with self.backend.transaction() as connection:
            leases.finish(connection, batch)
            dead_letters.bury(connection, batch)
        log.error("dead letter", stage=batch.stage, job=batch.jobs[0].id, error=batch.last_error)


def load_stage(name: StageName) -> Stage[Any]:
    """On demand, so that a worker loads only the libraries of the stages that it serves."""
    stage: Stage[Any] = getattr(importlib.import_module(f"{__package__}.{name}"), name.upper())
    return stage
