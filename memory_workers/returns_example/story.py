"""Plays the return. Workers import this module too, which is how the one that pays the refund comes to die."""

import os
import signal
import time

from rich.console import Console

from memory_workers import Memory, Unavailable
from memory_workers.returns_example.shop import open_shop
from memory_workers.returns_example.steps import PLAN
from memory_workers.runs import faults
from memory_workers.runs.results import Run
from memory_workers.runs.steps import StepContext

SETTINGS = {"step_modules": __name__, "stale_after_seconds": 2}

_USER = "returning-customer"
_PATIENCE_SECONDS = 60


def _die_when_asked(point: faults.Point, step: str, run: StepContext) -> None:
    if point == "after_effect" and step == run.inputs.get("kill_worker_after"):
        os.kill(os.getpid(), signal.SIGKILL)


faults.LISTENERS.append(_die_when_asked)


def show_resumed_run(memory: Memory, console: Console) -> None:
    """Needs a system that runs with `SETTINGS`."""

    def say(words: str, style: str | None = None) -> None:
        console.print(words, style=style, markup=False, highlight=False)

    with open_shop(memory.backend.settings) as ledger:
        say("A return in four steps. Its worker gets SIGKILL after paying the refund, before it can record that.")
        inputs = {"order": "7731", "day": "Friday", "kill_worker_after": "refund"}
        with console.status("Waiting for the run to be resumed"):
            run = _wait_until_done(memory, memory.runs.start(_USER, "Return order 7731", PLAN, inputs))
    for event in memory.runs.timeline(run.id):
        seconds = (event.at - run.created_at).total_seconds()
        line = f"  {seconds:5.2f} s  {event.kind:<9} {event.step or '':<14} {event.detail or ''}"
        say(line.rstrip(), "yellow" if event.detail else None)
    say("The shop's own ledger:")
    for effect in ledger:
        say(f"  {effect.service:<8} {', '.join(effect.receipt.values())}", "green")
    for hit in memory.search(_USER, "Was order 7731 refunded?", limit=1):
        say(f"Remembered as: {hit.text}")


def _wait_until_done(memory: Memory, run_id: str) -> Run:
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while (run := memory.runs.get(run_id)).status in ("pending", "running") and time.monotonic() < deadline:
        time.sleep(0.1)
    if run.status != "done":
        raise Unavailable(f"The return did not finish: it is {run.status} at `{run.step}`. {run.error or ''}".strip())
    return run
