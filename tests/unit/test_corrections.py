"""What the gate keeps when a few sloppy words change a fact. The replies are hand-written."""

import pytest

from tests.cases.replies import gate, known


def after(old, said, new, slot="other"):
    entry = {"op": "replace", "fact": "F1", "turn": "T1", "quote": said, "slot": slot, "value": new, "text": new}
    claims, _ = gate(said, [entry], [known(slot, old, old if slot == "other" else "")])
    return claims[-1].text


@pytest.mark.parametrize(
    ("old", "said", "new"),
    [
        ("User has a cello lesson every Tuesday", "wait no its thursdays", "User has a cello lesson every Thursday"),
        ("User takes sertraline 50mg", "no sorry 100", "User takes sertraline 100mg"),
        ("User's dentist appointment is at 3pm", "its 4 not 3", "User's dentist appointment is at 4pm"),
        ("用户的房租是3000", "不是3000是3500", "用户的房租是3500"),
    ],
)
def test_a_no_to_the_old_fact_casts_no_doubt_on_the_new(old, said, new):
    assert after(old, said, new) == new


def test_a_corrected_value_stays_in_its_slot():
    assert after("leeds", "sry i meant york not leeds", "York", "city") == "User lives in York"
    assert after("北京", "打错了 是南京不是北京", "南京", "city") == "用户住在南京"


@pytest.mark.parametrize(
    ("old", "said", "new"),
    [
        ("User eats meat", "wait no i dont eat fish", "User eats fish"),
        ("User drinks coffee", "no tea for me", "User drinks tea"),
        ("User drinks coffee", "actually no tea for me", "User drinks tea"),
        ("用户吃辣", "不吃辣和香菜", "用户吃香菜"),
        ("用户住在北京", "不是南京", "用户住在南京"),
    ],
)
def test_a_no_to_the_new_fact_still_does(old, said, new):
    assert after(old, said, new).endswith(f"“{said}”")


def test_a_change_that_is_kept_as_said_names_its_matter_but_neither_value():
    kept = after("User's rent is 900", "it went up again ugh", "User's rent is 1000")
    assert kept == "About “User's rent”, User said: “it went up again ugh”"
    assert after("用户的房租是3000", "又涨了", "用户的房租是3500") == "关于“房租”，用户说：“又涨了”"


def test_a_sentence_kept_as_said_does_not_share_the_fate_of_a_value_beside_it():
    entry = {"turn": "T1", "quote": "im alergic to peanuts", "slot": "allergies", "value": "peanuts"}
    [claim], _ = gate("i live in leeds and im alergic to peanuts", [entry], [known("city", "leeds", sources=["e1"])])
    assert (claim.slot, "peanuts" in claim.text, "leeds" in claim.text) == ("other", True, False)
