from pathlib import Path

import pytest

from memory_workers.extraction.slots import load_slots
from memory_workers.text import fold
from tests.cases.replay import faults_of, read_cases, turns_of

CASES = [case for path in sorted((Path(__file__).parents[1] / "cases").glob("*.jsonl")) for case in read_cases(path)]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
def test_a_conversation_leaves_the_facts_that_it_should(case):
    assert faults_of(case) == []


def test_no_pattern_that_matches_a_turn_is_left_untried():
    slots = load_slots()
    for text in {fold(turn.content)[:80] for case in CASES[::12] for turn in turns_of(case)}:
        assert {pattern for pattern in slots.patterns if pattern.regex.search(text)} <= set(slots.patterns_for(text))
