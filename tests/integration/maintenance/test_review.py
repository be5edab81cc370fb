import uuid

import pytest

from memory_workers.errors import InvalidInput, NotFound


def test_pending_facts_are_paged_and_settled_in_bulk_within_their_tenant(night):
    night.say(*(f"I probably like {thing}." for thing in ("jazz", "opera", "kites", "chess", "trams")))
    review, stranger = night.memory.review, night.memory.for_tenant("other").review
    first = review.list(limit=3)
    second = review.list(limit=3, after=first.next)
    ids = {item.fact.value: item.id for item in first.items + second.items}
    assert (len(ids), second.next, first.items[0].quote.startswith("I probably like")) == (5, None, True)
    assert stranger.list().items == review.list(user_id="v").items == []
    for queue, wrong in ((stranger, []), (review, [str(uuid.uuid4())]), (review, ["jazz"])):
        with pytest.raises(NotFound):
            queue.accept([ids["jazz"], *wrong])
    with pytest.raises(InvalidInput, match="after"):
        review.list(after="page 2")
    assert (review.accept([ids["jazz"], ids["opera"]]), review.reject(ids["kites"])) == (2, 1)
    assert ids["chess"] in night.cli("review")
    assert night.cli("review", "reject", "--all", "pending") == "Rejected 2.\n"
    assert {fact.value for fact in night.memory.facts("u")} == {"jazz", "opera"}
    assert review.counts()["pending"] == 0


def test_an_accepted_suspect_is_not_raised_again_and_a_rejected_one_ends(start_night):
    night = start_night(chat=True)
    for user in "uv":
        night.say("I love steak.", user=user, ago=9)
        night.say("I'm vegan.", user=user)
    night.model.reply = lambda _: {"facts": [["F1", "F2"]]}
    night.run("audit")
    review = night.memory.review
    suspects = {item.user_id: item for item in review.list(kind="suspect").items}
    assert (suspects["u"].fact.value, suspects["u"].against.value) == ("steak", "vegan")
    review.accept(suspects["u"].id)
    review.reject(suspects["v"].id)
    night.run("audit", everyone=True)
    assert (night.states("u")["steak"], night.states("v")["steak"], review.list().items) == ("active", "superseded", [])


def test_a_thumb_down_names_its_context_and_a_sample_joins_it(start_night):
    night = start_night(review_sample=4)
    night.say("I live in Leeds.")
    night.say("I live in York.", user="v")
    review, disliked, regretted = night.memory.review, night.context("Where do I live?"), night.context("My city?")
    night.memory.feedback("u", "down", context_id=disliked.id, reason="wrong_memory", comment="I moved")
    night.memory.feedback("u", "down", context_id="not-an-id")
    night.memory.feedback("v", "down", context_id=regretted.id)
    for rating in ("down", "up"):
        night.memory.feedback("u", rating, context_id=regretted.id)
    night.settle()
    (item,) = review.list().items
    assert (item.id, item.query, item.reason, item.comment) == (
        disliked.id,
        "Where do I live?",
        "wrong_memory",
        "I moved",
    )
    assert "User lives in Leeds" in [held.text for held in item.held]

    assert [night.run("audit").get("contexts_sampled") for _ in range(2)] == [2, None]
    assert review.counts() == {"pending": 0, "suspect": 0, "thumbs_down": 1, "sampled": 1}
    with pytest.raises(NotFound):
        night.memory.for_tenant("other").review.mark(disliked.id, "fine")
    assert (review.mark(disliked.id, "misused"), review.mark([regretted.id], "fine")) == (1, 1)
    assert (review.list().items, review.marks()) == ([], {"fine": 1, "missed": 0, "misused": 1})
