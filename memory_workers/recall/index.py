"""One user's memories as rows: first the turns, session by session, then the facts."""

from collections.abc import Iterable, Sequence
from datetime import UTC, datetime, tzinfo
from functools import cached_property
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from memory_workers.recall.keywords import KeywordIndex
from memory_workers.results import Fact
from memory_workers.text import fold

_SAME_VOICE = 0.4


class Said(msgspec.Struct, gc=False):
    """A stored turn or reported episode."""

    id: int
    event_id: str
    kind: str
    session_id: str
    role: str
    speaker: str | None
    text: str
    at: datetime
    """With the UTC offset that it was said in."""
    folded: str = ""

    def __post_init__(self) -> None:
        self.folded = fold(self.text)


def _column(values: Iterable[object], kind: type) -> NDArray[Any]:
    return np.array(list(values), kind)


class UserIndex:
    """Never changed once built, so threads share it freely. `facts` holds the active and the superseded ones."""

    def __init__(self, turns: Iterable[Said], facts: Sequence[Fact]) -> None:
        self.turns = sorted(turns, key=lambda turn: (turn.session_id, turn.at, turn.id))
        self.facts = facts
        self.entries: list[Said | Fact] = [*self.turns, *facts]
        self.folded = [turn.folded for turn in self.turns] + [fold(fact.text) for fact in facts]
        self.keywords = KeywordIndex(self.folded)
        self.times = [turn.at for turn in self.turns] + [fact.last_mentioned_at for fact in facts]
        self.seconds = _column(map(datetime.timestamp, self.times), float)
        self.voices = [turn.speaker or turn.role for turn in self.turns] + [fact.subject for fact in facts]
        self.speakers = {turn.speaker for turn in self.turns if turn.speaker}
        self.asks = _column(["?" in text for text in self.folded], bool)

        voices, sessions = _numbered(self.voices), _numbered([turn.session_id for turn in self.turns])
        self.sessions = np.concatenate([sessions, np.arange(len(sessions), len(self.entries))])
        """A number for each row's session; a fact is a session of its own."""
        spoken = _column([turn.kind == "turn" for turn in self.turns] + [False] * len(facts), bool)
        follows = (self.sessions[1:] == self.sessions[:-1]) & spoken[1:] & spoken[:-1]
        self.links = follows * np.where(voices[1:] == voices[:-1], _SAME_VOICE, 1).astype(np.float32)
        """How closely each row but the first continues the one before it: fully, if it answers another voice."""

    def __len__(self) -> int:
        return len(self.entries)

    @cached_property
    def zone(self) -> tzinfo | None:
        """The UTC offset of the latest turn, which decides when the user's "yesterday" was."""
        return self.times[self.seconds[: len(self.turns)].argmax()].tzinfo if self.turns else UTC

    @cached_property
    def days(self) -> NDArray[np.intp]:
        """The speaker's calendar day of each row, as an ordinal."""
        return _column(map(datetime.toordinal, self.times), np.intp)

    @cached_property
    def facts_from(self) -> dict[str, list[int]]:
        """For each event, the rows of the facts that it states."""
        rows: dict[str, list[int]] = {}
        for row, fact in self.fact_rows():
            for source in fact.sources:
                rows.setdefault(source, []).append(row)
        return rows

    def fact_rows(self) -> Iterable[tuple[int, Fact]]:
        return enumerate(self.facts, len(self.turns))

    def rows_of(self, events: Iterable[str]) -> list[int]:
        return [self._row_of_event[event] for event in events if event in self._row_of_event]

    def current(self, old: Fact) -> list[tuple[int, Fact]]:
        """The active facts that stand where a superseded one stood, with their rows."""
        return [
            (row, fact)
            for row, fact in self.fact_rows()
            if fact.state == "active"
            and (fact.id == old.superseded_by or (fact.subject, fact.slot) == (old.subject, old.slot))
        ]

    @cached_property
    def _row_of_event(self) -> dict[str, int]:
        return {turn.event_id: row for row, turn in enumerate(self.turns)}


def _numbered(names: list[str]) -> NDArray[np.intp]:
    numbers = {name: number for number, name in enumerate(dict.fromkeys(names))}
    return _column(map(numbers.__getitem__, names), np.intp)
