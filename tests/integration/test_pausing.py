"""Pausing, with the stages run in this process: a test decides when anything is read."""

import copy
import json
import uuid

import pytest

from memory_workers.connections.redis import LIVE_STREAM
from memory_workers.errors import Conflict
from memory_workers.inbox.dead_letters import list_dead_letters
from memory_workers.inbox.streams import waiting_entries
from memory_workers.intake.admission import admit
from memory_workers.maintenance.transfer import export_memory, import_memory
from tests.support.fake_model import FakeModel
from tests.support.nights import Night, days_ago
from tests.support.residue import stores_holding
from tests.support.system import running_system


@pytest.fixture(scope="module")
def shared_pool(stores):
    with FakeModel() as model:
        settings = model.settings | model.embedding_settings | {"llm_linger_seconds": 0, "recall_deadline_seconds": 20}
        with running_system(stores, [], **settings) as system:
            yield Night(system, model)


@pytest.fixture
def pool(shared_pool):
    own = copy.copy(shared_pool)
    own.memory = shared_pool.memory.for_tenant(uuid.uuid4().hex)
    return own


@pytest.fixture
def memory(pool):
    return pool.memory


def reached_by(pool, word):
    """All but the live windows."""
    pool.settle()
    pool.memory._shared.recaller.close()  # writes the waiting traces
    stores = [store for store in stores_holding(pool.backend, word) if not store.endswith(":turns")]
    return stores + ["a model"] * pool.model.saw(word)


def values(memory):
    return sorted(fact.value for fact in memory.facts("u"))


def window(memory, session="s"):
    return [turn.content for turn in memory.session("u", session).turns]


def publish_raw(memory, **event):
    event = {"tenant": memory.tenant, "user_id": "u", "session_id": "s"} | event
    memory.backend.redis.xadd(LIVE_STREAM, {"event": json.dumps(event)})


def test_what_is_said_during_a_pause_reaches_the_window_and_nothing_else(pool, memory):
    memory.record("u", "s", "user", "I live in Leeds.")
    memory.record("u", "s", "user", "I work at Harlowe.", event_id="job")
    memory.pause("u")
    memory.record("u", "s", "user", "I love Quandong jam.", event_id="jam", metadata={"about": "Quandong"})
    memory.record("u", "s", "user", "Quandong, by a slow clock.", at=days_ago(0.001))
    publish_raw(memory, role="assistant", content="Quandong is tart.", speaker="Quandong")
    publish_raw(memory, role="robot", content="Quandong")
    memory.backend.redis.xadd(LIVE_STREAM, {"event": f'{{"tenant":"{memory.tenant}","user_id":"u","content":"Quandong'})
    memory.record_episode("u", "Ordered Quandong", entities=["Quandong"])
    memory.feedback("u", "up", comment="More Quandong")
    memory.edit("u", "job", "I work at Quandong.")
    pool.settle()
    context = memory.context("u", "Where do I live, and is Quandong sold there?", "s")
    assert ("Memory is paused" in context.text, "Leeds" in context.text, context.degraded) == (True, True, ["vectors"])
    assert sum("Quandong" in said for said in window(memory)) == 4
    with pytest.raises(Conflict):
        memory.remember("u", "I love Quandong jam.")

    memory.unpause("u")
    memory.edit("u", "jam", "I love Quandong pie.")
    memory.record("u", "s", "user", "I love Quandong jam.", event_id="jam")
    assert "paused" not in memory.context("u", "And what about that one?", "s").text
    pool.say("I am allergic to sesame.", *["Is the blue one in stock?"] * 30)
    assert memory.session("u", "s").summary
    assert (reached_by(pool, "Quandong"), values(memory)) == ([], ["Leeds", "sesame"])
    with memory.backend.connect() as connection:
        assert [letter.payload for letter in list_dead_letters(connection)] == [None, None]


def test_a_turn_from_a_pause_is_not_stored_when_it_is_delivered_late_or_resent_with_the_history(pool, memory):
    history = [{"role": "user", "content": "I live in Leeds."}, {"role": "assistant", "content": "Lovely."}]
    for said in ("Please stop remembering me.", "I love Tamarillo jam.", "You can remember me again."):
        history.append({"role": "user", "content": said})
        memory.record_messages("u", "s", history)
    memory.record("u", "other", "user", "I work at Tamarillo.", at=memory.session("u", "s").turns[-2].at)
    pool.settle()
    memory.backend.redis.flushdb()
    memory.record_messages("u", "s", [*history, {"role": "user", "content": "I am allergic to sesame."}])
    assert (reached_by(pool, "Tamarillo"), values(memory), memory.paused("u")) == ([], ["Leeds", "sesame"], False)


@pytest.mark.parametrize(
    ("pause", "note", "unpause"),
    [
        ("Don't remember anything I say from now on.", "Memory is paused", "you can start remembering again"),
        ("从现在开始别再记住我说的任何事了", "记忆已暂停", "可以继续记了"),
    ],
)
def test_the_user_pauses_in_the_chat_and_the_assistant_is_told_before_any_worker_runs(
    pool, memory, pause, note, unpause
):
    pool.say("I live in Leeds." if pause.isascii() else "我住在Leeds，我最近工作很忙，每天都加班到很晚")
    assert note in memory.context("u", f"Pawpaw. {pause}", "s").text
    memory.record("u", "s", "user", f"Pawpaw. {pause}")
    assert note in memory.context("u", "Is Pawpaw safe?", "s").text
    pool.say("I work at Pawpaw.")
    assert (memory.paused("u"), memory.forgettings("u"), memory.session("u", "s").notes) == (True, [], [])
    assert note in memory.context("u", "Is Pawpaw safe?", "another").text
    pool.say(f"So much for Pawpaw. {unpause}. I am allergic to sesame.")
    assert (reached_by(pool, "Pawpaw"), memory.paused("u")) == ([], False)
    assert "sesame" in values(memory)


def test_one_chat_is_off_the_record_by_call_or_by_asking(pool, memory):
    memory.pause("u", "called")
    pool.say("I work at Jabuticaba.", session="called")
    pool.say("I live in Leeds.", "Let's go off the record.", "I love Jabuticaba.", session="asked")
    pool.say("I am allergic to sesame.")
    assert "off the record: nothing" in memory.context("u", "Jabuticaba?", "called").text
    assert "off the record: nothing" not in memory.context("u", "Jabuticaba?").text
    assert [memory.paused("u", chat) for chat in ("called", "asked", "s", None)] == [True, True, False, False]
    assert (reached_by(pool, "Jabuticaba"), values(memory)) == ([], ["Leeds", "sesame"])
    assert [chat.id for chat in memory.sessions("u")] == ["s", "asked"]
    pool.say("Don't save this conversation.", session="s")
    assert (values(memory), memory.paused("u", "s")) == (["Leeds"], True)


@pytest.mark.parametrize("user", ["never read", "read", "erased"])
def test_a_paused_users_search_reaches_no_embedder(pool, memory, user):
    pool.say("I live in Leeds.")
    if user == "read":
        memory.search("u", "Is Salak sold in Leeds?")
        assert pool.model.saw("Salak")
    memory.pause("u")
    if user == "erased":
        memory.erase("u")
        pool.settle()
    assert bool(memory.search("u", "Is Longan sold in Leeds?")) == (user != "erased")
    assert not pool.model.saw("Longan")


def test_a_request_to_forget_works_during_a_pause_and_stores_none_of_its_words(pool, memory):
    for said in ("I live in Leeds.", "I work at Harlowe.", "I am allergic to sesame.", "I'm vegan."):
        memory.record("u", "s", "user", said)
    memory.pause("u")
    pool.say(
        "Forget my diet.",
        "I take Feijoa for my nerves.",
        "Don't save that.",
        "I keep Feijoa at home.",
        "Forget that I keep Feijoa.",
    )
    pool.say("Forget that I sold Feijoa.")
    assert "Nothing in memory matched" in memory.context("u", "ok", "s").text
    assert (values(memory), "Feijoa for" in str(window(memory))) == (["Harlowe", "Leeds", "sesame"], False)
    pool.say("Forget where I live. Feijoa is none of your business.")
    pool.say("Where do I work?")
    pool.say("You work at Harlowe.", role="assistant")
    pool.say("Please forget that.")
    assert "has been removed" in memory.context("u", "ok", "s").text
    assert (reached_by(pool, "Feijoa"), values(memory)) == ([], ["sesame"])


def test_forgetting_a_topic_takes_it_out_of_a_paused_window(pool, memory):
    memory.pause("u")
    pool.say("I live in Salak.")
    memory.forget("u", about="where I live")
    assert "Salak" not in memory.context("u", "Where do I live?", "s").text


def test_a_read_that_could_not_know_of_a_request_loses_its_trace(pool, memory):
    pool.say("I live in Leeds.")
    publish_raw(memory, role="user", content="Stop remembering me.")
    pool.context("Is Rambutan safe?")
    pool.settle()
    assert "traces" not in stores_holding(pool.backend, "Rambutan")


def test_an_intake_that_overtakes_another_keeps_to_the_order_of_publishing(pool, memory):
    for event_id, said in enumerate(["I live in Leeds.", "Stop remembering me.", "I work at Loquat."]):
        memory.record("u", "s", "user", said, event_id=event_id)
    memory.record("u", "s", "user", "Resume remembering.")
    memory.record("u", "s", "user", "I work at Loquat.", event_id=2)
    [entries] = waiting_entries(memory.backend.redis)
    for entry in reversed(entries):
        admit(memory.backend, [entry])
    assert (reached_by(pool, "Loquat"), values(memory)) == ([], ["Leeds"])
    assert "I work at Loquat." in window(memory)


def test_with_a_chat_model_a_turn_brings_along_the_one_that_a_stalled_intake_holds(pool, memory):
    memory.record("u", "s", "user", "The kiln Sorbet is mine.")
    memory.record("u", "s", "user", "The kiln has cracked.")
    [[_, later]] = waiting_entries(memory.backend.redis)
    admit(memory.backend, [later])
    assert [message["content"][:15] for message in memory.messages("u", "s")] == ["The kiln Sorbet", "The kiln has cr"]
    pool.settle()


def test_a_call_holds_over_an_earlier_request_that_is_still_on_the_stream(pool, memory):
    for _ in range(5):
        memory.pause("u")
    memory.record("u", "s", "user", "You can remember me again.")
    memory.pause("u")
    pool.settle()
    assert memory.paused("u")
    assert sum(record["type"] == "pause" for record in export_memory(memory.backend, memory.tenant)) <= 4


def test_a_pause_outlasts_redis_an_export_and_an_erasure(pool, memory):
    memory.pause("u")
    pool.say("I work at Medlar.")
    memory.backend.redis.flushdb()
    exported, other = list(export_memory(memory.backend, memory.tenant)), memory.for_tenant(f"{memory.tenant}-2")
    assert not other.paused("u")
    for _ in range(2):
        import_memory(memory.backend, other.tenant, exported)
    assert list(export_memory(memory.backend, other.tenant))[1:] == exported[1:]
    memory.erase("u")
    for tenant in (memory, other):
        tenant.record("u", "s", "user", "I work at Medlar.")
    assert reached_by(pool, "Medlar") == []
    assert pool.cli("unpause", "u", "--tenant", memory.tenant) == "Remembering again.\n"
    assert [pool.cli("paused", "u", "--tenant", each.tenant) for each in (memory, other)] == ["no\n", "yes\n"]
