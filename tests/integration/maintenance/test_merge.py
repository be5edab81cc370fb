import re

from tests.support.nights import LONG_REPLY
from tests.support.residue import stores_holding


def test_spellings_of_one_value_become_one_fact_with_every_source(night):
    sources = night.say("I like hip hop.", "I like hiphop.")
    night.say("My order number is AB124417.", "My order number is AB124418.", "I like Java 1 7.", "I like Java 17.")
    kept, others = night.fact("hip hop"), len(night.states()) - 2
    night.sql("UPDATE facts SET uses = 2")
    assert night.run("merge") == {"users_visited": 1, "duplicates_joined": 1}
    assert (night.fact("hip hop").id, night.fact("hip hop").sources) == (kept.id, sources)
    assert len(night.states()) == others + 1
    assert night.sql("SELECT uses FROM facts WHERE value = 'hip hop'") == [(4,)]
    assert "missing_sources" not in night.run("audit")


def test_a_pending_fact_said_twice_in_other_spellings_is_promoted(night):
    night.say("I probably like hip hop.", "I probably like hiphop.")
    assert set(night.states().values()) == {"pending"}
    assert night.run("merge")["pending_promoted"] == 1
    assert night.states() == {"hip hop": "active"}


def test_the_merge_visits_only_the_users_who_changed(night):
    for user in "abc":
        night.say("I like jazz.", user=user, ago=400)
    assert [night.run("merge") for _ in range(2)] == [{"users_visited": 3}, {}]
    night.say("I like opera.", user="b")
    assert night.run("expire") == {"facts_expired": 3}
    assert night.run("merge") == {"users_visited": 1}


def thumb(night, rating="down", user="u", reply=LONG_REPLY, **about):
    reply_id = night.memory.record(user, "s", "assistant", reply)
    night.memory.feedback(user, rating, reply_id=reply_id, **about)
    night.settle()


def test_a_run_of_thumbs_down_on_long_replies_gives_a_preference_that_a_stated_one_overrides(night):
    night.say("这个套餐怎么样")
    for _ in range(2):
        thumb(night)
    assert "preferences_inferred" not in night.run("merge")
    thumb(night, reason="too_long")
    assert night.run("merge")["preferences_inferred"] == 1
    assert [(fact.text, len(fact.sources)) for fact in night.memory.facts("u")] == [("用户希望回答简短", 3)]
    assert "preferences_inferred" not in night.run("merge", everyone=True)

    night.say("I prefer detailed answers.")
    for _ in range(3):
        thumb(night)
    night.run("merge")
    assert night.states() == {"简短": "superseded", "detailed": "active"}


def test_a_thumb_up_or_another_reason_breaks_a_run_and_one_reply_counts_once(night):
    for rating, reason in [("down", None), ("down", None), ("up", None), ("down", None), ("down", "wrong_memory")]:
        thumb(night, rating, reason=reason)
    for _ in range(3):
        night.memory.feedback("v", "down", reason="too_long", reply_id="the-same")
    night.settle()
    night.run("merge")
    assert night.states() == night.states("v") == {}


def test_a_request_repeated_across_chats_gives_a_preference_that_stays_rejected(night):
    for session, request in enumerate(["Too long.", "Can you make it shorter?", "tl;dr please"]):
        for user, said in (("u", request), ("tailor", "The sleeves are too long.")):
            night.memory.record(user, f"s{session}", "assistant", LONG_REPLY)
            night.memory.record(user, f"s{session}", "user", said)
    night.settle()
    night.run("merge")
    assert (night.states(), night.states("tailor")) == ({"short": "active"}, {})
    night.memory.reject("u", night.fact("short").id)
    night.run("merge", everyone=True)
    assert night.memory.facts("u") == []


def second_reading(night, reply):
    """`reply` is given a function that finds the handle of the line with some words."""

    def answer(messages):
        if "second reading" not in messages[0]["content"]:
            return {"facts": []}
        return reply(lambda words: re.search(rf"^([FT]\d+) .*{words}", messages[1]["content"], re.MULTILINE)[1])

    night.model.reply = answer


def test_the_model_reads_one_users_day_and_its_output_passes_the_gate(start_night):
    night = start_night(chat=True)
    night.say("I live in Leeds.", "Our team builds everything on Zorblat.", session="morning")
    night.say("If I were rich I would keep a yacht.", session="evening")
    night.say("I keep bees.", "Quandong is in season, I hear.", user="other", ago=10)
    proposals = [
        {"quote": "Our team builds everything on Zorblat", "text": "User's team builds everything on Zorblat"},
        {"quote": "I would keep a yacht", "text": "User keeps a yacht"},
        {"quote": "I own a castle", "text": "User owns a castle"},
        {"quote": "I live in Leeds", "text": "User lives in Leeds"},
    ]
    second_reading(night, lambda _: {"facts": [proposal | {"slot": "other"} for proposal in proposals]})
    assert night.run("merge", dry_run=True)["users_for_the_model"] == 1
    assert not night.model.saw("second reading")
    assert night.run("merge") == {"users_visited": 2, "days_read": 1, "facts_added": 1, "proposals_refused": 2}
    assert [fact.text for fact in night.memory.facts("u")] == ["User lives in Leeds", proposals[0]["text"]]
    assert all(word in night.model.prompts[-1] for word in ("Zorblat", "yacht"))
    assert "days_read" not in night.run("merge")
    assert "facts_added" not in night.run("merge", everyone=True)


def test_the_model_cannot_join_what_differs_by_a_digit_or_in_stance(start_night):
    night = start_night(chat=True)
    night.say("My order number is AB124417.", "My order number is AB124418.", "I like olives.", "I hate black olives.")
    night.say("I like cats.", "I like dogs.", "I like baking bread.", "I like bread baking.")
    pairs = [
        ("AB124417", "AB124418"),
        ("likes olives", "black olives"),
        ("cats", "dogs"),
        ("baking bread", "bread baking"),
    ]
    second_reading(night, lambda handle: {"facts": [], "same": [list(map(handle, pair)) for pair in pairs]})
    before = set(night.states())
    assert night.run("merge")["duplicates_joined"] == 1
    assert before - set(night.states()) == {"bread baking"}


def test_an_exception_to_a_preference_quotes_both_and_both_stay(start_night):
    night = start_night(chat=True)
    night.say("I hate spicy food.", ago=30)
    night.say("I order spicy food for my team lunches because my colleagues love it.", "What time do you close?")
    said = "order spicy food for my team lunches because my colleagues love it"
    entry = {
        "quote": f"I {said}",
        "slot": "other",
        "text": "User orders spicy food for team lunches because colleagues love it",
    }
    second_reading(night, lambda handle: {"facts": [entry | {"fact": handle("dislikes spicy")}]})
    night.run("merge")
    rule, exception = night.memory.facts("u")
    quotes = sorted(evidence.quote for evidence in night.memory.explain(exception.id).evidence)
    assert (rule.slot, quotes) == ("dislikes", ["I hate spicy food", f"I {said}"])


def test_what_is_forgotten_during_the_call_does_not_come_back(start_night):
    night = start_night(chat=True)
    source, _ = night.say("Our team builds everything on Zorblat.", "I live in Leeds.")

    def forgetting_meanwhile(_):
        night.memory.forget("u", event_id=source)
        return {"facts": [{"quote": "Our team builds everything on Zorblat", "text": "User's team builds on Zorblat"}]}

    second_reading(night, forgetting_meanwhile)
    assert night.run("merge")["users_passed_over"] == 1
    assert set(stores_holding(night.backend, "Zorblat")) <= {"snapshots", "forgettings"}


def test_an_instruction_for_one_chat_becomes_a_preference_in_the_third(night):
    for session in "abc":
        night.run("merge")
        assert night.memory.facts("u") == []
        night.say("For now, answer in English.", session=session)
    night.run("merge")
    assert [fact.text for fact in night.memory.facts("u")] == ["User wants replies in English"]
