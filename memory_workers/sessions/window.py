"""The last turns of a session, as typed."""

import time
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from importlib.resources import files
from typing import Any

import msgspec
from redis.client import Pipeline

from memory_workers.broker import LIVE_STREAM, Broker
from memory_workers.events import EARLIEST, Event
from memory_workers.sessions.keys import SessionKeys, session_stem, sessions_key
from memory_workers.settings import Settings
from memory_workers.users import User

_SCRIPT = files(__package__).joinpath("window.lua").read_text(encoding="utf-8")
_LONGEST_TURN_BYTES = 8000
_POINTER_CHARACTERS = 80
_MICROSECOND = timedelta(microseconds=1)


@dataclass(frozen=True, slots=True, kw_only=True)
class WindowTurn:
    event_id: str
    role: str
    content: str
    speaker: str | None
    at: datetime


@dataclass(frozen=True, slots=True, kw_only=True)
class Note:
    id: str
    text: str
    priority: int
    expires_at: float


@dataclass(frozen=True, slots=True, kw_only=True)
class SessionMemory:
    turns: list[WindowTurn] = field(default_factory=list)
    """Oldest first."""
    summary: str = ""
    notes: list[Note] = field(default_factory=list)
    """Highest priority first."""


class WindowWriter:
    def __init__(self, redis: Broker, settings: Settings) -> None:
        self._script = redis.register_script(_SCRIPT)
        self._limits = (settings.window_turns, settings.session_idle_seconds)

    def add(self, event: Event, *, publish: bytes | None = None, pipeline: Pipeline | None = None) -> None:
        """The event is a turn with an id. With `publish`, that payload goes on the stream in the same step."""
        user = event.user
        stem = session_stem(user, event.session_id)
        turn = msgspec.json.encode((event.role, _fitted(event.content), event.speaker))
        said_at = (min(event.at, datetime.now(UTC)) - EARLIEST) // _MICROSECOND if event.at else ""
        arguments: list[Any] = [stem, event.event_id, turn, said_at, *self._limits, *([publish] if publish else [])]
        self._script((*SessionKeys.under(stem), sessions_key(user), LIVE_STREAM), arguments, pipeline)


def read_session(redis: Broker, user: User, session_id: str) -> SessionMemory:
    return read_sessions(redis, [SessionKeys.of(user, session_id)])[0]


def read_sessions(redis: Broker, sessions: list[SessionKeys]) -> list[SessionMemory]:
    pipeline = redis.pipeline()
    for keys in sessions:
        pipeline.zrange(keys.order, 0, -1, withscores=True)
        pipeline.hgetall(keys.turns)
        pipeline.hget(keys.summary, "text")
        pipeline.hvals(keys.notes)
    replies = pipeline.execute()
    return [_session(*replies[start : start + 4]) for start in range(0, len(replies), 4)]


def _session(
    order: list[tuple[bytes, float]], turns: dict[bytes, bytes], summary: bytes | None, notes: list[bytes]
) -> SessionMemory:
    window = []
    for event_id, microseconds in order:
        role, content, speaker = msgspec.json.decode(turns[event_id])
        at = EARLIEST + int(microseconds) * _MICROSECOND
        window.append(WindowTurn(event_id=event_id.decode(), role=role, content=content, speaker=speaker, at=at))
    live = [note for stored in notes if (note := msgspec.json.decode(stored, type=Note)).expires_at > time.time()]
    live.sort(key=lambda note: (-note.priority, note.id))
    return SessionMemory(turns=window, summary=(summary or b"").decode(), notes=live)


def _fitted(content: str) -> str:
    """An oversized paste stays as one line that points to it; the whole is among the episodes."""
    if len(content.encode()) <= _LONGEST_TURN_BYTES:
        return content
    return f"{' '.join(content[:_POINTER_CHARACTERS].split())}… [{len(content):,} characters]"
