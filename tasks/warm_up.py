"""A worker loads what its own queues need before it takes work, and before a prefork pool forks, which shares it."""

import importlib
from typing import Any

from celery import signals

from memory_workers.settings import Settings


@signals.celeryd_after_setup.connect
def _warm_up(instance: Any, **_: object) -> None:
    queues, settings = instance.app.amqp.queues.consume_from, Settings.load()
    if "ticks" in queues:  # they may share their worker with live turns, which must not wait for an import
        importlib.import_module("memory_workers.runs.resumer")
        importlib.import_module("memory_workers.operations.overview")
    if "rules" in queues:
        from memory_workers.stages.rules import compile_patterns

        compile_patterns(settings)
    if "runs" in queues:
        from memory_workers.masking import Masker

        importlib.import_module("memory_workers.runs.runner")
        Masker(settings).mask("")  # or a child would compile these between a side effect and the commit of its result
