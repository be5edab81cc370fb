import json
import re
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memory_workers.errors import Misconfigured
from memory_workers.masking import CATEGORIES, Masker
from memory_workers.settings import Settings

MARK = re.compile(r"⟦(\w+):(.*?)⟧", re.DOTALL)
LABEL = re.compile(rf"\[(?:{'|'.join(CATEGORIES)})\]")
LINES = Path(__file__).with_name("masking_examples.txt").read_text(encoding="utf-8").splitlines()
EXAMPLES = [line.replace("⏎", "\n").rpartition(" ⇒ ")[::2] for line in LINES if not line.startswith("#")]
TYPED = [MARK.sub(r"\2", marked) for _, marked in EXAMPLES]

mask = Masker(Settings.load()).mask
mask_all = Masker(Settings.load(mask=",".join(CATEGORIES))).mask

pieces = st.sampled_from(sorted({piece for text in TYPED for piece in re.findall(r"[!-~]+ ?|.{1,4}", text)}))
jumbles = st.lists(pieces | st.sampled_from(TYPED) | st.text(max_size=3), max_size=12).map("".join)


def test_each_example_loses_its_private_values_and_nothing_else():
    masked = [mask(typed, question) for typed, (question, _) in zip(TYPED, EXAMPLES, strict=True)]
    assert masked == [MARK.sub(r"[\1]", marked) for _, marked in EXAMPLES]


@pytest.mark.parametrize("cut", [0, 3])
def test_a_raw_payload_is_masked_through_its_escapes_even_if_broken(cut):
    for question, marked in EXAMPLES:
        if not question and not marked.startswith("{"):
            payload = json.dumps({"content": MARK.sub(r"\2", marked), "role": "usr"})
            masked = mask(payload[: len(payload) - cut])
            for _, value in MARK.findall(marked):
                assert json.dumps(value)[1:-1] not in masked


@given(jumbles, jumbles)
def test_masking_again_changes_nothing(text, question):
    masked = mask_all(text, question)
    assert mask_all(masked, question) == masked


@given(jumbles)
def test_all_that_is_not_a_label_is_the_text_as_typed_in_order(text):
    kept = map(re.escape, LABEL.split(mask_all(text)))
    assert re.fullmatch(".+".join(kept), text, re.DOTALL)


@given(st.from_regex(r"1[3-9][0-9]{9}", fullmatch=True), st.sampled_from(["", " ", "-"]), st.booleans())
def test_a_mobile_number_is_masked_however_it_is_typed_unless_called_an_order(digits, gap, full_width):
    number = gap.join([digits[:3], digits[3:7], digits[7:]])
    if full_width:
        number = number.translate(str.maketrans("0123456789", "０１２３４５６７８９"))
    assert mask(f"有事找{number}就行") == "有事找[phone]就行"
    assert mask(f"订单号是{number}") == f"订单号是{number}"


@pytest.mark.parametrize(
    "unit", ["a", "1 ", "a@", "eyJ", "password is ", "密码", "路1号", "1 a st ", "://a:", '{"\\n', "13900004721,"]
)
def test_a_long_repetitive_turn_is_still_masked_to_its_end(unit):
    assert mask(unit * (30_000 // len(unit)) + "。 mail bo@example.com").endswith(" mail [email]")


@pytest.mark.parametrize(
    ("question", "text", "masked"),
    [
        ("", "My name is Ada Okoro and I live in Leeds", "My name is [name] and I live in Leeds"),
        ("", "我叫贺子衿，住在南宁", "我叫[name]，住在南宁"),
        ("What is your name?", "ada", "[name]"),
        ("my name is Ada", "Nice to meet you, Ada!", "Nice to meet you, [name]!"),
        ("", "call me when it ships", "call me when it ships"),
    ],
)
def test_names_are_masked_only_when_the_policy_says_so(question, text, masked):
    assert mask_all(text, question) == masked
    assert mask(text, question) == text


def test_a_category_left_out_of_the_policy_stays():
    text = "bo@example.com, phone 07700 900482"
    assert Masker(Settings.load(mask="Email, key")).mask(text) == "[email], phone 07700 900482"
    assert Masker(Settings.load(mask="none")).mask(text) == text


def test_a_wrong_category_is_named():
    with pytest.raises(Misconfigured, match="phones"):
        Masker(Settings.load(mask="email,phones"))


def test_importing_the_masker_compiles_no_tables_and_loads_no_libraries():
    program = "import sys, memory_workers.masking; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout.split()
    assert not {"opencc", "stdnum", "memory_workers.masking.cues"}.intersection(loaded)
