"""Task steps that do nothing, so that what is timed is the engine."""

from memory_workers import step
from memory_workers.runs.steps import StepContext

PLAN = [f"step_{number}" for number in range(20)]


def _nothing(run: StepContext) -> int:
    return len(run.outputs)


for _name in PLAN:
    step(name=_name, idempotent=True)(_nothing)


@step
def asking(run: StepContext) -> object:
    return run.ask("Which one?")


@step
def failing(run: StepContext) -> None:
    run.fail("It was refused.")


@step
def doubtful(_: StepContext) -> None:
    raise TimeoutError("No answer came.")
