"""Steps whose side effect is a line in the outside world's ledger, and whose workers die or freeze on request.

The input `at` names a fault point, `signal` what the worker sends itself there, and `step` at which step.
"""

import asyncio
import os
import re
import signal
import time

from memory_workers.runs import faults
from memory_workers.runs.steps import step
from memory_workers.settings import Settings


class Outside:
    """Files beside the system's home, which neither the engine nor a rollback can touch."""

    def __init__(self, settings=None):
        self.folder = (settings or Settings.load()).home_path.parent

    def record(self, request_id, line="effect"):
        with (self.folder / f"ledger-{request_id}").open("a") as ledger:
            print(line, file=ledger)

    def lines(self, request_id):
        ledger = self.folder / f"ledger-{request_id}"
        return ledger.read_text().splitlines() if ledger.exists() else []

    def effects(self, run):
        return [self.lines(planned.request_id).count("effect") for planned in run.steps]

    def flag(self, name):
        return self.folder / f"flag-{name}"


def _signal_once(point, name, run):
    mark = Outside().flag(f"signalled-{run.id}")
    if (point, name) == (run.inputs.get("at"), run.inputs.get("step")) and not mark.exists():
        mark.write_text(str(os.getpid()))
        os.kill(os.getpid(), run.inputs.get("signal", signal.SIGKILL))


faults.LISTENERS.append(_signal_once)


def _act(run):
    Outside().record(run.request_id)
    return {"reference": "R-1"}


def _find(request_id):
    if Outside().flag(f"down-{request_id}").exists():
        raise ConnectionError("the service is down")
    return {"reference": "R-1"} if "effect" in Outside().lines(request_id) else None


step(name="first")(_act)
step(name="blind")(_act)
step(name="probed", probe=_find)(_act)
step(name="repeatable", idempotent=True)(_act)


@step()
def last(run):
    _act(run)
    return run.outputs


@step()
def gated(run):
    _act(run)
    while not Outside().flag(f"open-{run.id}").exists():
        time.sleep(0.02)
    return run.inputs


@step(idempotent=True)
def flaky(run):
    Outside().record(run.request_id, time.time())
    if run.attempt <= run.inputs["errors"]:
        raise RuntimeError(f"no luck for {run.inputs.get('who')}")


def _act_then_raise(run):
    _act(run)
    Outside().flag(f"down-{run.request_id}" if run.inputs.get("down") else "unused").touch()
    raise TimeoutError


step(name="blind_raising")(_act_then_raise)
step(name="probed_raising", probe=_find)(_act_then_raise)
step(name="probed_by_a_boolean", probe=lambda _: False)(_act_then_raise)


@step()
def turned_away(run):
    if run.attempt == 1:
        getattr(run, run.inputs["wish"])("The bank is closed.")
    return _act(run)


@step()
async def asking(run):
    await asyncio.sleep(0)
    answers = [run.ask("Which day?"), run.ask("What is your phone number?")]
    Outside().record(run.request_id, answers)
    return answers[0]


@step(probe=_find)
def unstorable(run):
    _act(run)
    return {"set": {1}, "nan": float("nan"), "large": "x" * 300_000}[run.inputs["output"]]


@step(idempotent=True, time_limit=0.2, attempts=1)
def sleeping(run):
    try:
        time.sleep(60)
    except Exception:  # noqa: BLE001 - what a careless step would do
        return "swallowed"


@step(time_limit=0.1)
def unstoppable(run):
    """Deaf to the alarm and holding the GIL, so that no Python thread could end it."""
    Outside().record(run.request_id, os.getpid())
    signal.signal(signal.SIGALRM, signal.SIG_IGN)
    re.fullmatch(r"(a+)+b", "a" * 36)


@step(idempotent=True)
def fatal(run):
    _act(run)
    os.kill(os.getpid(), signal.SIGKILL)
