"""A forgetting holds at once, wherever a turn and its reply are on their way, and costs no other word."""

from datetime import UTC, datetime, timedelta

import pytest

from memory_workers.inbox.streams import remove, waiting_entries
from memory_workers.intake.admission import admit
from memory_workers.stages.worker import Worker
from tests.support.residue import stores_holding
from tests.support.steps import take_in

SAID, ECHO = "I work at Vantablue. The kiln has cracked.", "Noted, Vantablue it is. Try fire cement."
LEFT = ["…. The kiln has cracked.", "…. Try fire cement."]


class Chat:
    def __init__(self, pool):
        self.pool, self.memory, self.backend = pool, pool.memory, pool.backend
        self._start = datetime.now(UTC) - timedelta(minutes=1)

    def send(self, second, role, content, user="u"):
        at = self._start + timedelta(seconds=second)
        self.memory.record(user, "s", role, content, event_id=f"e{second}", at=at)

    def take_in_only(self, word):
        """As one of several intakes would."""
        entries = [each for batch in waiting_entries(self.backend.redis) for each in batch if word in each.payload]
        admit(self.backend, entries)
        remove(self.backend.redis, entries)

    def read(self):
        Worker(self.backend).work("rules")

    def window(self):
        return [turn.content for turn in self.memory.session("u", "s").turns]

    def readable(self):
        contexts = [self.memory.context("u", "What have you noted?", chat).text for chat in ("s", "other")]
        hits = [hit.text for hit in self.memory.search("u", "noted cement")]
        return repr((contexts, hits, self.memory.session("u", "s"), self.memory.messages("u", "s", limit=99)))


@pytest.fixture
def chat(pool):
    yield Chat(pool)
    pool.settle()


@pytest.mark.parametrize("reply", ["on the stream", "in the inbox", "read"])
@pytest.mark.parametrize("turn", ["on the stream", "in the inbox", "a merged guest's"])
def test_the_reply_to_an_unread_turn_is_hidden_until_that_is_read(chat, turn, reply):
    if turn == "a merged guest's":
        chat.memory.record("g", "earlier", "user", "Hello")
        chat.pool.settle()
        chat.memory.merge_users("g", into="u")
    chat.send(1, "assistant", ECHO)
    {"on the stream": lambda: None, "in the inbox": lambda: take_in(chat.backend), "read": chat.pool.settle}[reply]()
    chat.send(0, "user", SAID, "g" if turn == "a merged guest's" else "u")
    if turn == "in the inbox":
        chat.take_in_only(b"kiln")
    assert chat.memory.forget("u", about="my employer").unread
    assert "Vantablue" not in chat.readable()
    chat.take_in_only(b"cement")
    assert "Vantablue" not in chat.readable()
    chat.read()
    assert "Vantablue" not in chat.readable()

    chat.pool.settle()
    assert (chat.window(), stores_holding(chat.backend, "Vantablue")) == (LEFT, ["forgettings", "snapshots"])
    assert (
        chat.pool.sql("SELECT FROM turns WHERE content <> '' AND id NOT IN (SELECT coalesce(turn_id, 0) FROM vectors)")
        == []
    )


def test_a_summary_loses_the_echo_of_an_unread_turn_and_keeps_the_rest(chat):
    chat.send(1, "assistant", "Noted, Vantablue it is. Your ticket is WB-7730194.")
    for second in range(2, 23):
        chat.send(second, "assistant", "One moment.")
    chat.pool.settle()
    chat.send(0, "user", SAID)
    chat.memory.forget("u", about="my employer")
    Worker(chat.backend).work("summary")
    assert "Vantablue" not in chat.readable()
    chat.pool.settle()
    assert ("Vantablue" in chat.readable(), "WB-7730194" in chat.memory.session("u", "s").summary) == (False, True)
    assert chat.window() == ["One moment."] * 20


@pytest.mark.parametrize("then", ["lost", "restored", "edited"])
def test_a_hidden_reply_comes_back_whatever_becomes_of_the_wait(chat, then):
    chat.pool.say("I live in Truro.", ago=1)
    chat.send(1, "assistant", "Truro is lovely. Try fire cement.")
    chat.pool.settle()
    chat.send(0, "user", "The kiln has cracked.")
    gone = chat.memory.forget("u", about="my city")
    chat.read()
    if then == "lost":
        remove(chat.backend.redis, next(waiting_entries(chat.backend.redis)))
        chat.pool.sql("UPDATE leases SET due_at = now()")
    elif then == "restored":
        chat.memory.restore("u", gone.id)
    else:
        chat.memory.edit("u", "e1", "Try clay.")
        chat.take_in_only(b"clay")
        assert chat.window()[-1] == "…"
    chat.pool.settle()
    expected = {"lost": "…. Try fire cement.", "restored": "Truro is lovely. Try fire cement.", "edited": "Try clay."}
    assert f"Assistant: {expected[then]}" in [hit.text for hit in chat.memory.search("u", "try")]


def test_an_edit_that_is_unread_is_hidden_too(chat):
    chat.send(0, "user", "The kiln has cracked.")
    chat.pool.settle()
    chat.memory.edit("u", "e0", SAID)
    chat.memory.forget("u", about="my employer")
    assert "Vantablue" not in chat.readable()
    chat.pool.settle()
    assert chat.window() == LEFT[:1]


@pytest.mark.parametrize("overtakes", ["before the request", "after the request"])
def test_the_edit_of_a_reply_waits_for_the_edit_of_its_turn(chat, overtakes):
    chat.send(0, "user", "The kiln has cracked.")
    chat.send(1, "assistant", "One moment.")
    chat.pool.settle()
    chat.memory.edit("u", "e0", SAID)
    chat.memory.edit("u", "e1", ECHO)
    if overtakes == "before the request":
        chat.take_in_only(b"cement")
    chat.memory.forget("u", about="my employer")
    chat.take_in_only(b"cement")
    assert "Vantablue" not in chat.readable()
    chat.pool.settle()
    assert chat.window() == LEFT


@pytest.mark.parametrize("stored", [False, True])
def test_a_hidden_reply_still_shows_what_its_turn_was_about(chat, stored):
    chat.send(1, "assistant", "That much debt is stressful.")
    chat.pool.settle()
    chat.send(0, "user", "I owe about 14k on credit cards.")
    if stored:
        take_in(chat.backend)
    chat.memory.forget("u", about="my debt")
    chat.read() if stored else take_in(chat.backend)
    assert "14k" not in chat.readable()


def test_a_restore_leaves_no_reply_hidden_for_good(chat):
    chat.pool.say("I live in Truro.", ago=1)
    chat.send(1, "assistant", "Try fire cement.")
    chat.send(2, "assistant", "Truro is lovely. Try clay.")
    chat.pool.settle()
    chat.send(0, "user", "The kiln has cracked.")
    chat.memory.restore("u", chat.memory.forget("u", about="my city").id)
    chat.pool.settle()
    assert "Try fire cement." in chat.window()


@pytest.mark.parametrize("said", ["I work at Harlowe.", "The kiln has cracked."])
def test_an_edit_during_a_pause_ends_the_same_if_a_forgetting_overtakes_it(chat, said):
    chat.send(0, "user", said)
    chat.pool.settle()
    chat.memory.pause("u")
    chat.memory.edit("u", "e0", SAID)
    chat.memory.unpause("u")
    chat.memory.forget("u", about="my employer")
    chat.pool.settle()
    assert "Vantablue" not in chat.readable()
    assert chat.memory.messages("u", "s", limit=9) == [{"role": "user", "content": "…"}]
