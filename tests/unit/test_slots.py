from datetime import UTC, datetime

import pytest

from memory_workers.common.turns import Turn
from memory_workers.errors import Misconfigured
from memory_workers.extraction.phrases import Phrases, words
from memory_workers.extraction.rules import read_turn
from memory_workers.extraction.slots import load_slots
from memory_workers.extraction.tables import read_tables

CONTRACT = """
[contract_number]
single = true
key = "code"
open = false
looks = ["{code}"]
nouns = ["Contract number", "合同号"]
"""


def load(tmp_path, text):
    path = tmp_path / "slots.toml"
    path.write_bytes(text.encode())
    return load_slots(str(path))


def texts(content, slots):
    return [claim.text for claim in read_turn(Turn(content=content, at=datetime.now(UTC)), [], slots).claims]


@pytest.mark.parametrize(
    ("slot", "one", "other"),
    [
        ("city", "南宁", "广西南宁市"),
        ("city", "Shanghai", "上海市"),
        ("city", "München", "Munich"),
        ("allergies", "mangoes", "芒果"),
        ("allergies", "Peanuts", "peanut"),
        ("allergies", "雞蛋", "鸡蛋"),
        ("tech_stack", "Postgres", "PostgreSQL"),
        ("ticket_number", "HD-20417", "ｈｄ20417"),
        ("phone_model", "iPhone15", "iphone 15"),
        ("birthday", "9th of October", "10月9日"),
        ("age", "三十二", "32"),
        ("employer", "Nimbus Ltd", "nimbus"),
    ],
)
def test_two_spellings_of_a_value_share_a_key(slot, one, other):
    assert load_slots()[slot].key_of(one) == load_slots()[slot].key_of(other)


@pytest.mark.parametrize(
    ("slot", "one", "other"),
    [
        ("city", "苏州", "宿州"),
        ("city", "York", "Toronto"),
        ("tech_stack", "C++", "C#"),
        ("time_zone", "UTC+5", "UTC-5"),
        ("pets", "a cat named Tofu", "a cat named Miso"),
    ],
)
def test_different_values_keep_different_keys(slot, one, other):
    assert load_slots()[slot].key_of(one) != load_slots()[slot].key_of(other)


@pytest.mark.parametrize(
    ("text", "slot"),
    [("where do I work?", "employer"), ("我住在哪裡", "city"), ("what's my dog's name", "pets"), ("生日", "birthday")],
)
def test_a_question_names_its_slot(text, slot):
    assert load_slots().named_by(text) == (slot,)


@pytest.mark.parametrize("text", [CONTRACT, "\ufeff" + CONTRACT.replace("\n", "\r\n")])
def test_nouns_are_enough_to_add_a_slot(tmp_path, text):
    slots = load(tmp_path, text)
    assert texts("please renew contract number CT-2291 for me", slots) == ["User's Contract number is CT-2291"]
    assert texts("我的合同号是HT20931", slots) == ["用户的合同号是HT20931"]


def test_a_file_adds_to_the_lists_of_a_built_in_slot(tmp_path):
    slots = load(tmp_path, '[membership_tier]\nvalues = ["obsidian"]')
    assert texts("I'm an Obsidian member", slots) == ["User's membership tier is Obsidian"]
    assert texts("I'm a gold member", slots) == ["User's membership tier is gold"]


def test_a_slot_may_take_its_values_by_type(tmp_path):
    slots = load(tmp_path, '[branch]\ntype = "place"\nsays = ["bank in {known} >> {end}"]')
    assert texts("I bank in Leeds", slots) == ["User's branch is Leeds"]
    assert texts("I bank in person", slots) == texts("I bank in Leeds on Mondays", slots) == []


def test_a_list_does_not_match_where_its_exception_stands():
    negation = Phrases(["不", "!不错", "no >> more"])
    assert [bool(negation.match(text)) for text in ("不吃", "不错", "no more", "no way")] == [True, False, True, False]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[car", "not TOML"),
        ("single = true", "heading"),
        ("[car]\nsingel = true", "singel"),
        ("[car]\nimportance = 3", "importance"),
        ('["My Car"]', "name"),
        ('[car]\nopposite = "bike"', "bike is not a slot"),
        ('[car]\nsays = ["drive {vaule}"]', "vaule"),
        ('[car]\nsays = ["drive a car"]', "must hold"),
        ('[car]\nsays = ["(drive {value}"]', "malformed"),
        ('[car]\nwording = { en = "has a car" }', "wording"),
    ],
)
def test_a_mistake_in_the_file_is_named(tmp_path, text, cause):
    with pytest.raises(Misconfigured, match=cause):
        load(tmp_path, text)


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(Misconfigured, match="cannot be read"):
        load_slots(str(tmp_path / "none.toml"))


@pytest.mark.parametrize("text", ["latin", "中文"])
def test_every_packaged_phrase_compiles(text):
    """They compile on first use, so a mistake in a rare one would otherwise wait for a user to find it."""
    slots = load_slots()
    phrases = [*map(words, read_tables("words")), *(p for slot in slots.values() for p in slot.phrases.values())]
    assert all(each.regex_for(text) for each in phrases)
    assert all(pattern.regex_for(text) for pattern in slots.patterns for text in "a中")
