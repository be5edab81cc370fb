from datetime import timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memory_workers.recall.filters import Filters
from tests.support.memories import NOW, fact, log_of, ranked, said


def texts(hits):
    return [hit.text for hit in hits]


@pytest.fixture
def moved():
    turns = [
        said("I live in Leeds", days_ago=9, session="a"),
        said("Lovely, Leeds is a good place to live.", days_ago=9, session="a", role="assistant"),
        said("Since you live in Leeds, try the market.", days_ago=7, role="assistant"),
        said("The dentist in Leeds pulled my molar", days_ago=6),
        said("I live in York", days_ago=2),
    ]
    york = fact("User lives in York", turns[-1])
    return turns, [fact("User lives in Leeds", turns[0], successor=york), york]


@pytest.mark.parametrize("query", ["where do I live?", "Do I still live in Leeds?", "where did I say I live earlier?"])
def test_an_old_value_and_its_echoes_give_way_to_the_current_fact(moved, query):
    assert texts(ranked(query, *moved, slots=["city"])) == ["User lives in York"]


def test_a_question_about_the_past_gets_the_old_value_marked(moved):
    hits = ranked("where did I live before?", *moved, slots=["city"])
    assert "User lives in Leeds" in texts(hits)
    assert all(hit.outdated == ("Leeds" in hit.text) for hit in hits)


def test_a_turn_that_only_mentions_an_old_value_is_still_found_for_its_own_matter(moved):
    [hit] = ranked("which dentist?", *moved)
    assert "molar" in hit.text
    assert hit.outdated


def test_a_value_that_is_true_again_is_not_outdated():
    turns = [said(f"I live in {city}", days_ago=9 - n) for n, city in enumerate(["Leeds", "York", "Leeds"])]
    back = fact("User lives in Leeds", turns[2])
    york = fact("User lives in York", turns[1], successor=back)
    facts = [fact("User lives in Leeds", turns[0], successor=york), york, back]
    assert [hit.id for hit in ranked("where do I live?", turns, facts, slots=["city"])] == [back.id]


def test_a_fact_and_a_turn_that_says_more_share_one_place_and_lose_no_words():
    turn = said("I like hiking, and went up Snowdon with Tom")
    likes = fact("User likes hiking", turn, slot="likes")
    [by_fact] = ranked("hiking", [turn], [likes], slots=["likes"])
    [by_turn] = ranked("hiking with Tom", [turn], [likes])
    assert (by_fact.kind, by_turn.kind) == ("fact", "turn")
    assert "Snowdon" in by_fact.text


def test_the_same_words_said_again_take_one_place():
    assert len(ranked("parcel", [said("Where is my parcel") for _ in range(5)])) == 1


def test_a_fact_for_one_chat_shows_in_that_chat_only():
    turn = said("Answer in French", session="a")
    facts = [fact("User wants an answer in French", turn, slot="reply_language", session_id="a")]
    assert texts(ranked("French", [turn], facts, session_id="a")) == [facts[0].text]
    assert ranked("French", [turn], facts, session_id="b") == []


def test_tool_output_stays_in_its_own_chat():
    turns = [said("fraud score 0.93", role="tool", session="a")]
    assert (len(ranked("fraud score", turns, session_id="a")), ranked("fraud score", turns, session_id="b")) == (1, [])


def test_each_part_of_a_query_is_served():
    turns = [*(said(f"kayak paddle leak repair {n}") for n in range(6)), said("the sofa came from Lund, second hand")]
    assert "sofa" in " ".join(texts(ranked("which kayak paddle leak repair, and where is my sofa from?", turns))[:2])


def test_a_name_in_a_hit_leads_to_the_rest_of_that_person():
    turns = [
        said("my uncle Ambrose visits on Sunday for lunch"),
        said("apparently Ambrose is diabetic, lunch is tricky"),
    ]
    [_, second] = ranked("lunch for my uncle", [*turns, *(said(f"filler {n}") for n in range(9))])
    assert second.signals["lead"] > 0


def test_a_small_number_is_outdated_only_where_it_means_the_old_value():
    turns = [said("I'm 34", days_ago=9), said("I take bus 34", days_ago=8), said("I'm 43 really", days_ago=2)]
    echo = said("Since you are 34 years old, skip the bus", days_ago=7, role="assistant")
    new = fact("User is 43 years old", turns[2], slot="age", value="43")
    facts = [fact("User is 34 years old", turns[0], slot="age", value="34", successor=new), new]
    assert [(hit.text, hit.outdated) for hit in ranked("bus", [*turns, echo], facts)] == [("I take bus 34", False)]


def test_a_rejected_guess_is_not_recalled_as_something_that_once_held():
    turn = said("I think I'm allergic to latex")
    guess = fact("User is allergic to latex", turn, slot="allergies", state="superseded", valid_to=turn.at)
    assert ranked("what was I allergic to before?", [turn], [guess]) == []


@given(
    st.lists(st.tuples(st.sampled_from("abc"), st.integers(0, 5), st.sampled_from(["user", "assistant"]))), st.data()
)
def test_a_log_that_grew_turn_by_turn_is_linked_as_one_that_was_loaded_whole(plan, data):
    turns = [said("hm?", session=session, days_ago=days, role=role) for session, days, role in plan]
    cut = data.draw(st.integers(0, len(turns)))
    whole, grown = log_of(turns), log_of(turns[cut:], log_of(turns[:cut]))
    for column in ("previous", "following", "links", "sessions"):
        assert getattr(grown, column).tolist() == getattr(whole, column).tolist()
    assert [grown.row_of(turn.event_id) for turn in turns] == list(range(len(turns)))


def test_a_reply_is_found_by_the_question_that_it_answers():
    turns = [said("What is the name of your dog?", role="assistant", session="a"), said("Biscuit", session="a")]
    assert "Biscuit" in texts(ranked("name of my dog", turns))


def test_a_neighbour_of_a_match_is_not_a_match():
    turns = [said("My kayak leaks", session="a"), said("Oh dear", role="assistant", session="a")]
    assert texts(ranked("kayak", turns)) == ["My kayak leaks"]


@pytest.mark.parametrize("query", ["what did we talk about last week?", "上周聊了什么", "what happened on 10 March?"])
def test_time_alone_finds_what_was_said_then(query):
    turns = [said("pottery", days_ago=60), said("gardening", days_ago=7), said("taxes", days_ago=30)]
    assert texts(ranked(query, turns)) == ["gardening"]


def test_a_date_in_a_request_brings_nothing_from_that_day():
    assert ranked("book a table on 10 March", [said("gardening", days_ago=7)]) == []


def test_last_time_is_the_chat_before_this_one():
    turns = [said("pottery", days_ago=9), said("gardening", days_ago=7), said("taxes", days_ago=0, session="now")]
    assert texts(ranked("上次说到哪了", turns, session_id="now")) == ["gardening"]


def test_a_named_speaker_comes_first():
    turns = [said("I adopted a cat", speaker="Ann Lee"), said("Ann, I adopted a goat", speaker="Bob")]
    assert ranked("What did Ann adopt?", turns)[0].text == "Ann Lee: I adopted a cat"


def test_freshness_breaks_a_tie_but_never_beats_relevance():
    old, new = said("red kayak paddle", days_ago=900), said("red canoe paddle", days_ago=0)
    assert ranked("red paddle", [old, new])[0].text == new.text
    assert ranked("red kayak paddle", [old, new])[0].text == old.text


def test_a_long_turn_is_shown_around_the_match():
    [hit] = ranked("voucher", [said("blah " * 900 + "the voucher is GH-12 " + "blah " * 900)])
    assert "the voucher is GH-12" in hit.text
    assert len(hit.text) < 700


@pytest.mark.parametrize(
    ("filters", "expected"),
    [
        ({"kind": "episode"}, ["refund approved"]),
        ({"kind": "fact"}, ["User wants a refund"]),
        ({"slot": "wishes"}, ["User wants a refund"]),
        ({"kind": "turn", "session_id": "a"}, ["I want a refund"]),
        ({"since": NOW - timedelta(days=2)}, ["refund approved"]),
        ({"until": NOW - timedelta(days=20)}, ["the refund form is broken"]),
    ],
)
def test_filters_narrow_the_hits(filters, expected):
    wish = said("I want a refund", days_ago=9, session="a")
    turns = [wish, said("refund approved", kind="episode"), said("the refund form is broken", days_ago=30)]
    facts = [fact("User wants a refund", wish, slot="wishes")]
    assert texts(ranked("refund", turns, facts, filters=Filters(**filters))) == expected


def test_a_value_for_one_chat_sets_the_lasting_one_aside_there():
    turns = [said("Answer in German", days_ago=9), said("Answer in French", session="a")]
    lasting = fact("User wants an answer in German", turns[0], slot="language")
    local = fact("User wants an answer in French", turns[1], slot="language", session_id="a")
    slots = {"single": frozenset({"language"})}
    assert texts(ranked("answer", turns, [lasting, local], session_id="a", **slots)) == [local.text]
    assert texts(ranked("answer", turns, [lasting, local], session_id="b", **slots)) == [lasting.text]


def test_a_turn_is_outdated_when_one_of_its_values_has_ended():
    turn = said("I like tea and coffee, mostly black with a biscuit after lunch", days_ago=9)
    tea = fact("User likes tea", turn, slot="likes")
    coffee = fact("User likes coffee", turn, slot="likes", state="superseded", valid_to=NOW)
    assert texts(ranked("what do I like?", [turn], [tea, coffee], slots=["likes"])) == [tea.text]


def test_a_list_takes_in_what_was_said_right_after_one_of_its_items():
    lines = [("my medication is metformin", "user"), ("Noted.", "assistant"), ("also on lisinopril 10", "user")]
    turns = [*(said(text, role=role, session="s") for text, role in lines), said("also on the night shift")]
    assert [hit.text for hit in ranked("list my medications", turns)] == [lines[0][0], lines[2][0]]


@pytest.mark.parametrize(
    ("before", "old", "new", "query", "kept"),
    [
        ("i live in leeds and my mum is having chemo", "leeds", "bristol", "how is my mum", "chemo"),
        ("im doing a pottery course because i live in hull", "hull", "derby", "which course?", "pottery"),
        ("我住北京 我妈在化疗", "北京", "上海", "我妈化疗怎么样", "化疗"),
    ],
)
def test_a_change_leaves_the_rest_of_the_old_value_s_turn_to_be_found(before, old, new, query, kept):
    turns = [said(before, days_ago=9), said(f"i moved to {new}")]
    current = fact(f"User lives in {new}", turns[1])
    facts = [fact(f"User lives in {old}", turns[0], successor=current), current]
    [hit] = [hit for hit in ranked(query, turns, facts) if hit.kind == "turn"]
    assert (kept in hit.text, old in hit.text, hit.outdated) == (True, False, False)
    assert texts(ranked(f"do i live in {old}?", turns, facts, slots=["city"])) == [current.text]


def test_a_short_query_finds_what_a_turn_says_beside_its_fact():
    turn = said("我住北京 我妈在化疗")
    assert "化疗" in ranked("我妈怎么样", [turn], [fact("用户住在北京", turn, value="北京")])[0].text
