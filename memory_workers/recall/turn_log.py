"""A user's turns in order of arrival, as columns. A new turn extends them, and only its own chat is linked anew."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import date, datetime, timedelta, timezone
from functools import cache
from itertools import count
from typing import Any, NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from memory_workers.recall.keywords import Rows, Scores, Texts
from memory_workers.recall.normalising import normalise_each

FIRST_UNIX_DAY = date(1970, 1, 1).toordinal()
_SAME_VOICE = 0.4


class Said(msgspec.Struct, gc=False):
    """A stored turn or reported episode. Few are ever shown, so only those get a datetime."""

    normalised: str
    id: int
    event_id: str
    kind: str
    session_id: str
    role: str
    speaker: str | None
    seconds: float
    """Unix time."""
    utc_offset: int
    text: str

    @property
    def at(self) -> datetime:
        return datetime.fromtimestamp(self.seconds, zone_of(self.utc_offset))

    @property
    def day(self) -> date:
        return date.fromordinal(int((self.seconds + self.utc_offset) // 86400) + FIRST_UNIX_DAY)


class Turns(NamedTuple):
    """A column for each field, by growing id."""

    ids: Rows
    seconds: Scores
    utc_offsets: Rows
    spoken: NDArray[np.bool_]
    """False for an episode."""
    event_ids: Sequence[str] = ()
    session_ids: Sequence[str] = ()
    roles: Sequence[str] = ()
    speakers: Sequence[str] = ()
    """Empty for a turn that names none."""
    texts: Sequence[str] = ()


_NO_TURNS = Turns(np.empty(0, np.intp), np.empty(0), np.empty(0, np.intp), np.empty(0, bool))


class TurnLog:
    """What it says never changes, so threads share it freely. A turn keeps its row in every later log."""

    def __init__(self, added: Turns = _NO_TURNS, earlier: "TurnLog | None" = None) -> None:
        def column(name: str, new: NDArray[Any]) -> NDArray[Any]:
            return np.concatenate([getattr(earlier, name), new]) if earlier else new

        normalised = normalise_each(added.texts)
        said = _as_said(added, normalised)
        self.turns: list[Said] = earlier.turns + said if earlier else said
        self.texts: Texts = Texts(normalised, earlier.texts if earlier else None)
        # These only ever gain keys, so the later logs share them.
        self._session_numbers: dict[str, int] = earlier._session_numbers if earlier else _numbering()
        self.voice_numbers: dict[str, int] = earlier.voice_numbers if earlier else _numbering()
        self._row_of_event: dict[str, int] = earlier._row_of_event if earlier else {}

        named = frozenset(filter(None, added.speakers))
        voices = [turn.speaker or turn.role for turn in said] if named else added.roles
        self.speakers: frozenset[str] = earlier.speakers | named if earlier else named
        self.ids = column("ids", added.ids)
        self.seconds = column("seconds", added.seconds)
        self.utc_offsets = column("utc_offsets", added.utc_offsets)
        self.sessions = column("sessions", _numbered(added.session_ids, self._session_numbers))
        self.voices = column("voices", _numbered(voices, self.voice_numbers))
        self.spoken = column("spoken", added.spoken)
        self.asking = column("asking", np.array(["?" in text for text in normalised], bool))

        start = len(self.turns) - len(said)
        rows = np.arange(start, len(self.turns))
        self.previous = column("previous", rows.copy())
        """The row said just before in the same chat, or else the row itself. `following` is the same way round."""
        self.following = column("following", rows.copy())
        self._link(np.flatnonzero(np.isin(self.sessions, self.sessions[start:])) if earlier else rows)
        follows = self.spoken & self.spoken[self.previous] & (self.previous != np.arange(len(self.turns)))
        self.links = follows * np.where(self.voices == self.voices[self.previous], _SAME_VOICE, 1).astype(np.float32)
        """How closely each row continues the previous one: fully, if it answers another voice."""

    def row_of(self, event_id: str) -> int | None:
        known = self._row_of_event
        if (indexed := len(known)) < len(self.turns):
            known.update({turn.event_id: row for row, turn in enumerate(self.turns[indexed:], indexed)})
        return row if (row := known.get(event_id, len(self.turns))) < len(self.turns) else None

    def chat_before(self, session_id: str, seconds: float) -> Rows:
        """The rows of a chat's turns from before that time, in the order said."""
        rows = np.flatnonzero(self.sessions == self._session_numbers.get(session_id, -1))
        rows = rows[self.spoken[rows] & (self.seconds[rows] < seconds)]
        in_order: Rows = rows[self.seconds[rows].argsort(kind="stable")]
        return in_order

    def _link(self, rows: Rows) -> None:
        if len(rows):
            order = rows[np.lexsort((self.seconds[rows], self.sessions[rows]))]
            together = self.sessions[order[1:]] == self.sessions[order[:-1]]
            self.previous[order] = self.following[order] = order
            self.previous[order[1:][together]] = order[:-1][together]
            self.following[order[:-1][together]] = order[1:][together]


def _as_said(turns: Turns, normalised: list[str]) -> list[Said]:
    speakers = [speaker or None for speaker in turns.speakers]
    ids, seconds, offsets = turns.ids.tolist(), turns.seconds.tolist(), turns.utc_offsets.tolist()
    kinds = ["turn" if spoken else "episode" for spoken in turns.spoken.tolist()]
    fields = turns.event_ids, kinds, turns.session_ids, turns.roles, speakers, seconds, offsets, turns.texts
    return list(map(Said, normalised, ids, *fields))


def _numbering() -> dict[str, int]:
    """A new name gets the next number."""
    return defaultdict(count().__next__)


def _numbered(names: Sequence[str], numbers: dict[str, int]) -> Rows:
    return np.fromiter(map(numbers.__getitem__, names), np.intp, len(names))


@cache
def zone_of(seconds: int) -> timezone:
    return timezone(timedelta(seconds=seconds))
