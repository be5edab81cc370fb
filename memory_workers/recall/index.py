"""One user's memories as rows: first the turns, then the facts."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from datetime import UTC, datetime, timezone
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from memory_workers.recall.keywords import KeywordIndex, Rows, Scores, Texts
from memory_workers.recall.normalising import normalise_each
from memory_workers.recall.surplus import Surplus, surplus_of
from memory_workers.recall.turn_log import FIRST_UNIX_DAY, Said, TurnLog, zone_of
from memory_workers.results import Fact


class FactList:
    """The active and the superseded facts, with what is derived from them alone. Most new turns leave it as it is."""

    def __init__(self, facts: Sequence[Fact], whole: "FactList | None" = None) -> None:
        """`whole` is the list that a filter has narrowed to these."""
        self.facts, self.whole = facts, whole
        self.normalised = normalise_each([fact.text for fact in facts])
        self.texts = Texts(self.normalised)
        self.seconds = np.array([fact.last_mentioned_at.timestamp() for fact in facts], float)

    @cached_property
    def number_of(self) -> dict[str, int]:
        return {fact.id: number for number, fact in enumerate(self.facts)}

    @cached_property
    def by_source(self) -> dict[str, list[int]]:
        numbers = defaultdict(list)
        for number, fact in enumerate(self.facts):
            for source in fact.sources:
                numbers[source].append(number)
        return dict(numbers)

    @cached_property
    def active_by_slot(self) -> dict[tuple[str, str], list[int]]:
        """By subject and slot."""
        numbers = defaultdict(list)
        for number, fact in enumerate(self.facts):
            if fact.state == "active":
                numbers[fact.subject, fact.slot].append(number)
        return dict(numbers)

    @cached_property
    def ended_by_value(self) -> dict[str, list[Fact]]:
        """By the normalised value."""
        ended = [fact for fact in self.facts if fact.state == "superseded"]
        facts = defaultdict(list)
        for value, fact in zip(normalise_each([fact.value for fact in ended]), ended, strict=True):
            facts[value].append(fact)
        return dict(facts)

    @cached_property
    def replaced_by(self) -> dict[str, list[int]]:
        """The numbers of the facts that each has taken the place of."""
        numbers = defaultdict(list)
        for number, fact in enumerate(self.facts):
            if fact.superseded_by:
                numbers[fact.superseded_by].append(number)
        return dict(numbers)

    @cached_property
    def confined(self) -> list[Fact]:
        """The active ones that hold in one chat only."""
        return [fact for fact in self.facts if fact.session_id and fact.state == "active"]

    def heir_of(self, old: Fact) -> int | None:
        """The active fact at the end of a superseded one's line."""
        for _ in self.facts:
            if (number := self.number_of.get(old.superseded_by or "")) is None:
                break
            if (old := self.facts[number]).state == "active":
                return number
        return None


class UserIndex:
    """What it says never changes, so threads share it freely."""

    def __init__(self, log: TurnLog, known: FactList) -> None:
        self.log, self.known = log, known
        self.turns, self.facts = log.turns, known.facts
        self.keywords = KeywordIndex(log.texts, known.texts)
        self.seconds = np.concatenate([log.seconds, known.seconds])
        facts = np.arange(len(self.turns), len(self))
        self.previous, self.following = np.concatenate([log.previous, facts]), np.concatenate([log.following, facts])
        self.links = self._for_all_rows(log.links)
        self.links_ahead = self.links[self.following] * (self.following != np.arange(len(self)))
        self.goes_on = (self.links > 0) & (self.links < 1), (self.links_ahead > 0) & (self.links_ahead < 1)
        """Whether the same voice said the previous row, and the following."""
        self.answers = self._for_all_rows((log.links == 1) & log.asking[log.previous])
        """Whether each row answers a question."""
        self._surpluses: dict[int, Surplus] = {}

    def __len__(self) -> int:
        return len(self.turns) + len(self.facts)

    def entry(self, row: int) -> Said | Fact:
        return self.turns[row] if row < len(self.turns) else self.facts[row - len(self.turns)]

    def normalised(self, row: int) -> str:
        return self.turns[row].normalised if row < len(self.turns) else self.known.normalised[row - len(self.turns)]

    def voice(self, row: int) -> str:
        return voice_of(self.entry(row))

    def said_by(self, voices: Collection[str]) -> NDArray[np.bool_]:
        numbers = [self.log.voice_numbers.get(voice, -1) for voice in voices]
        of_facts = np.array([fact.subject in voices for fact in self.facts], bool)
        return np.concatenate([np.isin(self.log.voices, numbers), of_facts])

    def time_of(self, row: int) -> datetime:
        entry = self.entry(row)
        return entry.at if isinstance(entry, Said) else entry.last_mentioned_at

    @cached_property
    def zone(self) -> timezone:
        """The UTC offset of the latest turn, which decides when the user's "yesterday" was."""
        return zone_of(self.turns[self.log.seconds.argmax()].utc_offset) if self.turns else UTC

    @cached_property
    def days(self) -> NDArray[np.intp]:
        """The speaker's calendar day of each row, as an ordinal."""
        offsets = self._for_all_rows(self.log.utc_offsets)
        return np.array((self.seconds + offsets) // 86400 + FIRST_UNIX_DAY, np.intp)

    def facts_from(self, event_id: str) -> list[int]:
        """The rows of the facts that the event states."""
        return self.fact_rows(numbers) if (numbers := self.known.by_source.get(event_id)) else []

    def fact_rows(self, numbers: Iterable[int]) -> list[int]:
        return [len(self.turns) + number for number in numbers]

    def rows_of(self, events: Iterable[str]) -> list[int]:
        return [row for event in events if (row := self.log.row_of(event)) is not None]

    def surplus(self, row: int, facts: list[int]) -> Surplus:
        """Of the turn in this row, over the facts that it states."""
        if row not in self._surpluses:
            self._surpluses[row] = surplus_of(self.turns[row], " ".join(map(self.normalised, facts)))
        return self._surpluses[row]

    def _for_all_rows(self, of_turns: NDArray[np.bool_] | Rows | Scores) -> Scores:
        return np.concatenate([of_turns, np.zeros(len(self.facts), np.float32)], dtype=np.float32)


def voice_of(entry: Said | Fact) -> str:
    return entry.speaker or entry.role if isinstance(entry, Said) else entry.subject
