"""Reading one stream entry: a dated event, or the reason why it is none. Pure."""

import json
from dataclasses import dataclass
from datetime import datetime

import msgspec

from memory_workers.common.text import clean
from memory_workers.common.users import User
from memory_workers.errors import InvalidInput
from memory_workers.events import MAX_EVENT_BYTES, Event, decode_payload, parse_event
from memory_workers.inbox.streams import Entry, author_of

_LONGEST_KEPT_PAYLOAD = 20_000


@dataclass(frozen=True, slots=True)
class Arrival:
    entry: Entry
    event: Event
    user: User
    event_id: str
    at: datetime
    dated: bool
    """The publisher gave a time."""
    forwarded: "Forwarded | None" = None

    @property
    def guest(self) -> str | None:
        return self.forwarded.sent.user.digest if self.forwarded else None


@dataclass(frozen=True, slots=True)
class Forwarded:
    """An event for a user who was merged into an account."""

    sent: Arrival
    merged_at: datetime


@dataclass(frozen=True, slots=True)
class Reject:
    entry: Entry
    reason: str
    user: User | None
    payload: str


def read_entry(entry: Entry) -> Arrival | Reject:
    try:
        if entry.payload is None:
            raise InvalidInput("The entry has no `event` field.")
        event = parse_event(entry.payload)
    except InvalidInput as error:
        return reject(entry, str(error))
    at = entry.time_of(event.at)
    event_id = event.event_id or f"{'bulk' if entry.bulk else 'live'}-{entry.id}"
    return Arrival(
        entry, msgspec.structs.replace(event, event_id=event_id, at=at), event.user, event_id, at, bool(event.at)
    )


def reject(entry: Entry, reason: str) -> Reject:
    try:
        readable = json.dumps(decode_payload(entry.payload or b""), ensure_ascii=False)  # no escapes to hide a secret
    except (InvalidInput, RecursionError):
        readable = (entry.payload or b"")[:MAX_EVENT_BYTES].decode(errors="replace")
    return Reject(entry, reason, author_of(entry), clean(readable[:_LONGEST_KEPT_PAYLOAD]))
