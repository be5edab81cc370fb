"""Where a session lives in Redis."""

import hashlib
from datetime import datetime, timedelta
from typing import NamedTuple

from memory_workers.common.users import User, check_id
from memory_workers.connections.redis import NAMESPACE
from memory_workers.events import EARLIEST


class SessionKeys(NamedTuple):
    order: str
    """Sorted set: the window's event ids, by the microsecond said."""
    turns: str
    """Hash: event id to the turn as typed."""
    summary: str
    """Hash: the `text`, and what `summaries` needs to go on from it."""
    notes: str
    """Hash: note id to the note."""
    ledger: str
    """List: the ids of the chat's turns, with what tells each when its history is sent again."""

    @classmethod
    def of(cls, user: User, session_id: str) -> "SessionKeys":
        return cls.under(session_stem(user, session_id))

    @classmethod
    def under(cls, stem: str) -> "SessionKeys":
        return cls(f"{stem}:order", f"{stem}:turns", f"{stem}:summary", f"{stem}:notes", f"{stem}:ledger")


def sessions_key(user: User) -> str:
    """Sorted set: the stems of the user's live sessions, by when they expire. Forgetting needs no scan."""
    return f"{NAMESPACE}sessions:{user.digest}"


def bars_key(user: User) -> str:
    """Hash: what `bars` keeps out of the user's windows."""
    return f"{NAMESPACE}bars:{user.digest}"


def microseconds_of(at: datetime) -> int:
    """A time as a window holds it."""
    return (at - EARLIEST) // timedelta(microseconds=1)


def session_stem(user: User, session_id: str) -> str:
    check_id("session_id", session_id)
    return f"{NAMESPACE}session:{user.digest}:{id_digest(session_id)}"


def id_digest(id_: str) -> str:
    return hashlib.sha256(id_.encode()).hexdigest()[:24]


def chat_in(keys: SessionKeys) -> str:
    """The digest of the session's id."""
    return keys.order.split(":")[-2]
