"""The last turns of a session, as typed."""

import time
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from importlib.resources import files
from typing import Any

import msgspec
from redis.client import Pipeline

from memory_workers.common.messages import Role, Utterance
from memory_workers.common.metadata import Metadata
from memory_workers.common.users import User
from memory_workers.connections.redis import LIVE_STREAM, Broker
from memory_workers.events import EARLIEST, Event
from memory_workers.sessions.bars import bar_of
from memory_workers.sessions.keys import SessionKeys, bars_key, microseconds_of, session_stem, sessions_key
from memory_workers.settings import Settings

_SCRIPT = files(__package__).joinpath("window.lua").read_text(encoding="utf-8")
_LONGEST_TURN_BYTES = 8000
_BYTES_A_TOKEN = 4
_POINTER_CHARACTERS = 80
_EXTRAS = ("metadata", "tool_call_id", "is_tool_call")
_MICROSECOND = timedelta(microseconds=1)


@dataclass(frozen=True, slots=True, kw_only=True)
class WindowTurn:
    event_id: str
    role: Role
    content: str
    speaker: str | None
    at: datetime
    metadata: Metadata = field(default_factory=dict)
    tool_call_id: str | None = None
    is_tool_call: bool = False

    @property
    def utterance(self) -> Utterance:
        return Utterance(self.role, self.content, self.speaker, self.tool_call_id, self.is_tool_call)


@dataclass(frozen=True, slots=True, kw_only=True)
class Note:
    id: str
    text: str
    priority: int
    expires_at: float | None
    """Unix time; with none, the note lasts as long as its session."""

    @staticmethod
    def ranked(notes: "Iterable[Note]") -> "list[Note]":
        """Those that have not expired: the highest priority first, and then the newest."""
        live = [note for note in notes if note.expires_at is None or note.expires_at > time.time()]
        return sorted(live, key=lambda note: (note.priority, note.id), reverse=True)


@dataclass(frozen=True, slots=True, kw_only=True)
class SessionMemory:
    turns: list[WindowTurn] = field(default_factory=list)
    """Oldest first."""
    summary: str = ""
    notes: list[Note] = field(default_factory=list)
    """Highest priority first."""
    live_since: datetime | None = None
    """What was said before this is in no part of it: the chat had gone idle, or had not begun."""
    overflowed: bool = False
    """Turns have left the window since then."""
    summary_metadata: Metadata = field(default_factory=dict)
    """What the metadata of all the summary's turns have in common."""


class WindowWriter:
    def __init__(self, redis: Broker, settings: Settings) -> None:
        self._script = redis.register_script(_SCRIPT)
        self._limits = (settings.window_turns, settings.window_tokens * _BYTES_A_TOKEN, settings.session_idle_seconds)

    def add(
        self,
        event: Event,
        note: Note | None = None,
        *,
        publish: bytes | None = None,
        entry_id: str = "",
        pipeline: Pipeline | None = None,
    ) -> None:
        """The event is a turn with an id. With `publish`, that payload goes on the stream in the same step.

        With `entry_id`, nothing is written unless that entry is still on the stream. The note leaves with the turn.
        """
        user = event.user
        stem = session_stem(user, event.session_id)
        # As text within the JSON, since a script that rewrites the turn would round its numbers.
        extras = {name: value for name in _EXTRAS if (value := getattr(event, name))}
        more = [msgspec.json.encode(extras).decode()] if extras else []
        turn = msgspec.json.encode((event.role, fitted(event.content), event.speaker, *more))
        said_at = microseconds_of(event.at) if event.at else ""
        arguments: list[Any] = [stem, event.event_id, turn, said_at, *self._limits, entry_id]
        arguments.append(msgspec.json.encode(note) if note else "")
        arguments += [publish, bar_of(str(event.event_id))] if publish else []
        keys = (*SessionKeys.under(stem), sessions_key(user), bars_key(user), LIVE_STREAM)
        if pipeline is None:
            self._script(keys, arguments)
        else:  # for a script by its hash, a pipeline would first ask whether Redis knows it: one more round trip
            pipeline.eval(_SCRIPT, len(keys), *keys, *arguments)


def read_session(redis: Broker, user: User, session_id: str) -> SessionMemory:
    return read_sessions(redis, [SessionKeys.of(user, session_id)])[0]


def read_sessions(redis: Broker, sessions: list[SessionKeys]) -> list[SessionMemory]:
    pipeline = redis.pipeline(transaction=False)  # which a full Redis would refuse
    for keys in sessions:
        pipeline.zrange(keys.order, 0, -1, withscores=True)
        pipeline.hgetall(keys.turns)
        pipeline.hmget(keys.summary, ["text", "metadata", "live_since", "since"])
        pipeline.hvals(keys.notes)
    replies = pipeline.execute()
    return [_session(*replies[start : start + 4]) for start in range(0, len(replies), 4)]


def _session(
    order: list[tuple[bytes, float]], turns: dict[bytes, bytes], summary: list[bytes | None], notes: list[bytes]
) -> SessionMemory:
    window = []
    for event_id, microseconds in order:
        if event_id not in turns:  # it left between the two reads
            continue
        role, content, speaker, *more = msgspec.json.decode(turns[event_id])
        if role != "system":  # a client of version 0.1.0 puts them there
            extras = (msgspec.json.decode(more[0]) if more else {}) | {"at": time_of(microseconds)}
            window.append(WindowTurn(event_id=event_id.decode(), role=role, content=content, speaker=speaker, **extras))
    text, metadata, live_since, since = summary
    starts = [turn.at for turn in window[:1]] + [time_of(float(start)) for start in (live_since, since) if start]
    return SessionMemory(
        turns=window,
        summary=(text or b"").decode(),
        notes=Note.ranked(msgspec.json.decode(stored, type=Note) for stored in notes),
        live_since=min(starts, default=None),
        overflowed=since is not None,
        summary_metadata=msgspec.json.decode(metadata) if text and metadata else {},
    )


def time_of(microseconds: float) -> datetime:
    return EARLIEST + int(microseconds) * _MICROSECOND


def fitted(content: str) -> str:
    """An oversized paste stays as one line that points to it; the whole is among the episodes."""
    if len(content.encode()) <= _LONGEST_TURN_BYTES:
        return content
    return f"{' '.join(content[:_POINTER_CHARACTERS].split())}… [{len(content):,} characters]"
