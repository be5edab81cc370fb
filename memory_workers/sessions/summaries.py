"""The running summary of the turns that have left a session's window, as it is kept in Redis."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

import msgspec
from redis.client import Pipeline

from memory_workers.broker import Broker
from memory_workers.events import EARLIEST
from memory_workers.sessions.keys import SessionKeys

# The session may have ended or expired while its summary was being made, and must not come back.
_SAVE = """
if redis.call('HEXISTS', KEYS[1], 'since') == 1 then
  redis.call('HSET', KEYS[1], 'text', ARGV[1], 'settled', ARGV[2], 'turn_id', ARGV[3])
end
"""


class Settled(msgspec.Struct, frozen=True):
    """The part of the summary whose turns need not be read again."""

    text: str = ""
    turns: int = 0
    last_at: datetime = EARLIEST
    last_id: int = 0


@dataclass(frozen=True, slots=True)
class Overflow:
    since: datetime
    """When the first turn that left the window was said."""
    settled: Settled


def ask_whether_overflowed(pipeline: Pipeline, sessions: Sequence[SessionKeys]) -> None:
    for keys in sessions:
        pipeline.hexists(keys.summary, "since")


def read_overflow(redis: Broker, keys: SessionKeys) -> Overflow | None:
    since, settled = redis.hmget(keys.summary, ["since", "settled"])
    if since is None:
        return None
    start = EARLIEST + timedelta(microseconds=int(float(since)))
    return Overflow(start, msgspec.json.decode(settled, type=Settled) if settled else Settled())


def save_summary(redis: Broker, keys: SessionKeys, text: str, settled: Settled, turn_id: int) -> None:
    """`turn_id` is any turn of the session: a forgetting needs one to ask for a new summary."""
    redis.eval(_SAVE, 1, keys.summary, text, msgspec.json.encode(settled), turn_id)
