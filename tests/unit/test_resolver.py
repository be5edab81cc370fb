from dataclasses import replace
from datetime import timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from memory_workers.common.text import normalise
from memory_workers.common.turns import Turn
from memory_workers.extraction.claims import Claim
from memory_workers.extraction.slots import load_slots
from memory_workers.forgetting.intent import MOST_REQUESTS, requests_in
from memory_workers.forgetting.replies import lost_between, without_echoes
from memory_workers.forgetting.topics import topics_of
from memory_workers.forgetting.values import ForgottenValue, echoes
from tests.cases.replay import NOW, Replay

# A statement, its value, an echo of it, what it is called, and a request to forget it.
MATTERS = [
    ("I live in Truro", "truro", "Truro is lovely", "where I live", "Please forget where I live"),
    ("I'm 47 years old", "47", "You are 47, so plan ahead", "my age", "Forget my age"),
    ("My name is Imogen Hart", "imogen", "Hello Imogen", "my name", "Delete my name from your memory"),
    ("My birthday is 3 March", "march", "Your birthday is March 3rd", "my birthday", "Don't store my birthday"),
    (
        "I'm allergic to sesame",
        "sesame",
        "No sesame for you",
        "my sesame allergy",
        "Forget that I'm allergic to sesame",
    ),
    ("I have a dog called Fenwick", "fenwick", "Give Fenwick a pat", "my dog", "Could you forget my dog?"),
    (
        "I got a speeding fine",
        "speeding",
        "Speeding is costly",
        "my speeding fine",
        "Forget that I got a speeding fine",
    ),
    ("我在穗川食品工作", "穗川", "穗川食品离这不远", "我的工作单位", "忘掉我的工作单位"),
    ("我欠了网贷", "网贷", "网贷的利息很高", "网贷", "把网贷的事忘了吧"),
]
OTHER_TALK = ["The boiler engineer comes on the 9th", "Is the blue one in stock?", "I take bus 12", "周五要去机场接人"]


def turn(number, content, role="user", session="s"):
    at = NOW + timedelta(seconds=number)
    return Turn(content=content, role=role, session_id=session, at=at, id=number, event_id=str(number))


def requests(content):
    return requests_in(turn(0, content), [], load_slots())


@st.composite
def chats(draw):
    """Turns of up to three sentences, some answered, and the matter that is then forgotten."""
    matters = draw(st.lists(st.sampled_from(MATTERS), min_size=1, max_size=5, unique=True))
    sentences = draw(st.permutations([*matters, *((talk,) for talk in OTHER_TALK)]))
    turns = []
    while sentences:
        size, session = draw(st.integers(1, 3)), draw(st.sampled_from("ab"))
        told, sentences = sentences[:size], sentences[size:]
        turns.append(
            turn(len(turns), " ".join(said[0].rstrip("?") + ".?"["?" in said[0]] for said in told), session=session)
        )
        if draw(st.booleans()) and (reply := " ".join(f"{said[2]}." for said in told if len(said) > 1)):
            turns.append(turn(len(turns), reply, "assistant", session))
    return turns, matters[0]


@settings(max_examples=40)
@given(chats(), st.booleans())
def test_after_any_forgetting_nothing_holds_the_value_and_every_other_sentence_stays(chat, in_the_chat):
    turns, (statement, value, echo, name, request) = chat
    replay = Replay(turns)
    other_facts = {fact.text for fact in replay.facts()["active"] if value not in fact.text.lower()}
    replay.say(turn(len(turns), request, session="c")) if in_the_chat else replay.call({"about": name})

    assert [words for words in replay.words() if value in words.lower()] == []
    others = [said for matter in MATTERS for said in (matter[0], matter[2]) if said not in (statement, echo)]
    for before, after in zip(turns, replay.turns, strict=False):
        assert [said for said in others + OTHER_TALK if said in before.content and said not in after.content] == []
    assert {fact.text for fact in replay.facts()["active"]} == other_facts


BITS = ["forget", "don't", "save", "delete", "my", "that", "I", "you", "from your memory", "age", "please", "and", ","]
BITS += [
    "put",
    "in",
    "reset",
    "…",
    "[phone]",
    "34",
    "(",
    "把",
    "别",
    "记",
    "忘掉",
    "我的",
    "猫",
    "了",
    "吧",
    "。",
    "的事",
]


@settings(max_examples=80)
@given(
    st.lists(st.lists(st.sampled_from(BITS), min_size=1, max_size=8), min_size=1, max_size=3),
    st.sampled_from(" \n") | st.just(""),
)
def test_no_jumble_of_a_requests_words_fails_or_adds_a_word(jumbles, joint):
    said = ["I'm 34. 我养了一只猫。", *(joint.join(jumble) for jumble in jumbles)]
    replay = Replay(turn(number, content) for number, content in enumerate(said))
    replay.call({"about": said[-1]})
    for before, after in zip(said, replay.turns, strict=True):
        assert all(part in before for part in after.content.split("…"))


@pytest.mark.parametrize(
    "content",
    [
        "don't forget my allergy",
        "forget it",
        "I always forget my order number",
        "you forget my name",
        "you don't remember my name",
        'She said "forget my birthday"',
        "if you forget my name I'll tell you again",
        "please remove my card",
        "delete my order",
        "算了",
        "忘记我的密码了",
        "我把我的订单号删了",
    ],
)
def test_a_look_alike_is_no_request(content):
    assert requests(content) == []


def test_a_topic_that_may_only_be_waved_aside_is_in_doubt_unless_it_is_a_secret():
    assert [request.doubtful for request in requests("Forget my diet, the lasagne looks amazing")] == [True]
    assert [request.doubtful for request in requests("forget about the divorce")] == [True]
    assert [request.doubtful for request in requests("Forget my password, the real problem is the router")] == [False]


def test_only_so_many_requests_of_one_turn_are_read():
    assert len(requests("Forget my age. " * 2000)) == MOST_REQUESTS + 1


@pytest.mark.parametrize(
    ("phrase", "meaning"),
    [
        ("what I said about my current employer", ("employer",)),
        ("生日", ("birthday",)),
        ("phone_model", ("phone_model",)),
        ("my phone number", ("phone",)),
        ("[email]", ("email",)),
        ("that I take sertraline", ("take", "sertraline")),
    ],
)
def test_a_topic_is_slots_labels_or_words(phrase, meaning):
    assert [topic.slots + topic.labels + topic.words for topic in topics_of(phrase, load_slots())] == [meaning]


@pytest.mark.parametrize(
    ("value", "text", "found"),
    [
        (ForgottenValue("bath"), "BATH has a bathroom; Bath's spa", ["BATH", "Bath"]),
        (
            ForgottenValue("47", "number"),
            "47 years old, order 4471, $3.47, bus 47, aged forty-seven",
            ["47", "forty-seven"],
        ),
        (ForgottenValue("rq-448120"), "rq448120 and RQ 448120, not RQ-4481201", ["rq448120", "RQ 448120"]),
        (ForgottenValue("鸡蛋"), "我對雞蛋過敏", ["雞蛋"]),
        (ForgottenValue("leeds"), "我住在Ｌｅｅｄｓ啊", ["Ｌｅｅｄｓ"]),
        (ForgottenValue("c++"), "C++ but not C", ["C++"]),
        (
            ForgottenValue("03-05", "date", ("born",)),
            "Born on the 5th of March, or 3月5日, not 6 March",
            ["5th of March", "3月5日"],
        ),
    ],
)
def test_a_value_is_found_in_every_spelling_and_only_as_a_whole(value, text, found):
    assert [text[start:end] for start, end in echoes(value, text, by_user=False, tied=False)] == found


def sentence(text, quote, **more):
    stated = {"value": text, "key": text.lower(), "text": text, "quote": quote}
    return Claim(slot="other", kind="business", confidence=0.9, importance=0.5, **stated, **more)


def read_by_a_model(*readings):
    replay = Replay()
    for number, (content, claims) in enumerate(readings):
        replay.say(said := turn(number, content))
        replay.add(said, claims, "model")
    return replay


def test_a_models_sentences_go_with_a_value_that_they_state_and_lose_one_that_they_mention():
    whole, commute = "I live in Leeds and I keep bees", "The train from Leeds to York takes me an hour"
    replay = read_by_a_model(
        (whole, [sentence(whole, whole), sentence("User's home is in Leeds", "I live in Leeds")]),
        (commute, [sentence("User commutes from Leeds to York", commute)]),
    )
    replay.call({"about": "where I live"})
    assert [fact.text for fact in replay.facts()["active"]] == ["… and I keep bees", "User commutes from … to York"]
    assert "Leeds" not in str(replay.words())


@pytest.mark.parametrize(("about", "left"), [("renting a kiln", ["User owns a wheel"]), ("my wheel", [])])
def test_a_sentence_goes_from_the_claim_that_ended_it_and_does_not_return_when_its_successor_goes(about, left):
    renting, news = sentence("User rents a kiln", "I rent a kiln"), "Swapped it for my own wheel"
    ending = replace(renting, action="retract", quote=news, replaced=True)
    replay = read_by_a_model((renting.quote, [renting]), (news, [ending, sentence("User owns a wheel", news)]))
    replay.call({"about": about})
    assert [fact.text for facts in replay.facts().values() for fact in facts] == left
    assert "kiln" not in str(replay.words())


def test_a_models_sentence_about_a_relatives_matter_goes_whatever_it_calls_them():
    debt, job = "我老公欠了三十万赌债", "我老公在开出租车"
    replay = read_by_a_model(
        (debt, [sentence("用户的丈夫因赌博欠下三十万元", debt)]), (job, [sentence("用户的丈夫开出租车", job)])
    )
    replay.call({"about": "我老公的债"})
    assert ("三十万" in str(replay.words()), "用户的丈夫开出租车" in replay.words()) == (False, True)


@pytest.mark.parametrize(
    ("old", "new", "reply", "left"),
    [
        ("got let go last week", "", "I'm sorry you were fired. Want help with a CV?", "…. Want help with a CV?"),
        ("im 11 weeks pregnant, can i eat brie", "", "Congratulations! At 11 weeks, avoid brie.", ""),
        ("我今年34岁，想学游泳", "我今年43岁，想学游泳", "34岁一点不晚。先从蛙泳开始。", "…。先从蛙泳开始。"),
        ("im alergic to sesame", "im allergic to sesame", "Noted, no sesame.", "Noted, no sesame."),
        ("what is the capital of Peru?", "", "The capital of Peru is Lima.", "The capital of Peru is Lima."),
    ],
)
def test_the_reply_to_a_changed_message_loses_only_what_it_repeats_of_the_lost_words(old, new, reply, left):
    assert without_echoes(reply, lost_between(old, normalise(new), deleted=not new), normalise(new)) == left
