from pathlib import Path

import pytest

from tests.cases.replay import faults_of, read_cases

CASES = [case for path in sorted((Path(__file__).parents[1] / "cases").glob("*.jsonl")) for case in read_cases(path)]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
def test_a_conversation_leaves_the_facts_that_it_should(case):
    assert faults_of(case) == []
