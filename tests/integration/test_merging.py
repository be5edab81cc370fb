"""Merging a guest into an account, with the stages run in this process."""

from datetime import UTC, datetime

import pytest

from memory_workers import Conflict, InvalidInput, NotFound
from memory_workers.connections.redis import STREAMS
from memory_workers.inbox import leases
from memory_workers.inbox.leases import LeaseLost
from memory_workers.inbox.streams import Consumer
from memory_workers.intake.admission import admit
from memory_workers.merging import moving
from memory_workers.results import Merged
from memory_workers.runs import transitions
from memory_workers.runs.lease import Lease
from memory_workers.stages.commits import commit
from memory_workers.stages.rules import RULES
from tests.support.nights import days_ago
from tests.support.residue import stores_holding
from tests.support.steps import take_in
from tests.support.web import serve_run, start_run


@pytest.fixture
def memory(pool):
    return pool.memory


def window(memory, user="u"):
    return [turn.content for turn in memory.session(user, "s").turns]


def stored(pool):
    query = "SELECT event_id, content FROM turns JOIN owners o ON o.id = owner_id WHERE tenant = :tenant"
    return dict(pool.sql(query, tenant=pool.memory.tenant))


def test_the_facts_are_folded_by_time_and_colliding_ids_lose_nothing(pool, memory):
    said = [
        ("u", "I am allergic to sesame."),
        ("g", "I live in York."),
        ("u", "I live in Hull."),
        ("u", "I work at Oro."),
    ]
    said += [("g", "I work at Harlowe."), ("g", "I am allergic to sesame."), ("g", "I love rowing.")]
    for number, (user, words) in enumerate(said):
        memory.record(user, "s", "user", words, event_id=sum(other == user for other, _ in said[:number]))
    other = memory.for_tenant(f"{memory.tenant}-2")
    other.record("g", "s", "user", "I live in Bath.")
    pool.settle()
    sesame, harlowe = pool.fact("sesame"), pool.fact("Harlowe", "g")
    corrected = memory.correct("g", pool.fact("rowing", "g").id, "sailing")
    assert "Harlowe" not in memory.context("u", "Where do I work?").text

    merged = memory.merge_users("g", into="u")
    assert (merged.events, merged.facts, list(merged.renamed)) == (5, 4, ["0", "1", "2"])
    assert {value for value, state in pool.states().items() if state == "active"} == {
        "Hull",
        "Harlowe",
        "sesame",
        "sailing",
    }
    assert pool.fact("York").superseded_by == pool.fact("Hull").id
    assert (pool.fact("sesame").id, pool.fact("sesame").sources) == (sesame.id, ["0", merged.renamed["2"]])
    assert [pool.fact(value).id for value in ("Harlowe", "sailing")] == [harlowe.id, corrected.id]
    assert "Harlowe" in memory.context("u", "Where do I work?").text
    assert window(memory) == [words for _, words in said]
    assert (memory.facts("g", history=True), window(memory, "g"), memory.search("g", "York")) == ([], [], [])
    assert [fact.value for fact in other.facts("g")] == ["Bath"]
    assert memory.merge_users("g", into="u") == Merged()
    pool.settle()
    assert {name for name, count in pool.run("audit").items() if count} <= {"users_checked", "contexts_sampled"}


def test_events_for_either_id_go_on_arriving_and_each_takes_effect_once(pool, memory):
    memory.record("u", "s", "user", "I live in Hull.", event_id="1")
    memory.record("g", "s", "user", "I love rowing.", event_id="2")
    memory.record("g", "s", "user", "I work at Harlowe.", event_id="3")
    pool.settle()
    memory.record("g", "s", "user", "I am allergic to sesame.", event_id="1")
    memory.record("u", "s", "user", "I love sailing.", event_id="2")
    memory.merge_users("g", into="u")
    assert len(window(memory)) == 5
    memory.record("g", "s", "assistant", "Welcome back.", event_id="4")
    for _ in range(2):
        pool.settle()
        memory.record("g", "s", "user", "I am allergic to sesame.", event_id="1")
        memory.record("g", "s", "user", "I love rowing.", event_id="2")
        memory.record("u", "s", "user", "I work at Harlowe.", event_id="3")
    memory.edit("g", "1", "I am allergic to peanuts.")
    memory.delete("g", "2")
    memory.delete("g", "5")
    pool.settle()
    memory.record("g", "s", "user", "I love Quandong.", event_id="5")
    pool.settle()
    kept = ["I live in Hull.", "I work at Harlowe.", "I am allergic to peanuts.", "I love sailing.", "Welcome back."]
    assert (window(memory), window(memory, "g")) == (kept, [])
    assert sorted(filter(None, stored(pool).values())) == sorted(kept)
    assert stored(pool)["2"] == "I love sailing."
    assert set(pool.states()) == {"Hull", "Harlowe", "peanuts", "sailing"}


def test_a_history_that_goes_on_under_the_account_is_stored_once(pool, memory):
    history = [{"role": "user", "content": "I live in York."}, {"role": "assistant", "content": "Lovely."}]
    memory.record_messages("g", "s", history)
    memory.record_messages("u", "s", history := [*history, {"role": "user", "content": "I love rowing."}])
    pool.settle()
    memory.merge_users("g", into="u")
    memory.record_messages("u", "s", history := [*history, {"role": "assistant", "content": "Row on."}])
    pool.settle()
    assert (memory.messages("u", "s"), len(stored(pool)), len(pool.fact("York").sources)) == (history, 4, 1)


def test_a_batch_and_a_run_that_are_in_a_worker_s_hands_go_on_for_the_account(pool, memory):
    backend = memory.backend
    waiting = start_run(memory, "g", "Return a kettle", ["find_the_order", "agree_a_day"])
    running = memory.runs.start("g", "Find a parcel", ["find_the_order"], key="k")
    lease = Lease.claim(backend)
    own = memory.runs.start("u", "Find a letter", ["find_the_order"], key="k")
    memory.record("g", "s", "user", "I live in York.")
    take_in(backend)
    with backend.connect() as connection:
        [batch] = leases.claim(connection, "rules", RULES.limits(backend.settings), 60)
    outcome = RULES.prepare(backend, batch)

    memory.merge_users("g", into="u")
    with pytest.raises(LeaseLost):
        commit(backend, RULES, [(batch, outcome)])
    lease.commit(transitions.fail(lease.run, "The shop is closed."))
    serve_run(memory, own)
    pool.settle()
    assert {run.id: run.status for run in memory.runs.list("u")} == {
        waiting: "waiting_input",
        running: "failed",
        own: "done",
    }
    assert pool.states() == {"York": "active"}
    assert all(word in memory.context("u", "my parcel").text for word in ("kettle", "parcel"))


@pytest.mark.parametrize("is_read", [True, False])
def test_a_guest_s_forgetting_spares_the_account_and_the_account_s_covers_the_guest(pool, memory, is_read):
    before = datetime.now(UTC)
    pool.say("I live in Hull.", "I work at Harlowe.")
    run = start_run(memory, "u", "Return a kettle", ["find_the_order", "agree_a_day"])
    pool.say("I am allergic to sesame.", user="g")
    memory.record("g", "s", "user", "Forget everything about me.")
    if is_read:
        pool.settle()
    memory.record("g", "s", "user", "I work at Vantablue.")
    take_in(memory.backend)
    memory.record("u", "s", "user", "Forget where I work.")
    if is_read:
        pool.settle()
    memory.merge_users("g", into="u")
    memory.record("g", "s", "user", "I love Quandong.", at=before)
    pool.settle()
    assert (pool.states(), memory.runs.get(run).goal) == ({"Hull": "active"}, "Return a kettle")
    assert not {"Quandong", "sesame", "Vantablue"} & set(
        " ".join([*stored(pool).values(), *window(memory)]).replace(".", "").split()
    )
    everything = next(each for each in memory.forgettings("u") if "employer" not in each.slots)
    assert {fact.value for fact in memory.restore("u", everything.id)} == {"sesame", "Quandong"}


def test_a_forgetting_hides_a_turn_on_the_stream_whose_id_a_guest_s_turn_holds(pool, memory):
    memory.record("g", "other", "user", "I love rowing.", event_id="1")
    pool.settle()
    memory.merge_users("g", into="u")
    memory.record("u", "s", "user", "I live in Salak.", event_id="1")
    memory.forget("u", about="my city")
    assert "Salak" not in memory.context("u", "Where do I live?", "s").text
    pool.settle()
    assert pool.states() == {"rowing": "active"}


def test_nothing_from_before_an_erasure_comes_back_and_erasing_the_account_erases_the_guest(pool, memory):
    pool.say("I work at Tamarillo.", user="g")
    memory.erase("u", missing_ok=True)
    pool.say("I live in Pawpaw Bay.", user="g")
    memory.merge_users("g", into="u")
    assert (stores_holding(memory.backend, "Tamarillo"), window(memory)) == ([], ["I live in Pawpaw Bay."])
    memory.record("g", "s", "user", "I love Pawpaw.", event_id="retried")
    pool.settle()
    assert memory.erase("g", missing_ok=True).removed == {}
    memory.record("g", "s", "user", "I keep Pawpaw.")
    memory.erase("u")
    memory.record("g", "s", "user", "I love Pawpaw.", event_id="retried")
    memory.record("g", "s", "user", "I sell Pawpaw.", at=days_ago(1))
    pool.settle()
    assert (stores_holding(memory.backend, "Pawpaw"), stored(pool)) == ([], {})


def test_a_deletion_that_intake_held_through_a_guest_s_erasure_leaves_the_account_nothing(pool, memory):
    memory.record("g", "s", "user", "I love rowing.", event_id="1")
    pool.settle()
    memory.delete("g", "1")
    [held] = Consumer(memory.backend.redis).read(STREAMS, 1)
    memory.erase("g")
    memory.record("g", "s", "user", "I love sailing.", event_id="2")
    pool.settle()
    memory.merge_users("g", into="u")
    admit(memory.backend, held)
    assert list(stored(pool)) == ["2"]


def test_a_guest_s_pause_goes_along_and_ends_none_of_the_account_s(pool, memory):
    memory.pause("g")
    memory.unpause("u")
    memory.pause("u", "private")
    memory.unpause("g", "private")
    during = datetime.now(UTC)
    memory.merge_users("g", into="u")
    assert memory.paused("u")
    memory.unpause("u")
    assert (memory.paused("u"), memory.paused("u", "private")) == (False, True)
    memory.record("g", "s", "user", "I work at Feijoa.", at=during)
    pool.settle()
    assert list(stored(pool).values()) == [""]


def test_a_merge_that_fails_midway_changes_no_row_and_can_be_repeated(pool, memory, monkeypatch):
    pool.say("I live in York.", user="g")
    before = pool.everything()
    monkeypatch.setattr(moving, "touch_owners", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        memory.merge_users("g", into="u")
    monkeypatch.undo()
    assert pool.everything() == before
    memory.merge_users("g", into="u")
    assert (pool.states(), window(memory)) == ({"York": "active"}, ["I live in York."])


def test_a_chain_is_followed_and_what_cannot_be_meant_is_refused(pool, memory):
    pool.say("I live in York.", user="g")
    pool.cli("merge-users", "g", "--into", "h", "--yes", "--tenant", memory.tenant)
    memory.merge_users("h", into="u")
    pool.say("I love rowing.", user="g")
    assert set(pool.states()) == {"York", "rowing"}
    assert memory.merge_users("nobody", into="u", missing_ok=True) == Merged()
    refusals = [
        (InvalidInput, "themselves", lambda: memory.merge_users("u", into="u")),
        (InvalidInput, "`into`", lambda: memory.merge_users("u", into=" ")),
        (NotFound, "no such user", lambda: memory.merge_users("nobody", into="u")),
        (Conflict, "another account", lambda: memory.merge_users("g", into="v")),
        (Conflict, "`into`", lambda: memory.merge_users("u", into="g")),
        (Conflict, "account's id", lambda: memory.forget("g", about="my city")),
        (NotFound, "Erase the account", lambda: memory.erase("g")),
    ]
    for error, cause, call in refusals:
        with pytest.raises(error, match=cause):
            call()
