"""The processes that make up a system."""

import os
import sys
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path

from memory_workers.local.process import Process
from memory_workers.settings import PREFIX, Settings

CELERY = ("celery", "--app", "memory_workers", "--quiet")
ENTRANCES = ("http", "intake", "beat")
"""These bring work in, so they stop before the workers do."""

# Celery says it in eight lines for each worker; the supervisor says it once.
_NO_ROOT_WARNING = "ignore:You're running the worker with superuser privileges"


def commands(settings: Settings) -> dict[str, tuple[str, ...]]:
    """What follows `python -m`, by name, for each process that these settings call for."""
    table = {
        "intake": ("memory_workers", "intake"),
        "http": ("memory_workers", "serve"),
        "rules": _worker("rules,ticks" if settings.llm_model else "rules,ticks,summary", "solo"),
        "embed": _worker("embed", "threads", 8 if settings.embedding_base_url else 2),
        "maintenance": _worker("maintenance", "solo"),
    }
    if settings.llm_model:
        table["model"] = _worker("model,summary", "threads", settings.llm_threads)
    if settings.step_modules:
        table["runs"] = _worker("runs", "prefork", 2)
    return table | {"beat": (*CELERY, "beat")}


def _worker(queues: str, pool: str, concurrency: int = 1) -> tuple[str, ...]:
    options = (f"--queues={queues}", f"--pool={pool}", f"--concurrency={concurrency}")
    name = f"--hostname={queues.partition(',')[0]}-{os.getpid()}@%h"
    return (*CELERY, "worker", *options, name, "--without-gossip", "--without-mingle", "--without-heartbeat")


def environment_for(settings: Settings) -> Mapping[str, str]:
    """This process's environment, with variables from which a child loads exactly these settings."""
    inherited = {name: value for name, value in os.environ.items() if not name.upper().startswith(PREFIX)}
    return inherited | {PREFIX + name.upper(): str(value) for name, value in asdict(settings).items()}


class Service(Process):
    def __init__(self, name: str, settings: Settings, log: Path | None = None) -> None:
        command = (sys.executable, "-W", _NO_ROOT_WARNING, "-m", *commands(settings)[name])
        super().__init__(name, command, environment=environment_for(settings), log=log)
