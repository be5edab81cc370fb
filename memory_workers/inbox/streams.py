"""The streams that events wait on: reading them as a consumer group, and looking through them."""

import os
import socket
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from redis import ResponseError

from memory_workers.common.users import DEFAULT_TENANT, User
from memory_workers.connections.redis import BULK_STREAM, EVEN_WHEN_FULL, LIVE_STREAM, STREAMS, Broker
from memory_workers.errors import InvalidInput, Unavailable
from memory_workers.events import EARLIEST, decode_payload

GROUP = "intake"
BATCH = 250

# Taking over from a reader that is merely slow is harmless, since storing an entry twice changes nothing.
_ABANDONED_MILLISECONDS = 3000
_DEPARTED_MILLISECONDS = 60_000
_INTAKE_SECONDS, _POLL_SECONDS = 1.5, 0.005
_CREATE_GROUP = f"{EVEN_WHEN_FULL}return redis.call('XGROUP', 'CREATE', KEYS[1], ARGV[1], '0', 'MKSTREAM')"


@dataclass(frozen=True, slots=True)
class Entry:
    stream: str
    id: str
    payload: bytes | None
    windowed: bool = False
    """The publisher has put it in its session's window already."""

    @property
    def bulk(self) -> bool:
        return self.stream == BULK_STREAM

    @property
    def place(self) -> tuple[int, ...]:
        """An entry id is a millisecond and a sequence number."""
        return tuple(map(int, self.id.split("-")))

    @property
    def published_at(self) -> datetime:
        """The sequence number keeps one millisecond's entries in order."""
        milliseconds, sequence = self.place
        return EARLIEST + timedelta(milliseconds=milliseconds, microseconds=min(sequence, 999))

    def time_of(self, at: datetime | None) -> datetime:
        """A fast clock would put a turn after what was said, or asked to be forgotten, later."""
        return min(at, self.published_at).astimezone(at.tzinfo) if at else self.published_at


class Consumer:
    def __init__(self, redis: Broker) -> None:
        self._redis = redis
        self._name = f"{socket.gethostname()}-{os.getpid()}"

    def join(self) -> None:
        for stream in STREAMS:
            try:
                self._redis.eval(_CREATE_GROUP, 1, stream, GROUP)
            except ResponseError as error:
                if "BUSYGROUP" not in str(error):
                    raise

    def read(self, streams: Sequence[str], block_milliseconds: int) -> list[list[Entry]]:
        """A batch of new entries from each stream that has any."""
        reply: Any = self._redis.xreadgroup(GROUP, self._name, dict.fromkeys(streams, ">"), BATCH, block_milliseconds)
        return [_entries(stream.decode(), entries) for stream, entries in reply]

    def take_over(self, stream: str) -> list[Entry]:
        """Entries that were read and never acknowledged, by a reader that died or by this one during an outage."""
        _, entries, *_ = self._redis.xautoclaim(stream, GROUP, self._name, _ABANDONED_MILLISECONDS, count=BATCH)
        return _entries(stream, entries)

    def dismiss_departed(self, stream: str) -> None:
        for consumer in self._redis.xinfo_consumers(stream, GROUP):
            if not consumer["pending"] and consumer["idle"] > _DEPARTED_MILLISECONDS:
                self._redis.xgroup_delconsumer(stream, GROUP, consumer["name"])


def remove(redis: Broker, entries: Sequence[Entry]) -> None:
    """Deleting comes first: `take_over` clears up an unacknowledged id, but nobody would return to an entry."""
    pipeline = redis.pipeline(transaction=False)
    for stream in STREAMS:
        if ids := [entry.id for entry in entries if entry.stream == stream]:
            pipeline.xdel(stream, *ids)
            pipeline.xack(stream, GROUP, *ids)
    pipeline.execute()


def waiting_entries(redis: Broker) -> Iterator[list[Entry]]:
    """What is on the streams now, read or not, in batches. What arrives meanwhile cannot keep this going."""
    for stream in STREAMS:
        for last in _entries(stream, redis.xrevrange(stream, count=1)):
            start = "-"
            while batch := _entries(stream, redis.xrange(stream, start, last.id, BATCH)):
                yield batch
                start = f"({batch[-1].id}"


def await_intake(redis: Broker) -> None:
    """Lets a read of stored turns see what was just published. An intake that is far behind is not waited for."""
    with suppress(Unavailable):
        for last in _entries(LIVE_STREAM, redis.xrevrange(LIVE_STREAM, count=1)):
            while oldest := _entries(LIVE_STREAM, redis.xrange(LIVE_STREAM, max=last.id, count=1)):
                seconds, microseconds = redis.time()
                if seconds + microseconds / 1e6 - oldest[0].published_at.timestamp() > _INTAKE_SECONDS:
                    return
                time.sleep(_POLL_SECONDS)


def live_entries_before(redis: Broker, entry: Entry) -> list[Entry]:
    return _entries(LIVE_STREAM, redis.xrange(LIVE_STREAM, "-", f"({entry.id}"))


def author_of(entry: Entry) -> User | None:
    """Even of an invalid event, as far as it can be read, so that erasure reaches it."""
    try:
        fields = decode_payload(entry.payload or b"")
        return User(str(fields.get("tenant") or DEFAULT_TENANT), str(fields["user_id"]))
    except (InvalidInput, RecursionError, AttributeError, KeyError):
        return None


def entries_of(redis: Broker, *users: User) -> Iterator[list[Entry]]:
    for batch in waiting_entries(redis):
        if theirs := [entry for entry in batch if author_of(entry) in users]:
            yield theirs


def _entries(stream: str, reply: Any) -> list[Entry]:
    return [Entry(stream, id_.decode(), fields.get(b"event"), b"windowed" in fields) for id_, fields in reply]
