import pytest
from hypothesis import given
from hypothesis import strategies as st

from memory_workers.forgetting.words import Scrubber, spellings


@pytest.mark.parametrize(
    ("value", "text", "left"),
    [
        ("Bath", "BATH has a bathroom; Bath's spa", "… has a bathroom; …'s spa"),
        ("47", "47 years, order 4471, $3.47, aged 47.", "… years, order 4471, $3.47, aged …."),
        ("RQ-448120", "rq448120 and RQ 448120, not RQ-4481201", "… and …, not RQ-4481201"),
        ("peanut", "no peanuts please", "no … please"),
        ("鸡蛋", "我對雞蛋過敏", "我對…過敏"),
        ("Leeds", "我住在Ｌｅｅｄｓ啊", "我住在…啊"),
        ("Vantablue Systems", "Vantablue Systems, or Vantablue; other systems", "…, or …; other systems"),
        ("C++", "C++ but not C", "… but not C"),
    ],
)
def test_a_value_goes_in_every_spelling_and_only_as_a_whole_word(value, text, left):
    assert Scrubber(spellings(value, value.lower())).scrub(text) == left


@given(st.from_regex(r"[a-z]{3,8}( [a-z]{3,8})?|[一-龥]{2,4}", fullmatch=True), st.text(), st.text())
def test_no_word_survives_scrubbing(word, before, after):
    scrubber, text = Scrubber([word]), f"{before} {word} {after}"
    assert scrubber.finds(text)
    assert not scrubber.finds(scrubber.scrub(text))
