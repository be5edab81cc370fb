"""Words that are gone stay gone when their turn is sent again, or its reply comes late."""

from datetime import UTC, datetime, timedelta

import pytest

from tests.support.residue import stores_holding
from tests.support.steps import take_in

SAID = "I work at Vantablue."
REMOVALS = {
    "forgotten": lambda memory: memory.forget("u", about="my employer"),
    "forgotten with its chat": lambda memory: memory.forget("u", session_id="s"),
    "deleted": lambda memory: memory.delete("u", "e"),
    "erased": lambda memory: memory.erase("u"),
}


@pytest.fixture
def memory(pool):
    yield pool.memory
    pool.settle()


def window(memory, user="u"):
    return [turn.content for turn in memory.session(user, "s").turns]


@pytest.mark.parametrize("read", [False, True])
@pytest.mark.parametrize("removal", REMOVALS)
def test_a_turn_that_is_gone_enters_no_window_when_it_is_sent_again(pool, memory, removal, read):
    memory.record("u", "s", "user", SAID, event_id="e")
    if read:
        pool.settle()
    REMOVALS[removal](memory)
    if read:
        pool.settle()
    for _ in range(2):
        memory.record("u", "s", "user", SAID, event_id="e")
        assert "Vantablue" not in memory.context("u", "Any news?", "s").text + repr(window(memory))
        pool.settle()


def test_a_guests_forgotten_turn_stays_out_of_the_accounts_window(pool, memory):
    memory.record("g", "s", "user", SAID, event_id="e")
    pool.settle()
    memory.forget("g", about="my employer")
    memory.merge_users("g", into="u")
    memory.record("u", "s", "user", SAID, event_id="e")
    assert window(memory) == []


def test_a_turn_dated_before_a_forgetting_enters_its_window_only_once_it_is_cut(pool, memory):
    memory.forget("u", about="my employer")
    memory.record("u", "s", "user", f"{SAID} The kiln has cracked.", at=datetime.now(UTC) - timedelta(minutes=1))
    memory.record("u", "s", "user", "Any advice?")
    assert window(memory) == ["Any advice?"]
    take_in(pool.backend)
    assert window(memory) == ["…. The kiln has cracked.", "Any advice?"]


@pytest.mark.parametrize("change", ["deleted", "edited", "deleted before it came", "deleted by a guest"])
@pytest.mark.parametrize(
    ("said", "reply", "left", "word"),
    [
        ("I work at Quillon.", "Quillon is a fine firm. Try fire cement.", "…. Try fire cement.", "Quillon"),
        ("I owe 14k.", "£14,000 is manageable. Try fire cement.", "…. Try fire cement.", "14,000"),
        ("我在吃舍曲林", "舍曲林两周起效。明天有雨。", "…。明天有雨。", "舍曲林"),
    ],
)
def test_a_reply_that_comes_after_its_turn_was_changed_loses_the_echo(pool, memory, change, said, reply, left, word):
    user = "g" if "guest" in change else "u"
    if change == "deleted before it came":
        memory.delete(user, "e")
        pool.settle()
    memory.record(user, "s", "user", said, event_id="e")
    pool.settle()
    memory.edit(user, "e", "The kiln has cracked.") if change == "edited" else memory.delete(user, "e")
    pool.settle()
    if user == "g":
        memory.merge_users("g", into="u")
    memory.record("u", "s", "assistant", reply)
    pool.settle()
    assert (window(memory)[-1], stores_holding(pool.backend, word)) == (left, [])


def test_a_stored_reply_loses_its_echo_when_a_turn_comes_after_its_own_deletion(pool, memory):
    memory.record("u", "s", "assistant", "Harlowe is a fine firm. Try fire cement.")
    memory.delete("u", "e")
    pool.settle()
    memory.record("u", "s", "user", "I work at Harlowe.", event_id="e", at=datetime.now(UTC) - timedelta(minutes=1))
    pool.settle()
    assert window(memory) == ["…. Try fire cement."]


@pytest.mark.parametrize("retyped", [False, True])
def test_the_reply_to_what_was_said_instead_stays_whole(pool, memory, retyped):
    memory.record("u", "s", "user", "I got a puppy in Truro.", event_id="e")
    pool.settle()
    memory.delete("u", "e") if retyped else memory.edit("u", "e", "I passed my exam in Truro.")
    pool.settle()
    pool.say(*["I passed my exam in Truro."] * retyped)
    pool.say(reply := "Congratulations! Truro must be proud.", role="assistant")
    pool.say("What pet should I get?")
    pool.say(later := "A puppy would suit you.", role="assistant")
    assert window(memory)[1::2] == [reply, later]
