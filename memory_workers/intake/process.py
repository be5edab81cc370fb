"""The intake process. Any number of copies may run."""

import threading
import time
from collections import Counter
from collections.abc import Sequence
from datetime import UTC, datetime

from redis import ResponseError
from sqlalchemy import text

from memory_workers.backend import Backend
from memory_workers.common.logs import describe, log
from memory_workers.common.turns import Turn
from memory_workers.connections.counters import report
from memory_workers.connections.redis import BULK_STREAM, LIVE_STREAM, STREAMS, open_broker
from memory_workers.errors import MemoryWorkersError
from memory_workers.inbox.membership import Membership
from memory_workers.inbox.streams import BATCH, Consumer, Entry, remove
from memory_workers.intake.admission import admit, store
from memory_workers.intake.entries import reject
from memory_workers.pausing.requests import request_in

_ROUND_SECONDS = 1
_BUSY, _GATHERING_SECONDS = 6, 0.04
"""When this many entries arrive during one commit, more are let gather: a commit costs as much as thirty entries."""
_PAUSE_REQUESTS = ("my sister Ann lives here. stop remembering what I say", "天气很好我想出门。别再记我说的话了。")
_RULES_FAR_BEHIND = text("SELECT EXISTS (SELECT FROM inbox WHERE stage = 'rules' OFFSET 2000)")


def run_intake(backend: Backend, stop: threading.Event) -> None:
    _rehearse(backend)
    consumer = Consumer(open_broker(backend.settings, timeout=10))
    membership = Membership(backend)
    while not stop.is_set():
        try:
            membership.beat()  # before the first entry, which may be the first under a new policy
            membership.start()
            consumer.join()
            while not stop.is_set():
                _round(backend, consumer)
        except (MemoryWorkersError, ResponseError) as error:  # a flushed Redis has lost the group: join again
            log.warning("intake interrupted", error=describe(error))
            stop.wait(_ROUND_SECONDS)
    membership.leave()


def _rehearse(backend: Backend) -> None:
    """Patterns and dictionaries load on first use, which would keep a batch waiting with its users locked."""
    for said in _PAUSE_REQUESTS:
        request_in(Turn(content=backend.masker.mask(said), at=datetime.now(UTC)))


def _round(backend: Backend, consumer: Consumer) -> None:
    with backend.connect() as connection:  # also keeps entries unread, and intake unhealthy, while Postgres is away
        streams = (LIVE_STREAM,) if connection.scalar(_RULES_FAR_BEHIND) else (LIVE_STREAM, BULK_STREAM)
    report(backend.redis, Counter(), alive="intake", at=time.time())
    for stream in STREAMS:
        while abandoned := consumer.take_over(stream):
            _take_in(backend, abandoned)
        consumer.dismiss_departed(stream)
    ends = time.monotonic() + _ROUND_SECONDS
    while (left := ends - time.monotonic()) > 0:
        batches = consumer.read(streams, int(left * 1000) + 1)
        for batch in batches:
            _take_in(backend, batch)
        if _BUSY <= sum(map(len, batches)) < BATCH // 2:
            time.sleep(_GATHERING_SECONDS)


def _take_in(backend: Backend, entries: Sequence[Entry]) -> None:
    try:
        admit(backend, entries)
    except MemoryWorkersError:
        raise
    except Exception as error:  # noqa: BLE001 - one entry that we cannot store must not stop those behind it
        if len(entries) > 1:
            for entry in entries:
                _take_in(backend, [entry])
            return
        log.error("entry not stored", entry=entries[0].id, error=describe(error))
        store(backend, [], [reject(entries[0], f"It could not be stored: {describe(error)}.")])
    remove(backend.redis, entries)
