"""What an edit or a deletion took from a message, kept for a while as hashes: its reply may be still to come."""

import hashlib
import re
import time
from collections.abc import Iterable, Iterator
from datetime import datetime

import msgspec
from redis.client import Pipeline

from memory_workers.common.terms import LETTER
from memory_workers.common.text import HAN, normalise
from memory_workers.common.users import User
from memory_workers.connections.redis import EVEN_WHEN_FULL, NAMESPACE, Broker
from memory_workers.forgetting.replies import Lost
from memory_workers.forgetting.vocabulary import amounts_in, roots_of

_KEPT_SECONDS = 3600
_LONGEST_CHINESE_WORD = 8
_TOKEN = re.compile(rf"(?P<han>[{HAN}]+)|{LETTER}+")
_KEEP = f"""{EVEN_WHEN_FULL}
redis.call('ZREMRANGEBYSCORE', KEYS[1], '-inf', ARGV[1] - {_KEPT_SECONDS})
redis.call('ZADD', KEYS[1], ARGV[1], ARGV[2])
redis.call('EXPIRE', KEYS[1], {_KEPT_SECONDS})
"""
_HAND_OVER = f"""{EVEN_WHEN_FULL}
redis.call('ZUNIONSTORE', KEYS[1], 2, KEYS[1], KEYS[2], 'AGGREGATE', 'MAX')
redis.call('EXPIRE', KEYS[1], {_KEPT_SECONDS})
redis.call('DEL', KEYS[2])
"""


class Place(msgspec.Struct, frozen=True):
    """Of a message in its chat."""

    session_id: str
    at: datetime
    turn_id: int


class Unsaid(msgspec.Struct, frozen=True):
    place: Place
    changed_at: datetime
    marks: frozenset[str]
    whole: bool

    @classmethod
    def of(cls, place: Place, changed_at: datetime, lost: Lost) -> "Unsaid":
        forms = [root for word in lost.giveaways for root in roots_of(word)]
        forms += map(_spelt, amounts_in(" ".join(lost.giveaways)))
        return cls(place, changed_at, frozenset(_mark(place, form) for form in forms), lost.whole)

    def found_in(self, reply: str) -> set[str]:
        """The lost words that it has."""
        words = {*_words(text := normalise(reply)), *map(_spelt, amounts_in(text))}
        return {word for word in words if any(_mark(self.place, root) in self.marks for root in roots_of(word))}


def unsaid_key(user: User) -> str:
    """Sorted set: each by when it was kept."""
    return f"{NAMESPACE}unsaid:{user.digest}"


def keep_unsaid(redis: Broker, user: User, unsaid: Unsaid) -> None:
    redis.eval(_KEEP, 1, unsaid_key(user), time.time(), msgspec.json.encode(unsaid))


def ask_for_unsaid(pipeline: Pipeline, users: Iterable[User]) -> None:
    for user in users:
        pipeline.zrangebyscore(unsaid_key(user), time.time() - _KEPT_SECONDS, "+inf")


def read_unsaid(reply: Iterable[bytes]) -> list[Unsaid]:
    return [msgspec.json.decode(each, type=Unsaid) for each in reply]


def hand_over_unsaid(redis: Broker, guest: User, account: User) -> None:
    redis.eval(_HAND_OVER, 2, unsaid_key(account), unsaid_key(guest))


def _words(normalised: str) -> Iterator[str]:
    """A Chinese word may start anywhere, since a reply need not be divided as the message was."""
    for token in _TOKEN.finditer(normalised):
        if run := token["han"]:
            yield from (run[at : at + size] for at in range(len(run)) for size in range(2, _LONGEST_CHINESE_WORD + 1))
        else:
            yield token[0]


def _spelt(amount: float) -> str:
    return f"{amount:.2f}".removesuffix(".00")


def _mark(place: Place, form: str) -> str:
    return hashlib.sha256(f"{place.turn_id} {form}".encode()).hexdigest()[:8]
