"""The points around a step at which a crash test can stop a worker."""

from collections.abc import Callable
from typing import Literal

from memory_workers.runs.steps import StepContext

Point = Literal["before_started", "after_started", "after_effect", "after_result"]

LISTENERS: list[Callable[[Point, str, StepContext], None]] = []
"""Each is given the point, the step's name and its `run`."""


def reach(point: Point, step: str, context: StepContext) -> None:
    for listener in LISTENERS:
        listener(point, step, context)
