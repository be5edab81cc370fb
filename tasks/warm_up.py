"""A worker loads what its own queues need before it takes work, and before a prefork pool forks, which shares it."""

import importlib
import sys
from collections.abc import Collection
from typing import Any

from celery import signals

from memory_workers.errors import Misconfigured
from memory_workers.settings import Settings


@signals.celeryd_after_setup.connect
def _warm_up(instance: Any, **_: object) -> None:
    try:
        _load_for(instance.app.amqp.queues.consume_from, Settings.load())
    except Misconfigured as error:
        sys.exit(str(error))  # or it would take turns, and fail each until it is a dead letter


def _load_for(queues: Collection[str], settings: Settings) -> None:
    if "ticks" in queues:  # they may share their worker with live turns, which must not wait for an import
        importlib.import_module("memory_workers.runs.resumer")
        importlib.import_module("memory_workers.operations.overview")
    if "rules" in queues:
        from memory_workers.stages.rehearsal import rehearse_rules

        rehearse_rules(settings)
    if "model" in queues and settings.llm_model:
        from memory_workers.stages.rehearsal import rehearse_gate

        importlib.import_module("memory_workers.providers.chat_sdk")
        rehearse_gate(settings)
    if "runs" in queues:
        from memory_workers.masking import Masker

        importlib.import_module("memory_workers.runs.runner")
        Masker(settings).mask("")  # or a child would compile these between a side effect and the commit of its result
