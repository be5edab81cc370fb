"""The loop behind every wake-up: claim, prepare, commit, until nothing is due."""

import importlib
import threading
import time
from collections import Counter
from dataclasses import replace
from datetime import UTC, datetime

from sqlalchemy import Connection

from memory_workers.backend import Backend
from memory_workers.errors import ProviderUnavailable, Unavailable
from memory_workers.inbox import dead_letters, leases, pauses
from memory_workers.inbox.heartbeat import Heartbeat
from memory_workers.inbox.jobs import Owed, StageName, announce, owe, wake_stage
from memory_workers.inbox.leases import Batch, LeaseLost
from memory_workers.logs import describe, log
from memory_workers.metrics import Series, latencies, report
from memory_workers.stages.stage import Outcome, Stage

# After this long a worker goes to the back of its Celery queue, so that the other tasks there get their turn.
_SHIFT_SECONDS = {"rules": 0.5, "summary": 0.2, "embed": 5, "model": 10}


class Worker:
    """One for a process, shared by its threads."""

    def __init__(self, backend: Backend) -> None:
        self.backend = backend
        self.stopping = threading.Event()
        self._heartbeat = Heartbeat(backend)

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

    def _claim(self, name: StageName, stage: Stage) -> Batch | None:
        settings = self.backend.settings
        with self.backend.connect() as connection:
            return leases.claim(connection, name, stage.limits(settings), settings.lease_seconds)

    def _attempt(self, stage: Stage, batch: Batch) -> int:
        error_text = None
        try:
            given_up = batch.attempt > self.backend.settings.max_attempts and len(batch.jobs) == 1
            self._commit(batch, _burial(batch) if given_up else stage.prepare(self.backend, batch))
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

    def _commit(self, batch: Batch, outcome: Outcome) -> None:
        with self.backend.transaction() as connection:
            leases.finish(connection, batch)
            following = _inheriting(batch, outcome.write(connection))
            owe(connection, following)
        announce(self.backend, following)
        now = datetime.now(UTC)
        counts: Counter[Series] = Counter({("batches", batch.stage, "done"): 1, ("jobs", batch.stage): len(batch.jobs)})
        counts += latencies(batch.stage, [(now - job.queued_at).total_seconds() for job in batch.jobs])
        report(self.backend.redis, counts + outcome.counts, alive=batch.stage, at=now.timestamp())


def load_stage(name: StageName) -> Stage:
    """On demand, so that a worker loads only the libraries of the stages that it serves."""
    stage: Stage = getattr(importlib.import_module(f"{__package__}.{name}"), name.upper())
    return stage


def _burial(batch: Batch) -> Outcome:
    def write(connection: Connection) -> list[Owed]:
        log.error("dead letter", stage=batch.stage, job=batch.jobs[0].id, error=batch.last_error)
        dead_letters.bury(connection, batch)
        return []

    return Outcome(write)


def _inheriting(batch: Batch, following: list[Owed]) -> list[Owed]:
    """Work that follows from a batch is as old and as urgent as the batch."""
    if not batch.jobs:
        return following
    oldest, bulk = min(job.queued_at for job in batch.jobs), all(job.bulk for job in batch.jobs)
    return [owed if owed.queued_at else replace(owed, queued_at=oldest, bulk=bulk) for owed in following]
