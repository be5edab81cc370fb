"""Real workers against a scripted endpoint."""

import re
import uuid

import pytest
from sqlalchemy import text

from memory_workers.inbox import dead_letters
from memory_workers.inbox.jobs import NewJob, announce, owe
from memory_workers.inbox.pauses import read_pause
from tests.support.fake_model import FakeModel, Raw
from tests.support.system import running_system

BEES = {"quote": "We keep bees", "slot": "other", "value": "bees", "text": "User keeps bees", "kind": "identity"}
NOTHING = {"facts": []}


@pytest.fixture(scope="module")
def served(stores):
    with FakeModel() as model, FakeModel() as embeddings:
        settings = {"llm_linger_seconds": 30, "llm_calls_in_flight": 2, "max_attempts": 3}
        with running_system(stores, **model.settings, **embeddings.embedding_settings, **settings) as system:
            yield model, system


@pytest.fixture
def model(served):
    model = served[0]
    model.mode, model.delay, model.reply = "ok", 0, lambda _: NOTHING
    model.calls.clear()
    return model


@pytest.fixture
def memory(served, model):
    return served[1].memory.for_tenant(uuid.uuid4().hex)


def say(memory, *contents, user="u"):
    return memory.publish({"user_id": user, "session_id": "s", "role": "user", "content": c} for c in contents)


def on(cue, *entries):
    return lambda messages: {"facts": list(entries) if cue in messages[1]["content"] else []}


def handle_of(cue, messages):
    return re.search(rf"^(F\d+) .*{cue}", messages[1]["content"], re.MULTILINE)[1]


def texts(memory, **options):
    return sorted(fact.text for fact in memory.facts("u", **options))


def rows(memory, query):
    with memory.backend.connect() as connection:
        return connection.execute(text(query), {"tenant": memory.tenant}).all()


def test_a_batch_is_one_call_whose_facts_refusals_and_tokens_are_stored(model, memory):
    model.reply = on("bees", BEES, {"quote": "Rome is home", "slot": "city", "value": "Rome"})
    ids = say(memory, "I live in Leeds", "ok thanks", "We keep bees", "If I lived in Rome I would too")
    assert memory.wait(30)
    assert texts(memory) == ["User keeps bees", "User lives in Leeds"]
    assert ("model", "quote_not_found") in [(no.extractor, no.reason) for no in memory.why(ids[0])[0].refused]
    [prompt] = model.prompts
    used = (
        "SELECT purpose, turns, prompt_tokens FROM model_calls JOIN owners o ON o.id = owner_id WHERE tenant = :tenant"
    )
    assert rows(memory, used) == [("extraction", 3, len(prompt) // 4)]


def test_a_sloppy_correction_replaces_the_fact_and_keeps_its_subject(model, memory):
    tuesday, thursday = (f"User has a cello lesson every {day}" for day in ("Tuesday", "Thursday"))
    model.reply = on("cello", {"quote": "got a cello lesson evry tuesday", "slot": "other", "text": tuesday})
    say(memory, "got a cello lesson evry tuesday")
    assert memory.wait(30)
    change = {"op": "replace", "quote": "wait no its thursdays", "slot": "other", "text": thursday}
    model.reply = lambda messages: {"facts": [change | {"fact": handle_of("cello", messages)}]}
    say(memory, "wait no its thursdays")
    assert memory.wait(30)
    assert (texts(memory), texts(memory, state="superseded")) == ([thursday], [tuesday])


def test_a_chat_is_read_early_only_when_it_is_left_ended_long_or_asks_to_forget(model, memory, eventually):
    def read():
        return sorted(user for user in users for call in model.calls if f"hive {user}" in str(call))

    users = ["asking", "ended", "left", "long", "staying"]
    for user in users:
        say(memory, f"We keep bees in hive {user}", user=user)
    for _ in range(18):
        memory.publish({"user_id": user, "session_id": "s", "role": "assistant", "content": "Hm"} for user in users[3:])
    eventually(lambda: len(rows(memory, "SELECT FROM inbox WHERE stage = 'model'")) == 5, 30, "the rules read nothing")
    memory.context("staying", "bees?", session_id="s")
    memory.context("staying", "bees?")
    memory.context("left", "bees?", session_id="another")
    memory.record("long", "s", "assistant", "Hm")
    memory.end_session("ended", "s")
    say(memory, "Please forget my birthday", "We also keep hens", user="asking")
    eventually(lambda: set(read()) == set(users[:4]), 20, "some chat was not read")
    assert rows(memory, "SELECT FROM leases WHERE stage = 'model' AND attempts = 0 AND due_at > now()") == [()]
    assert memory.wait(20)
    assert read().count("staying") == read().count("long") == 1


def test_users_who_are_read_at_the_same_time_each_get_a_prompt_of_their_own_words_and_facts(model, memory):
    users = [f"user{letter}x" for letter in "abcdefghijklmnopqrstuvwx"]
    model.reply = lambda messages: {"facts": [BEES | {"text": f"User keeps bees {user}"} for user in named(messages)]}

    def named(messages):
        return {user for user in users if user in messages[1]["content"]}

    for words in ("We keep bees {}", "The bees swarmed, {}"):
        model.calls.clear()
        for user in users:
            say(memory, words.format(user), user=user)
        assert memory.wait(60)
    assert sorted(list(named(call.body["messages"])) for call in model.calls) == [[user] for user in users]
    assert all("Known facts" in prompt and "We keep bees" in prompt for prompt in model.prompts)
    calls = (
        "SELECT user_id, count(*) FROM model_calls JOIN owners o ON o.id = owner_id WHERE tenant = :tenant GROUP BY 1"
    )
    assert dict(rows(memory, calls)) == dict.fromkeys(users, 2)


def test_the_model_retracts_an_older_fact_and_cancels_a_misreading_without_history(model, memory):
    model.reply = on("bees", BEES)
    say(memory, "We keep bees")
    assert memory.wait(30)

    def reply(messages):
        ended = {"op": "retract", "fact": handle_of("bees", messages), "quote": "We gave away the bees"}
        return {"facts": [ended, {"op": "misread", "fact": handle_of("Troy", messages), "quote": "I live in Troy"}]}

    model.reply = reply
    say(memory, "We gave away the bees", "I live in Troy")
    assert memory.wait(30)
    assert [(fact.text, fact.state) for fact in memory.facts("u", history=True)] == [("User keeps bees", "superseded")]


def test_a_free_sentence_supersedes_a_fact_of_another_slot_and_subject_and_is_listed_by_its_person(model, memory):
    son = {"quote": "My son Graeme", "slot": "other", "text": "User's son Graeme treats cows", "subject": "my son"}
    model.reply = on("cows", son)
    say(memory, "My son Graeme treats cows. I love sailing")
    assert memory.wait(30)
    text = "Graeme now has User's boat, and User has given up sailing"
    change = {"quote": "Graeme now has my boat", "op": "replace", "slot": "other", "text": text, "subject": "Graeme"}
    model.reply = lambda messages: {"facts": [change | {"fact": handle_of("sailing", messages)}]}
    say(memory, "Graeme now has my boat, I've given it up")
    assert memory.wait(30)
    [old], [vet, new] = memory.facts("u", state="superseded"), memory.facts("u", subject="Son")
    assert (old.value, old.superseded_by, new.text) == ("sailing", new.id, text)
    assert memory.facts("u", subject="graeme") == [vet, new]
    assert memory.facts("u", subject="user") == []


def test_beyond_the_cap_a_prompt_shows_the_facts_nearest_to_the_turn(model, memory):
    def filler(number):
        return {"quote": f"shelf {number} holds", "slot": "other", "text": f"Shelf {number} holds {'jam ' * 40}"}

    model.reply = on("bees", BEES, *map(filler, range(30)))
    say(memory, "We keep bees. " + ". ".join(f"shelf {number} holds jam" for number in range(30)))
    assert memory.wait(30)
    say(memory, "I think that I could keep more of those")
    assert memory.wait(30)
    assert "User keeps bees" in model.prompts[-1]
    assert 15 < model.prompts[-1].count("Shelf") < 30


def test_a_turn_that_is_read_again_in_other_words_gives_the_same_fact_so_a_rejection_holds(model, memory):
    model.reply = lambda messages: NOTHING if "User keeps bees" in messages[1]["content"] else {"facts": [BEES]}
    say(memory, "We keep bees")
    assert memory.wait(30)
    [before] = memory.facts("u")
    [(owner_id, turn_id)] = rows(
        memory, "SELECT o.id, t.id FROM turns t JOIN owners o ON o.id = owner_id WHERE tenant = :tenant"
    )
    model.reply = lambda _: {"facts": [BEES | {"text": "User's family keeps bees"}]}
    memory.reject("u", before.id)
    work = [NewJob(owner_id=owner_id, stage="model", turn_id=turn_id)]
    with memory.backend.transaction() as connection:
        owe(connection, work)
    announce(memory.backend, work)
    assert memory.wait(30)
    assert len(model.prompts) == 2
    assert "User keeps bees" not in model.prompts[1]
    assert [(fact.id, fact.state) for fact in memory.facts("u", history=True)] == [(before.id, "superseded")]


def test_an_outage_delays_only_the_models_facts_and_uses_no_attempts(model, memory, eventually):
    failure = Raw(429, {"error": {"code": "insufficient_quota"}})
    model.reply = lambda _: failure
    say(memory, "I live in Leeds. We keep bees")
    memory.end_session("u", "s")
    eventually(lambda: read_pause(memory.backend.redis, "model"), 30, "the stage never paused")
    assert texts(memory) == ["User lives in Leeds"]
    assert not memory.wait(0.2)
    eventually(
        lambda: rows(memory, "SELECT FROM leases WHERE stage = 'model' AND attempts = 0 AND fence IS NULL"),
        10,
        "an attempt was used",
    )
    model.reply = on("bees", BEES)
    assert memory.wait(30)
    assert texts(memory) == ["User keeps bees", "User lives in Leeds"]


@pytest.mark.parametrize(
    "bad",
    ["Sure, noted.", Raw(200, {"choices": [{"finish_reason": "length", "message": {"content": '{"facts": []}'}}]})],
    ids=["prose", "cut"],
)
def test_an_unreadable_reply_is_asked_for_again(model, memory, bad):
    model.reply = lambda _: bad if len(model.prompts) == 1 else {"facts": [BEES]}
    say(memory, "We keep bees")
    assert memory.wait(30)
    assert texts(memory) == ["User keeps bees"]


def test_a_poison_turn_is_split_off_buried_alone_and_can_be_replayed(model, memory):
    refusal = Raw(502, {})
    model.reply = lambda messages: refusal if "zorblat" in messages[1]["content"] else on("bees", BEES)(messages)
    ids = say(memory, "Our zorblat is blue", "We keep bees")
    assert memory.wait(60)
    assert texts(memory) == ["User keeps bees"]
    with memory.backend.connect() as connection:
        [letter] = dead_letters.list_dead_letters(connection, tenant=memory.tenant)
    assert (letter.stage, letter.event_id) == ("model", ids[0])
    assert "zorblat" not in letter.reason

    model.reply = on("zorblat", {"quote": "Our zorblat is blue", "slot": "other", "text": "User's zorblat is blue"})
    assert dead_letters.replay(memory.backend, tenant=memory.tenant) == 1
    assert memory.wait(30)
    assert texts(memory) == ["User keeps bees", "User's zorblat is blue"]


def test_no_prompt_holds_two_users_or_a_masked_value_and_the_cap_holds(model, memory):
    model.answer_only_after_overlap(2)
    model.delay = 0.1
    tenants = [memory, memory.for_tenant(uuid.uuid4().hex)]
    for sentence in ("I like Quux{0}. My phone number is 07700 900482.", "I really like Quux{0} and Quux{0} likes me"):
        for number in range(6):
            say(tenants[number % 2], sentence.format(number), user=f"u{number // 2}")
        assert memory.wait(30)
    assert [len(set(re.findall(r"Quux\d", prompt))) for prompt in model.prompts] == [1] * 12
    assert not model.saw("900482")
    assert model.most_in_flight == 2


def test_a_change_that_the_model_notes_without_ending_the_old_fact_is_shown_with_it(model, memory):
    notes = {
        "we fly to Oslo for a wedding": ("User flies to Oslo for a wedding", 0.8),
        "the Oslo trip is cancelled, we got a refund": ("User's Oslo trip is cancelled, with a refund", 0.3),
    }
    for chat, (said, (note, importance)) in enumerate(notes.items()):
        model.reply = on(said, {"quote": said, "slot": "other", "text": note, "importance": importance})
        memory.record("u", str(chat), "user", said)
        assert memory.wait(30)
    assert len(texts(memory)) == 2
    blocks = [memory.context("u", "what to wear to the wedding?", budget=budget).text for budget in range(30, 120, 6)]
    assert {"cancelled" in block for block in blocks if "flies" in block} == {True}
