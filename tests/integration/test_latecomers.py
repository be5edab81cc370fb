"""Whatever comes after a forgetting, be it a stalled process or a delayed turn, must not undo it."""

import json
from datetime import UTC, datetime, timedelta

import pytest

from memory_workers.common.users import User
from memory_workers.connections.redis import LIVE_STREAM
from memory_workers.inbox import leases
from memory_workers.inbox.streams import waiting_entries
from memory_workers.intake.entries import read_entry
from memory_workers.intake.sessions import update_sessions
from memory_workers.models.turns import TurnRow
from memory_workers.sessions.keys import SessionKeys
from memory_workers.sessions.removal import rewrite_turn
from memory_workers.stages.summary import SUMMARY
from memory_workers.stages.worker import Worker
from tests.support.residue import stores_holding
from tests.support.steps import take_in


def test_an_intake_that_wakes_after_an_erasure_fills_no_window(idle_memory, backend):
    event = {"user_id": "u", "session_id": "s", "role": "user", "content": "I work at Vantablue."}
    backend.redis.xadd(LIVE_STREAM, {"event": json.dumps(event)})
    [[entry]] = waiting_entries(backend.redis)
    idle_memory.erase("u")
    update_sessions(backend, [(TurnRow(id=1), read_entry(entry))], {})
    assert stores_holding(backend, "Vantablue") == []


def test_a_worker_that_wakes_after_a_forgetting_saves_no_summary(idle_memory, backend):
    for content in ["My order number is WB-7730194.", *["Is the blue one in stock?"] * 20]:
        idle_memory.record("u", "s", "user", content)
    take_in(backend)
    with backend.connect() as connection:
        outcome = SUMMARY.prepare(backend, *leases.claim(connection, "summary", SUMMARY.limits(backend.settings), 60))
        SUMMARY.write(connection, backend, outcome.results)
        assert "7730194" in idle_memory.session("u", "s").summary
        idle_memory.forget("u", about="my order number")
        SUMMARY.write(connection, backend, outcome.results)
    assert "7730194" not in idle_memory.session("u", "s").summary


def test_a_forgetting_that_wakes_after_another_puts_no_word_back(idle_memory, backend):
    idle_memory.record("u", "s", "assistant", "Vantablue or Quillon?", event_id="e")
    pipeline, keys = backend.redis.pipeline(), SessionKeys.of(User("default", "u"), "s")
    for left in ("Vantablue or …?", "… or Quillon?"):
        rewrite_turn(pipeline, keys, "e", left, was="Vantablue or Quillon?")
    pipeline.execute()
    assert "Quillon" not in idle_memory.messages("u", "s")[0]["content"]


def test_a_turn_that_a_forgetting_withheld_keeps_its_place_in_the_next_stages(idle_memory, backend):
    idle_memory.record("u", "s", "user", "The kiln Medlar is mine.", event_id="first")
    take_in(backend)
    idle_memory.forget("u", about="my employer")
    idle_memory.record("u", "s", "user", "The kiln has cracked.", event_id="second")
    take_in(backend)
    Worker(backend).work("rules")
    with backend.connect() as connection:
        [batch] = leases.claim(connection, "embed", leases.Limits(users=1, jobs=10, tokens=1000), 60)
    assert [turn.event_id for turn in batch.turns] == ["first", "second"]


def test_a_reply_that_only_echoed_an_edited_message_can_be_edited_in_turn(idle_memory, backend):
    exchange = {"said": ("user", "I work at {}."), "echo": ("assistant", "Noted, {} it is.")}
    for event_id, (role, words) in exchange.items():
        idle_memory.record("u", "s", role, words.format("Harlowe"), event_id=event_id)
    for event_id, (_, words) in exchange.items():
        idle_memory.edit("u", event_id, words.format("Vantablue"))
    take_in(backend)
    assert [turn.content for turn in idle_memory.session("u", "s").turns][1:] == ["Noted, Vantablue it is."]


@pytest.mark.parametrize("by_id", [False, True])
def test_a_forgetting_that_overtakes_an_edit_covers_its_new_words(idle_memory, backend, by_id):
    exchange = {"said": ("user", "I work at {}."), "echo": ("assistant", "Noted, {} it is.")}
    for event_id, (role, words) in exchange.items():
        idle_memory.record("u", "s", role, words.format("Harlowe"), event_id=event_id)
    take_in(backend)
    Worker(backend).work("rules")
    for event_id, (_, words) in exchange.items():
        idle_memory.edit("u", event_id, words.format("Vantablue"))
    naming = {"fact_id": idle_memory.facts("u")[0].id} if by_id else {"about": "my employer"}
    forgotten = idle_memory.forget("u", **naming)
    take_in(backend)
    assert stores_holding(backend, "Vantablue") == ["forgettings", "snapshots"]
    assert [fact.value for fact in idle_memory.restore("u", forgotten.id)] == ["Vantablue"]


def test_a_request_to_forget_stands_for_a_user_whose_turns_are_all_still_to_arrive(idle_memory, backend):
    idle_memory.forget("u", about="my employer")
    idle_memory.record("u", "s", "user", "I work at Vantablue.", at=datetime.now(UTC) - timedelta(minutes=1))
    take_in(backend)
    assert stores_holding(backend, "Vantablue") == ["forgettings", "snapshots"]


@pytest.mark.parametrize("in_the_chat", [False, True])
def test_a_late_turn_keeps_a_forgotten_word_that_is_another_facts_value(idle_memory, backend, in_the_chat):
    earlier = datetime.now(UTC) - timedelta(minutes=1)
    idle_memory.record("u", "s", "user", "I live in Reading.")
    if in_the_chat:
        for number in range(398):  # so that the request ends a batch, and the late turn is in the next
            idle_memory.record("u", "other", "assistant", f"Step {number}")
        idle_memory.record("u", "s", "user", "Forget where I live.")
    else:
        idle_memory.forget("u", about="my city")
    idle_memory.record("u", "s", "user", "I work at Reading Glassworks.", at=earlier)
    take_in(backend)
    worker = Worker(backend)
    while worker.work("rules"):
        pass
    assert [fact.value for fact in idle_memory.facts("u")] == ["Reading Glassworks"]
