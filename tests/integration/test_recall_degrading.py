"""Each call here returns while its source is still frozen, which shows that it did not wait for it."""

from contextlib import contextmanager
from dataclasses import replace

import pytest

from memory_workers import Memory
from memory_workers.errors import Unavailable
from tests.support.fake_model import FakeModel
from tests.support.system import running_system


@pytest.fixture(scope="module")
def model():
    with FakeModel() as running:
        yield running


@pytest.fixture(scope="module")
def own(stores, model):
    """A system in which a turn has been processed and no worker runs any more."""
    names = ["intake", "rules", "embed"]
    with running_system(stores, names, own_servers=True, **model.embedding_settings) as system:
        system.memory.record("u", "old", "user", "My kayak leaks")
        system.settle()
        for name in names:
            system[name].kill()
        system.memory.record("u", "now", "user", "I am at the harbour")
        yield system


@pytest.fixture
def reader(own, model):
    model.mode = "ok"
    limits = {"recall_deadline_seconds": 0.4, "search_timeout_seconds": 0.8, "recall_pause_seconds": 0.5}
    with Memory(settings=replace(own.settings, **limits)) as memory:
        yield memory


@contextmanager
def frozen(process):
    process.pause()
    try:
        yield
    finally:
        process.resume()


def outcome(memory, query="kayak"):
    block = memory.context("u", query, "now")
    return block.degraded, "leaks" in block.text, "harbour" in block.text


WHOLE = ([], True, True)


def test_with_postgres_frozen_a_context_has_the_session_and_a_search_says_so(own, reader, eventually):
    eventually(lambda: outcome(reader) == WHOLE)
    with frozen(own["postgres"]):
        assert outcome(reader) == (["postgres"], False, True)
        with pytest.raises(Unavailable, match="postgres"):
            reader.search("u", "kayak")
    eventually(lambda: outcome(reader) == WHOLE)


def test_with_redis_frozen_a_context_has_long_term_memory(own, reader, eventually):
    eventually(lambda: outcome(reader) == WHOLE)
    with frozen(own["redis"]):
        assert outcome(reader) == (["session"], True, False)
    eventually(lambda: outcome(reader) == WHOLE)


def test_reads_recover_from_a_restart_of_postgres(own, reader, eventually):
    eventually(lambda: outcome(reader) == WHOLE)
    own["postgres"].stop()
    assert outcome(reader) == (["postgres"], False, True)
    own["postgres"].start()
    eventually(lambda: outcome(reader) == WHOLE)


def test_with_the_embedder_frozen_keywords_serve(reader, model, eventually):
    eventually(lambda: outcome(reader) == WHOLE)
    model.mode = "drip"
    assert outcome(reader, "my kayak") == (["vectors"], True, True)
    assert [hit.text for hit in reader.search("u", "that kayak")] == ["My kayak leaks"]
    assert outcome(reader) == WHOLE, "a query that was embedded before needs no endpoint"


def test_an_embedder_that_keeps_failing_is_left_alone_and_then_tried_again(own, model, eventually):
    model.mode = "unauthorized"
    model.calls.clear()
    with Memory(settings=replace(own.settings, recall_pause_seconds=1.5)) as memory:
        assert all(memory.search("u", "kayak" + "?" * number) for number in range(10))
        assert len(model.calls) == 3
        model.mode = "ok"
        eventually(lambda: outcome(memory) == WHOLE)


def test_neither_a_query_nor_the_chat_that_it_leans_on_leaves_unmasked(reader, model):
    reader.record("v", "s", "user", "Mail the voucher to ann@example.com")
    reader.record("v", "s", "assistant", "What's the best phone number to reach you on?")
    model.calls.clear()
    reader.context("v", "2025550146", "s")
    reader.context("v", "and the other one?", "s")
    assert model.saw("[phone]")
    assert model.saw("voucher to [email]")
    assert not model.saw("2025550146")
    assert not model.saw("ann@")
