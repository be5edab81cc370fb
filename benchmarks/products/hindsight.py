"""Hindsight as its API server, set for speed: no reranker, consolidation, call traces or per-bank vector indexes."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from benchmarks.conversations import Chats, Exchange, batches
from benchmarks.corpus import Person, seeding
from benchmarks.http_client import Http
from benchmarks.products.environments import bare_environment, installed
from benchmarks.products.product import HITS, PATIENCE_SECONDS
from benchmarks.replies import embed
from benchmarks.results import HINDSIGHT, require, timed
from benchmarks.rig import Database, Rig
from memory_workers.local.home import LOOPBACK, free_port
from memory_workers.local.process import Process, wait_until

_BANKS = "/v1/default/banks"
_TOKENS_A_HIT = 12
_UNFINISHED = """
    SELECT count(*) FROM async_operations WHERE operation_type = 'retain' AND status IN ('pending', 'processing')
"""
_STORED = "SELECT bank_id, text FROM memory_units WHERE bank_id = ANY(%s) AND embedding IS NOT NULL"
_SEED = """
    INSERT INTO memory_units (bank_id, text, embedding, event_date, mentioned_at, fact_type, search_vector)
    SELECT name, fact, embedding, at, at, 'world', to_tsvector('english', fact) FROM seed ORDER BY position
"""


class Hindsight:
    def __init__(self, database: Database, process: Process, http: Http, batch: int) -> None:
        self._database, self._http, self._batch = database, http, batch
        self.processes = {HINDSIGHT: process}

    def enqueue(self, user: str, exchanges: Sequence[Exchange]) -> None:
        items = [{"content": f"user: {one.message}\nassistant: {one.reply}"} for one in exchanges]
        self._http.json("POST", f"{_BANKS}/{user}/memories", {"items": items, "async": True})

    def unfinished(self) -> int:
        return int(self._database.value(_UNFINISHED))

    def absorb(self, chats: Chats) -> None:
        for user, chat in chats.items():
            for batch in batches(chat, self._batch):
                self.enqueue(user, batch)
        deadline = time.monotonic() + PATIENCE_SECONDS
        while self.unfinished():
            require(time.monotonic() < deadline, "Hindsight did not finish.")
            time.sleep(0.1)
        self._http.close()

    def stored(self, users: Sequence[str]) -> set[tuple[str, str]]:
        return set(self._database.sql.execute(_STORED, [users]))

    def seed(self, people: Sequence[Person]) -> None:
        for person in people:
            self._http.json("PUT", f"{_BANKS}/{person.name}", {})
        with seeding(self._database.sql, people, embed):
            self._database.sql.execute(_SEED)
        self._http.close()

    def search(self, user: str, query: str) -> tuple[float, list[str]]:
        request = {"query": query, "types": ["world"], "budget": "low", "max_tokens": HITS * _TOKENS_A_HIT}
        milliseconds, found = timed(self._http.json, "POST", f"{_BANKS}/{user}/memories/recall", request)
        return milliseconds, [hit["text"] for hit in found["results"]]


@contextmanager
def running_hindsight(rig: Rig, slots: int = 10, batch: int = 1) -> Iterator[Hindsight]:
    """With no `slots` its worker is off, and it only accepts work. A call carries `batch` exchanges."""
    folder, port = rig.new_folder(), free_port()
    command = [installed(HINDSIGHT, rig.settings).with_name("hindsight-api")]
    with rig.database() as database:
        options = {f"HINDSIGHT_API_{name}": str(value) for name, value in _options(rig, database, port, slots).items()}
        environment = bare_environment(folder) | options
        process, http = (
            Process(HINDSIGHT, command, environment=environment, log=folder / "log", folder=folder),
            Http(port),
        )
        process.start()
        try:
            wait_until(lambda: http.accepts() or not process.running, 180)
            require(http.accepts(), f"Hindsight did not start:\n{process.read_log()[-2000:]}")
            yield Hindsight(database, process, http, batch)
        finally:
            process.kill()


def _options(rig: Rig, database: Database, port: int, slots: int) -> dict[str, object]:
    endpoint = {"BASE_URL": rig.model.url, "MODEL": HINDSIGHT, "API_KEY": "none"}
    return {
        "HOST": LOOPBACK,
        "PORT": port,
        "DATABASE_URL": database.url,
        "LLM_PROVIDER": "openai",
        **{f"LLM_{name}": value for name, value in endpoint.items()},
        "EMBEDDINGS_PROVIDER": "openai",
        **{f"EMBEDDINGS_OPENAI_{name}": value for name, value in endpoint.items()},
        "RERANKER_PROVIDER": "rrf",
        "LOG_LEVEL": "warning",
        "MCP_ENABLED": "false",
        "OTEL_TRACES_ENABLED": "false",
        "LLM_TRACE_ENABLED": "false",
        "ENABLE_OBSERVATIONS": "false",
        "ENABLE_AUTO_CONSOLIDATION": "false",
        "VECTOR_INDEX_MIN_ROWS": 10_000,
        "WORKER_ENABLED": str(slots > 0).lower(),
        "WORKER_POLL_INTERVAL_MS": 50,
        "WORKER_CONSOLIDATION_RESERVED_SLOTS": 0,
        "WORKER_MAX_SLOTS": max(slots, 1),
        "LLM_MAX_CONCURRENT": 256,
        "RETAIN_MAX_CONCURRENT": 16,
    }
