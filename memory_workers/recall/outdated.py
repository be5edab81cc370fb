"""Whether a turn states a value that has since been superseded. Only the few turns that might be shown are asked."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from memory_workers.common.terms import weighted_terms
from memory_workers.common.text import normalise
from memory_workers.extraction.slots import NOTE, OTHER, Slots
from memory_workers.recall.index import UserIndex
from memory_workers.recall.keywords import holds
from memory_workers.recall.surplus import unstated
from memory_workers.results import Fact

_ADDRESSES_USER = re.compile(r"\byou(?:r|'re)?\b|[你您]")
_FIGURE = re.compile(r"[a-z]*\d[\d.]*[a-z]*")
_FEW_WORDS_AROUND = 16
_LONGEST_PARTED = 2000


@dataclass(frozen=True, slots=True)
class Outdated:
    fact: Fact
    stated: bool
    """The turn is the fact's source or the assistant's echo of it. Otherwise it only mentions the value."""


class Staleness:
    """For one index."""

    def __init__(self, index: UserIndex, slots: Slots) -> None:
        self._index, self._slots = index, slots
        self._known: dict[int, Outdated | None] = {}

    def of_row(self, row: int) -> Outdated | None:
        if row >= len(self._index.turns) or not self._index.known.ended_by_value:
            return None
        if row not in self._known:
            self._known[row] = max(self._findings(row), key=lambda found: found.stated, default=None)
        return self._known[row]

    def of_text(self, text: str) -> bool:
        """For a line of a summary, which has no one time or source."""
        said = normalise(text)
        return any(self._is_plain(old, value, said) for value, old in self._mentioned(said)) or any(
            self._retells(old, said) for olds in self._index.known.ended_by_value.values() for old in olds
        )

    def rest_of(self, row: int, text: str) -> str:
        """Of a turn's text, what still holds: "I live in Leeds and my mum is ill" says more than where.

        Nothing, unless each superseded value can be found in it, and so be left out.
        """
        ended = self._ended_from(row) if len(text) <= _LONGEST_PARTED else []
        if not ended or not all(holds(normalise(text), normalise(old.value)) for old in ended):
            return ""
        rest = " … ".join(unstated(text, ended, self._slots, 1))
        return "" if self.of_text(rest) else rest

    def _findings(self, row: int) -> Iterator[Outdated]:
        index, turn = self._index, self._index.turns[row]
        yield from (Outdated(old, stated=True) for old in self._ended_from(row) if not self._is_up_to_date(row, old))
        if turn.kind != "turn":
            return
        previous = int(index.previous[row])
        echoed = self._ended_from(previous) if turn.role == "assistant" and previous != row else []
        yield from (Outdated(old, stated=True) for old in echoed if self._retells(old, turn.normalised))
        for value, old in self._mentioned(turn.normalised):
            if self._is_up_to_date(row, old):
                continue
            while_true = old.valid_from <= turn.at and (old.valid_to is None or turn.at < old.valid_to)
            if old in echoed:
                yield Outdated(old, stated=True)
            elif not self._is_plain(old, value, turn.normalised):
                continue
            elif turn.role == "assistant" and _ADDRESSES_USER.search(turn.normalised):
                # If the user brought it up again, say for a visit, the reply does not stem from a stale memory.
                prompted = previous != row and value in index.normalised(previous)
                if while_true or (turn.at > old.valid_from and not prompted):
                    yield Outdated(old, stated=True)
            elif while_true and turn.speaker in (None, old.subject):
                yield Outdated(old, stated=False)

    def _ended_from(self, row: int) -> list[Fact]:
        known = self._index.known
        read = (known.facts[number] for number in known.by_source.get(self._index.turns[row].event_id, ()))
        return [fact for fact in read if fact.state == "superseded"]

    def _mentioned(self, said: str) -> Iterator[tuple[str, Fact]]:
        """Not where the text gives the new value too, as "York, not Leeds" does, nor inside it: "New York"."""
        for value, olds in self._index.known.ended_by_value.items():
            for old in olds if value in said and holds(said, value) else ():
                current = [normalise(fact.value) for fact in self._current(old)]
                heir = self._heir(old)
                new = normalise(heir.value) if heir else ""
                gives_new = new and holds(said if value in new else said.replace(value, " "), new)
                if value not in current and not gives_new:
                    yield value, old

    def _is_plain(self, old: Fact, value: str, said: str) -> bool:
        """A small number means the old value only beside a word for its slot: "34 years old", but not "bus 34"."""
        if len(value.encode()) >= 3 and not (value.isdigit() and len(value) < 5):
            return True
        place = said.find(value)
        around = said[max(place - _FEW_WORDS_AROUND, 0) : place + len(value) + _FEW_WORDS_AROUND]
        wording = weighted_terms(normalise(old.text)).keys() - {value, "user", "用", "户", "用户"}
        said_of_one = re.search(rf"(?:\b(?:you are|you're|i am|i'm|im|being)|[你您我]才?) ?{re.escape(value)}", around)
        return bool(said_of_one or wording & weighted_terms(around).keys()) or old.slot in self._slots.named_by(around)

    def _retells(self, old: Fact, said: str) -> bool:
        """A free sentence is seldom repeated whole. It shows by a figure that has changed, or by most of its words."""
        if old.slot not in (OTHER, NOTE):
            return False
        was, heir = normalise(old.text), self._heir(old)
        now = normalise(heir.text) if heir else ""
        terms, told = weighted_terms(was).keys() - {"user", "用", "户", "用户"}, weighted_terms(said).keys()
        figures = set(_FIGURE.findall(said))
        if not terms & told or figures & (set(_FIGURE.findall(now)) - set(_FIGURE.findall(was))):
            return False
        changed = figures & (set(_FIGURE.findall(was)) - set(_FIGURE.findall(now)))
        return bool(changed) or 2 * len(terms & told) > len(terms)

    def _is_up_to_date(self, row: int, old: Fact) -> bool:
        """ "I moved from Leeds to York" holds the old value, and is where the new one comes from."""
        turn = self._index.turns[row]
        ended_by_then = old.valid_to is not None and turn.at >= old.valid_to
        return ended_by_then and any(turn.event_id in fact.sources for fact in self._current(old))

    def _heir(self, old: Fact) -> Fact | None:
        number = self._index.known.heir_of(old)
        return None if number is None else self._index.facts[number]

    def _current(self, old: Fact) -> list[Fact]:
        """The active facts that stand where it stood."""
        beside = () if old.slot in (OTHER, NOTE) else self._index.known.active_by_slot.get((old.subject, old.slot), ())
        return [*(self._index.facts[number] for number in beside), *filter(None, [self._heir(old)])]


def never_held(fact: Fact) -> bool:
    """A guess that was rejected."""
    return fact.valid_to == fact.valid_from and fact.superseded_by is None
