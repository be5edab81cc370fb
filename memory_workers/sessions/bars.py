"""The turns that `record` leaves to intake, since they may be ones that have lost words, sent again.

Intake puts such a turn in its window if it proves new, so a bar that is wrong only delays it.
"""

from collections.abc import Iterable
from datetime import datetime
from typing import Any

from redis.client import Pipeline

from memory_workers.common.users import User
from memory_workers.connections.redis import EVEN_WHEN_FULL, Broker
from memory_workers.events import EARLIEST
from memory_workers.sessions.keys import bars_key, id_digest, microseconds_of

_KEPT_SECONDS = 30 * 86400
_MARK_DIGITS = 10
_BAR = f"""{EVEN_WHEN_FULL}
if tonumber(ARGV[1]) > tonumber(redis.call('HGET', KEYS[1], 'until') or 0) then
  redis.call('HSET', KEYS[1], 'until', ARGV[1])
end
for at = 2, #ARGV do
  redis.call('HSET', KEYS[1], ARGV[at], '')
end
redis.call('EXPIRE', KEYS[1], {_KEPT_SECONDS})
"""


def bar(redis: Broker | Pipeline, user: User, event_ids: Iterable[str], until: datetime = EARLIEST) -> None:
    """The turns with these ids, and all that are dated `until` or earlier."""
    redis.eval(_BAR, 1, bars_key(user), microseconds_of(until), *map(bar_of, event_ids))


def bar_of(event_id: str) -> str:
    return id_digest(event_id)[:_MARK_DIGITS]


def hand_over_bars(redis: Broker, guest: User, account: User) -> None:
    theirs: Any = redis.hgetall(bars_key(guest))
    if theirs:
        redis.eval(_BAR, 1, bars_key(account), theirs.pop(b"until", 0), *theirs)
