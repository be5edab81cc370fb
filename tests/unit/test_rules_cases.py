from pathlib import Path

import pytest

from memory_workers.common.text import normalise
from memory_workers.extraction.phrases import words
from memory_workers.extraction.slots import load_slots
from memory_workers.extraction.tables import read_tables
from tests.cases.replay import faults_of, read_cases, turns_of

FILES = sorted((Path(__file__).parents[1] / "cases").glob("*.jsonl"))
CASES = [case for path in FILES for case in read_cases(path)]


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem)
def test_each_conversation_leaves_the_facts_that_it_should(path):
    assert {case["id"]: faults for case in read_cases(path) if (faults := faults_of(case))} == {}


def test_no_pattern_that_matches_a_turn_is_left_untried():
    slots = load_slots()
    for text in {normalise(turn.content)[:80] for case in CASES[::40] for turn in turns_of(case)}:
        matching = {pattern for pattern in slots.patterns if pattern.regex_for("中").search(text)}
        assert matching == {pattern for pattern in slots.patterns_for(text) if pattern.regex_for(text).search(text)}


def test_no_word_list_that_a_turn_holds_is_ruled_out():
    texts = {normalise(turn.content)[:200] for case in CASES[::20] for turn in turns_of(case)}
    for name in read_tables("words"):
        holding = {text for text in texts if words(name).regex_for(text).search(text)}
        assert {text for text in holding if not words(name).search(text)} == set(), name
