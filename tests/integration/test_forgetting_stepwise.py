"""Forgetting, editing and deleting, with the stages run in this process: a test decides when anything is read."""

import json
import re
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest

from memory_workers import Memory, NotFound
from memory_workers.connections.redis import LIVE_STREAM
from memory_workers.inbox.dead_letters import list_dead_letters
from memory_workers.inbox.membership import amend_policy
from memory_workers.inbox.streams import waiting_entries
from memory_workers.intake.admission import admit
from memory_workers.maintenance.reprocessing import reprocess
from tests.support.nights import Night, start_night  # noqa: F401
from tests.support.residue import stores_holding
from tests.support.steps import take_in


@pytest.fixture
def memory(pool):
    return pool.memory


def window(memory, session="s"):
    return [turn.content for turn in memory.session("u", session).turns]


def readable(memory, query):
    hits = [hit.text for hit in memory.search("u", query)]
    return repr((memory.facts("u", history=True), hits, memory.context("u", query, "s").text, memory.session("u", "s")))


def notice(memory):
    return " ".join(item.text for item in memory.context("u", "ok", "s").items if item.kind == "note")


def purge(pool):
    pool.sql("UPDATE forgettings SET purge_at = now()")
    return pool.run("purge")


def raw(memory, **event):
    memory.backend.redis.xadd(LIVE_STREAM, {"event": json.dumps({"tenant": memory.tenant, "user_id": "u"} | event)})


def test_unread_turns_are_hidden_at_once_and_come_back_without_what_was_forgotten(pool, memory):
    memory.record("u", "s", "user", "我对荞麦过敏。周五要去机场接人。")
    take_in(pool.backend)
    memory.record("u", "s", "assistant", "好的，不放荞麦。路上小心。")
    raw(memory, content="about 荞麦")
    gone = memory.forget("u", about="过敏")
    assert (gone.unread, gone.facts, window(memory)) == (True, [], ["…", "…"])
    assert "荞麦" not in readable(memory, "过敏")
    assert "forgettings_purged" not in purge(pool)

    pool.settle()
    assert window(memory) == ["…。周五要去机场接人。", "…。路上小心。"]
    assert "机场" in memory.search("u", "机场")[0].text
    assert stores_holding(pool.backend, "荞麦") == ["forgettings", "snapshots"]


def test_an_event_that_is_still_on_the_stream_is_forgotten_with_its_facts(pool, memory):
    pool.say("I live in Inverness.")
    memory.forget("u", event_id=memory.record("u", "s", "user", "I moved to Truro."))
    pool.settle()
    assert (pool.states(), window(memory)) == ({}, [])


def test_a_client_without_the_pools_slots_file_forgets_its_slots(start_night, tmp_path):  # noqa: F811
    (slots := tmp_path / "slots.toml").write_text('[boat]\nsingle = true\nnouns = ["boat", "vessel"]')
    pool = start_night(slots_file=str(slots))
    amend_policy(pool.backend)
    pool.say("My boat is Quillon")
    with Memory(settings=replace(pool.system.settings, slots_file="")) as client:
        assert [fact.slot for fact in client.forget("u", about="my vessel").facts] == ["boat"]


def test_a_chat_goes_whole_and_a_fact_that_was_also_said_elsewhere_stays(pool, memory):
    pool.say("I'm allergic to peanuts.", "I live in Leeds.", session="old", ago=9)
    pool.say("I'm allergic to peanuts!", "I moved to Truro.", "The router is broken.")
    memory.add_note("u", "s", "Wants a new router")
    before = pool.states()
    gone = memory.forget("u", session_id="s")
    assert (sorted(fact.value for fact in gone.facts), pool.states()) == (["Leeds", "Truro"], {"peanuts": "active"})
    assert "router" not in readable(memory, "router")
    assert ([chat.id for chat in memory.sessions("u")], window(memory, "old")) == (
        ["old"],
        ["I'm allergic to peanuts."],
    )
    memory.restore("u", gone.id)
    assert pool.states() == before
    with pytest.raises(NotFound):
        memory.forget("u", session_id="never")


@pytest.mark.parametrize(
    ("request_", "told"),
    [
        ("Please forget where I live", "has been removed"),
        ("Forget where I live and that I keep ferrets", "Only part"),
        ("Forget that I keep ferrets", "Nothing in memory matched"),
        ("Forget my city, the sunset looks amazing", "Nothing was forgotten"),
        ("忘掉我住在哪里", "已从记忆中删除"),
        ("Don't forget where I live", "^$"),
    ],
)
def test_the_next_context_says_what_became_of_a_request_even_before_it_is_read(pool, memory, request_, told):
    pool.say("I live in Leeds.")
    memory.record("u", "s", "user", request_)
    assert re.search("not yet confirmed|尚未确认", notice(memory))
    pool.settle()
    assert re.search(told, notice(memory))
    assert "ferrets" not in readable(memory, "my pets")


def test_a_fast_clock_neither_pins_a_value_nor_defeats_or_stretches_a_forgetting(pool, memory):
    ahead = datetime.now(UTC) + timedelta(seconds=100)
    memory.record("u", "s", "user", "I live in Leeds. I work at Vantablue.", at=ahead)
    pool.say("I moved to York", "Forget where I work")
    memory.forget("u", about="my allergies")
    pool.say("I'm allergic to penicillin")
    assert pool.states() == {"Leeds": "superseded", "York": "active", "penicillin": "active"}
    assert window(memory)[-1] == "I'm allergic to penicillin"


def test_an_address_goes_from_the_window_and_the_notes_and_never_reaches_postgres(pool, memory):
    pool.say("my email is jo@example.org", "My work email is jo@works.example", "I never got the confirmation email")
    memory.add_note("u", "s", "Write to jo@example.org, or jo@works.example")
    memory.forget("u", about="jo@example.org")
    assert window(memory) == ["My work email is jo@works.example", "I never got the confirmation email"]
    assert stores_holding(pool.backend, "jo@example") == []
    memory.forget("u", about="my email address")
    assert stores_holding(pool.backend, "jo@works") == []


@pytest.mark.parametrize("whole", [False, True])
def test_reading_again_keeps_an_answer_whose_question_was_cut_or_forgotten(pool, memory, whole):
    [asked] = pool.say("I will call you on 07700 900461. Do you have any allergies?", role="assistant")
    pool.say("Penicillin")
    memory.forget("u", **{"event_id": asked} if whole else {"about": "my phone number"})
    reprocess(pool.backend, memory.tenant, with_model=False)
    pool.settle()
    assert (pool.states(), "900461" in str(window(memory))) == ({"Penicillin": "active"}, False)


def test_the_purge_closes_a_run_that_still_works_with_a_forgotten_value(pool, memory):
    memory.remember("u", "My order number is RQ-448120")
    held = memory.runs.start("u", goal="Refund RQ-448120", plan=["refund"], inputs={"orders": ["RQ-448120"]})
    other = memory.runs.start("u", goal="Refund the kettle", plan=["refund"], inputs={"orders": ["AB-1"]})
    memory.add_note("u", "s", "Asks about rq448120")
    memory.forget("u", about="my order number")
    assert "448120" not in repr(memory.runs.get(held))
    assert stores_holding(pool.backend, "448120") == ["forgettings", "snapshots", "task_runs"]  # the steps' own inputs
    assert purge(pool)["runs_closed"] == 1
    assert stores_holding(pool.backend, "448120") == []
    assert [memory.runs.get(run).status for run in (held, other)] == ["cancelled", "pending"]


def test_the_same_words_imported_under_another_id_after_the_purge_stay_forgotten(pool, memory):
    said = "I live in Llandudno. The boiler is due."
    pool.say(said, ago=5)
    memory.forget("u", about="my city")
    purge(pool)
    pool.say(said, session="again", ago=4)
    assert (stores_holding(pool.backend, "Llandudno"), window(memory, "again")) == ([], ["…. The boiler is due."])
    pool.say(said, session="today")
    assert pool.states() == {"Llandudno": "active"}


def test_a_retry_with_no_time_brings_nothing_back_after_an_erasure(pool, memory):
    said = {"stored": "I'm allergic to quandong.", "waiting": "I love quandong jam."}
    for event_id, content in said.items():
        pool.settle()
        memory.record("u", "s", "user", content, event_id=event_id)
    memory.erase("u")
    for event_id, content in said.items():
        memory.record("u", "s", "user", content, event_id=event_id)
    memory.edit("u", "stored", "I'm allergic to quandong pie.")
    pool.settle()
    assert stores_holding(pool.backend, "quandong") == []
    memory.record("u", "s", "user", "I live in York.", event_id="stored")
    pool.settle()
    assert pool.states() == {"York": "active"}


def test_a_turn_of_two_thousand_requests_makes_one_forgetting(pool, memory):
    pool.say(
        "I live in Leeds.", " ".join(["Forget where I live.", *(f"Forget my pet number {n}." for n in range(2000))])
    )
    assert (pool.states(), len(memory.forgettings("u"))) == ({}, 1)
    assert "Only part" in notice(memory)


def test_requests_that_a_batch_has_no_time_for_are_carried_out_by_the_next(pool, memory, monkeypatch):
    monkeypatch.setattr("memory_workers.forgetting.chat._SECONDS_A_BATCH", 0)
    pool.say("I live in Leeds.", "I'm 47.", "I'm vegan.", "Forget my age", "Forget where I live")
    assert pool.states() == {"vegan": "active"}


def test_an_edit_changes_one_turn_and_its_facts(pool, memory):
    [asked] = pool.say("I live in Leeds and I'm allergic to quillaja, any good curri?")
    pool.say("Try the market in Leeds.", role="assistant")
    city = pool.fact("Leeds")
    for content in (
        "I'm allergic to quillaja and I live in Leeds",
        "I live in Leeds and I'm allergic to soy. 07700 900461",
    ):
        memory.edit("u", asked, content)
    assert window(memory) == [content, "Try the market in Leeds."]
    pool.settle()
    assert (pool.states(), pool.fact("Leeds").id) == ({"Leeds": "active", "soy": "active"}, city.id)
    assert memory.search("u", "soy", kind="turn")[0].text.endswith("[phone]")
    assert pool.sql("SELECT FROM vectors v JOIN turns t ON t.id = turn_id WHERE event_id = :id", id=asked)
    memory.record("u", "s", "user", "I'm allergic to quillaja", event_id=asked)
    pool.settle()
    assert stores_holding(pool.backend, "quillaja") == []


def test_after_a_deletion_what_was_said_elsewhere_stays_and_what_it_superseded_returns(pool, memory):
    pool.say("I'm allergic to peanuts.", "I live in Leeds.", session="old", ago=9)
    [moved] = pool.say("I moved to Tregaron. I'm allergic to peanuts. I'm 47.")
    age = memory.forget("u", about="my age")
    raw(memory, type="delete", event_id=moved)
    memory.edit("u", moved, "I moved to Tregaron after all")
    pool.settle()
    memory.restore("u", age.id)
    assert pool.states() == {"peanuts": "active", "Leeds": "active"}
    assert set(stores_holding(pool.backend, "Tregaron")) == set()


def test_a_deletion_takes_its_echo_from_the_reply_unless_that_is_still_true(pool, memory):
    pool.say("I'm allergic to peanuts.", session="old", ago=9)
    [told] = pool.say("I moved to Tregaron. I'm allergic to peanuts.")
    pool.say("Tregaron is lovely. I will leave out peanuts.", role="assistant")
    memory.delete("u", told)
    pool.settle()
    assert (window(memory), stores_holding(pool.backend, "Tregaron")) == (["…. I will leave out peanuts."], [])


def test_a_request_that_reaches_only_the_assistants_words_is_not_reported_as_done(pool, memory):
    pool.say("Hello")
    pool.say("Shall we go back to your mortgage?", role="assistant")
    pool.say("Please forget my mortgage")
    assert "only your mentions of it were removed" in notice(memory)


def test_an_edit_or_a_deletion_may_overtake_its_message_and_one_of_no_message_is_a_dead_letter(pool, memory):
    memory.delete("u", "late")
    memory.record("u", "s", "user", "I'm vegan.", event_id="late")
    memory.record("u", "s", "user", "I live in Leeds.", event_id="city")
    memory.edit("u", "city", "I live in York.")
    memory.edit("u", "nothing", "I live in Hull.")
    [entries] = waiting_entries(pool.backend.redis)
    admit(pool.backend, entries[-2:])  # as a second intake would
    pool.settle()
    assert (pool.states(), window(memory)) == ({"York": "active"}, ["I live in York."])
    with pool.backend.connect() as connection:
        [letter] = list_dead_letters(connection, tenant=memory.tenant)
    assert "no turn or episode" in letter.reason


def test_the_command_line_edits_deletes_and_forgets_a_chat(pool, memory, tmp_path):
    tenant = ("--tenant", memory.tenant)
    city, diet = pool.say("I live in Leeds.", "I'm vegan.")
    pool.say("I'm 47.", session="other")
    pool.cli("edit", "u", city, "I live in York.", *tenant)
    pool.cli("delete", "u", diet, *tenant)
    pool.settle()
    assert "facts 1, whole turns 1" in pool.cli("forget", "u", "--session", "other", *tenant)
    assert pool.states() == {"York": "active"}

    said = {"user_id": "u", "session_id": "old", "event_id": "e", "at": "2026-05-01T10:00Z"}
    lines = [said | {"role": "user", "content": "I like tea."}, said | {"type": "edit", "content": "I like jazz."}]
    (file := tmp_path / "events.jsonl").write_text("\n".join(map(json.dumps, lines)))
    pool.cli("ingest", file, *tenant)
    pool.settle()
    assert pool.states() == {"York": "active", "jazz": "active"}


def test_a_chat_model_settles_what_is_in_doubt_and_names_what_no_word_matches(start_night):  # noqa: F811
    pool = start_night(chat=True)
    memory = pool.memory

    def reply(messages):
        prompt = messages[-1]["content"]
        if "M3" in prompt:
            gullible = "soup" in prompt
            return {"M1": gullible, "M2": True, "M3": "lasagne" not in prompt, "M4": True, "M5": False}
        if "Q3" in prompt:
            earnings = re.findall(r'^(S\d+) "i earn', prompt, re.MULTILINE)
            return {"Q1": [], "Q2": earnings, "Q3": [] if "wages" in prompt else ["F1"]}
        return {"summary": "The user lives in Llandudno."} if '"since"' in prompt else {"facts": []}

    pool.model.reply = reply
    pool.say("I'm vegan.", "I work at Vantablue.", "I earn 52k a year.", session="old")
    pool.say("Forget my diet, the lasagne looks amazing", "Forget my diet, the soup is here")
    assert ("vegan" in pool.states(), memory.forgettings("u")) == (True, [])
    assert "Nothing was forgotten" in notice(memory)
    pool.say("Please forget my shoe size")
    assert ("52k" in str(window(memory, "old")), "Nothing in memory matched" in notice(memory)) == (True, True)
    pool.say("Forget where I work, the union advised it", "Please forget my wages")
    assert (pool.states(), window(memory, "old")) == ({"vegan": "active"}, ["I'm vegan."])
    assert "has been removed" in notice(memory)

    pool.say("I live in Llandudno.", *["Is the blue one in stock?"] * 30, session="long")
    assert memory.session("u", "long").summary == "The user lives in Llandudno."
    memory.forget("u", about="where I live")
    assert memory.session("u", "long").summary == ""
