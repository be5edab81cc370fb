"""A run's decisions, under any order of crashes, errors and people."""

import subprocess
import sys
from contextlib import suppress
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from memory_workers import InvalidInput, Misconfigured
from memory_workers.runs import transitions
from memory_workers.runs.state import ENDED, RunState, StepState
from memory_workers.runs.steps import DEFINITIONS, Definition, step
from memory_workers.runs.values import Value
from memory_workers.runs.wording import episode_text, open_line

RESULT = Value("1", 1)
RETRIES = {"attempts": 2, "back_off": 1}
MISHAPS = ["crash", "effect, crash", "error", "effect, error", "ask", "retry", "none"]


class World:
    """Plays the worker, the resumer, an honest person and the outside service."""

    def __init__(self, recoveries):
        self.definitions = {
            f"s{at}": Definition(function=print, recovery=recovery, code="1") for at, recovery in enumerate(recoveries)
        }
        steps = tuple(StepState(name=name, request_id=name) for name in self.definitions)
        self.run = RunState(id="r", owner_id=1, goal="Pay {0}", inputs="{}", steps=steps)
        self.ledger = []

    def move(self, mishap):
        run, happened = self.run, self.run.step.name in self.ledger
        if mishap == "retry" or run.status == "failed":
            return transitions.retry(run)
        if run.waiting_for == "answer":
            return transitions.answer(run, "1", "1")
        if run.waiting_for == "decision":
            return transitions.decide(run, RESULT if happened else None)
        match transitions.next_move(run.step, self.definitions[run.step.name], RETRIES["attempts"]):
            case "call":
                return self._call(transitions.start_step(run, self.definitions).run, mishap)
            case "probe" if "error" in mishap:
                return transitions.probe_erred(run, "unsure", **RETRIES)
            case "probe":
                return transitions.finish_step(run, RESULT) if happened else transitions.never_happened(run)
            case "person":
                return transitions.await_decision(run)
        return transitions.give_up(run)

    def _call(self, run, mishap):
        if mishap == "none" or "effect" in mishap:
            self.ledger.append(run.step.name)
        if "crash" in mishap:
            return transitions.overdue(run, recoveries=1)[1]
        if "error" in mishap:
            return transitions.step_erred(run, "error", harmless=False, **RETRIES)
        return transitions.await_answer(run, "?", "?") if mishap == "ask" else transitions.finish_step(run, RESULT)


@settings(max_examples=300)
@given(
    st.lists(st.sampled_from(["rerun", "probe", "person"]), min_size=1, max_size=4),
    st.lists(st.sampled_from(MISHAPS), max_size=30),
)
def test_a_run_ends_with_every_effect_made_in_order_and_only_idempotent_ones_repeated(recoveries, mishaps):
    world = World(recoveries)
    for mishap in [*mishaps, *["none"] * 12]:
        if world.run.status != "done":
            with suppress(InvalidInput):
                world.run = world.move(mishap).run
            assert "Pay {0}" in (episode_text if world.run.status in ENDED else open_line)(world.run)
    assert (world.run.status, world.ledger) == ("done", sorted(world.ledger))
    for name, definition in world.definitions.items():
        assert name in world.ledger if definition.recovery == "rerun" else world.ledger.count(name) == 1


@pytest.mark.parametrize("now", ["rerun", "probe"])
def test_a_step_in_doubt_is_not_trusted_to_a_recovery_that_it_gained_later(now):
    world = World(["person"])
    started = transitions.start_step(world.run, world.definitions).run.step
    assert transitions.next_move(started, replace(world.definitions["s0"], recovery=now), 5) == "person"


def test_comments_and_limits_are_no_change_of_code_and_a_version_speaks_for_it():
    def plain(run):
        return [run, "x"]

    def commented(run):
        """Says more."""
        return [
            run,  # and still more
            "x",
        ]

    def other(run):
        return [run, "y"]

    def code(function, **options):
        step(name=f"code-of-{function.__name__}", **options)(function)
        return DEFINITIONS[f"code-of-{function.__name__}"].code

    assert code(plain) == code(commented, time_limit=5) != code(other)
    assert code(plain, version=1) == code(other, version=1) != code(other, version=2)


@pytest.mark.parametrize(
    "options", [{"idempotent": True, "probe": print}, {"time_limit": 0}, {"attempts": 0}, {"name": "two words"}]
)
def test_a_step_with_wrong_options_is_refused_where_it_is_defined(options):
    with pytest.raises(Misconfigured):
        step(**options)(repr)


def test_two_functions_cannot_share_a_name():
    step(name="taken")(repr)
    with pytest.raises(Misconfigured, match="Both"):
        step(name="taken")(ascii)


def test_defining_steps_loads_neither_sqlalchemy_nor_celery():
    script = "import sys, memory_workers.runs.steps; sys.exit(bool({'sqlalchemy', 'celery'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
