"""What a context says of a user whatever the query: who they are, and what is coming up or open."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from datetime import date, timedelta
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from memory_workers.common.terms import weighted_terms
from memory_workers.common.text import Language, language_of, normalise
from memory_workers.extraction.phrases import words
from memory_workers.extraction.slots import NOTE, OTHER, Slots
from memory_workers.providers.embeddings import Vectors
from memory_workers.recall.changes import CLEARLY_NEWS, changed_by
from memory_workers.recall.index import UserIndex
from memory_workers.recall.items import Item, Section, Standing, fact_item, quotation_item
from memory_workers.recall.keywords import Rows, holds
from memory_workers.recall.outdated import Staleness
from memory_workers.recall.surplus import unstated
from memory_workers.recall.vectors import HeldRemark
from memory_workers.results import Fact

_WORTH = {"vital": 0.9, "change": 0.85, "plan": 0.8, "open": 0.75, "promise": 0.75, "work": 0.75, "life": 0.7}
_WORTH_OF_A_TASTE = 0.5
_WEIGHTY_IMPORTANCE, _ESSENTIAL_IMPORTANCE = 0.65, 0.85
_SURELY_VITAL = 0.75
_VITAL_FACT, _UPCOMING, _FRESH = 0.15, 0.15, 0.05
_FREE_FACTS_OF_A_MODEL, _SURE_THOUGH_PASSED_OVER, _PASSED_OVER = 3, 0.7, 0.7
"""Where a model reads the chats, a sentence of which it made no fact is seldom worth quoting."""
_HALF_LIFE_DAYS = 90
_OPEN_FOR = timedelta(days=60)
"""An open matter or an undated plan that nobody has mentioned for longer has probably been settled."""
_SOON = timedelta(days=60)
_MOST_CHANGES_SHOWN, _MOST_NOTES_A_CHANGE = 3, 2
_SAYS_MORE_TERMS = 2


class Remarks(NamedTuple):
    of_turns: dict[int, HeldRemark]
    """By row."""
    of_facts: dict[str, HeldRemark]
    matrix: Vectors
    telling_rows: Rows
    """In order. Of a long history, `of_turns` has only some of them."""


@dataclass(slots=True)
class Sketches:
    """What one portrait of a user hands on to the next, which differs by a line or two."""

    links: dict[int, list[int]] = field(default_factory=dict)
    quotations: dict[tuple[int, tuple[tuple[str, str], ...]], Item | None] = field(default_factory=dict)
    """By the row, and the texts and states of the facts that it states."""
    line_tokens: dict[str, int] = field(default_factory=dict)


class Portrait:
    """Of one set of facts and remarks, on one day."""

    def __init__(
        self, index: UserIndex, staleness: Staleness, remarks: Remarks, slots: Slots, today: date, sketches: Sketches
    ) -> None:
        self.known, self.remarks, self.today, self.sketches = index.known, remarks.of_facts, today, sketches
        self._index, self._staleness, self._slots, self._telling = index, staleness, slots, remarks.of_turns
        self._telling_rows = remarks.telling_rows
        self._changes = changed_by(index, self._telling, remarks.matrix, sketches.links) if self._telling else {}
        self._quotations: dict[int, Item | None] = {}
        self.fitted: list[Item] | None = None
        """The items that fit the profile's tokens, once a context has worked that out."""

    @cached_property
    def language(self) -> Language | None:
        """The user's, by what they have said of late."""
        said = [turn.text[:200] for turn in self._index.turns[-200:] if turn.role == "user"]
        sample = " ".join(said or (fact.text for fact in self._index.facts[-20:]))
        return language_of(sample) if sample else None

    @cached_property
    def _is_read_by_a_model(self) -> bool:
        return sum(fact.slot == OTHER for fact in self._index.facts) >= _FREE_FACTS_OF_A_MODEL

    @cached_property
    def _vital_events(self) -> set[str]:
        return {self._index.turns[row].event_id for row, remark in self._telling.items() if remark.sort == "vital"}

    def items(self, admitted: Callable[[Item], bool]) -> Iterator[Item]:
        """The most worthy first."""
        facts: list[Fact | int] = [fact for fact in self._index.facts if fact.state == "active"]
        placed = [(standing, what) for what in [*facts, *self._telling] if (standing := self._standing_of(what))]
        shown: set[tuple[str, date | None]] = set()
        for standing, what in sorted(placed, key=lambda pair: (not pair[0].essential, -pair[0].worth)):
            item = self.quotation(what) if isinstance(what, int) else fact_item(what, self.today)
            if item and admitted(item) and (wording := (item.hit.text, standing.due)) not in shown:
                shown.add(wording)
                yield self.with_changes(replace(item, section=standing.section, standing=standing), admitted)

    def with_changes(self, item: Item, admitted: Callable[[Item], bool], surely: bool = False) -> Item:
        """With the later sentences that change it, and those that change them; `surely`, only the clear ones."""
        rows = self._index.rows_of(item.hit.sources[-1:])
        if not rows or rows[0] not in self._changes:
            return item
        later: set[int] = set()
        while rows:
            rows = [row for earlier in rows for row in self._changes.get(earlier, ()) if row not in later]
            rows = [row for row in rows if not surely or self._telling[row].change >= CLEARLY_NEWS]
            later.update(rows)
        shown = [change for row in sorted(later, key=self._index.time_of) for change in self._telling_of(row, item)]
        changes = [replace(change, section=item.section) for change in shown if admitted(change)]
        return replace(item, changes=tuple(changes[-_MOST_CHANGES_SHOWN:])) if changes else item

    def _telling_of(self, row: int, earlier: Item) -> list[Item]:
        """A model may note a change, and yet end nothing. Its note then stands for the turn."""
        if quoted := self.quotation(row):
            return [quoted]
        noted = [fact for fact in self._read_in(row) if fact.slot == OTHER and fact.state == "active"]
        return [fact_item(fact, self.today) for fact in noted if fact.id != earlier.hit.id][:_MOST_NOTES_A_CHANGE]

    def _read_in(self, row: int) -> list[Fact]:
        return [self._index.facts[number] for number in self.known.by_source.get(self._index.turns[row].event_id, ())]

    def was_open(self, fact: Fact) -> bool:
        remark = self.remarks.get(fact.id)
        return fact.slot == OTHER and remark is not None and remark.sort == "open"

    def quotation(self, row: int) -> Item | None:
        """What a telling turn says that no fact does."""
        if row not in self._quotations:
            self._quotations[row] = self._quoted(row)
        return self._quotations[row]

    def _quoted(self, row: int) -> Item | None:
        turn, edges = self._index.turns[row], self._telling[row].quoted or []
        read = self._read_in(row)
        if any(fact.slot in (OTHER, NOTE) or fact.session_id for fact in read):
            return None
        parts = [turn.text[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True)]
        old = self._staleness.of_row(row)
        is_by_the_way = old and old.fact not in read
        if old and is_by_the_way and (old.stated or holds(normalise(" ".join(parts)), normalise(old.fact.value))):
            return None
        kept, key = self.sketches.quotations, (row, tuple((fact.text, fact.state) for fact in read))
        if key not in kept:
            more = _beyond_facts(parts, read, self._slots)
            kept[key] = quotation_item(turn, more) if more else None
        return kept[key]

    def _standing_of(self, what: Fact | int) -> Standing | None:
        return self._of_remark(what, self._telling[what]) if isinstance(what, int) else self._of_fact(what)

    def _of_fact(self, fact: Fact) -> Standing | None:
        remark, slot = self.remarks.get(fact.id), self._slots.get(fact.slot)
        sort, said = remark.sort if remark else "", fact.last_mentioned_at.date()
        is_a_plan = fact.kind == "intent"
        if fact.session_id or (is_a_plan and (fact.due or said + _OPEN_FOR) < self.today):
            return None
        is_minor = fact.importance < _WEIGHTY_IMPORTANCE and not (fact.pinned or fact.due)
        if is_minor and fact.slot == OTHER and fact.text.endswith("”") and self._rests_on_idle_turns(fact):
            return None
        is_vital = sort == "vital" or (fact.slot == OTHER and not self._vital_events.isdisjoint(fact.sources[-1:]))
        worth = fact.importance + _VITAL_FACT * is_vital + _freshness(self.today - said)
        if fact.due and fact.due >= self.today:
            return Standing("agenda", worth + _UPCOMING * (fact.due - self.today <= _SOON), due=fact.due)
        if is_a_plan or sort == "open" or (slot and slot.key == "code"):
            return Standing("agenda", worth) if self.today - said <= _OPEN_FOR else None
        leads = fact.slot == "name" or bool(slot and slot.always)
        essential = leads or fact.pinned or fact.importance >= _ESSENTIAL_IMPORTANCE
        return Standing("profile", worth + leads, essential=essential, leads=leads)

    def _rests_on_idle_turns(self, fact: Fact) -> bool:
        """A small model notes jokes too. Where the gate kept only the user's words, the classifier decides."""
        rows, telling = self._index.rows_of(fact.sources[-3:]), self._telling_rows
        return bool(rows) and np.array_equal(telling.searchsorted(rows), telling.searchsorted(rows, "right"))

    def _of_remark(self, row: int, remark: HeldRemark) -> Standing | None:
        said = self._index.turns[row].day
        worth = remark.salience * _WORTH.get(remark.sort, _WORTH_OF_A_TASTE) + _freshness(self.today - said)
        if self._is_read_by_a_model and remark.sort != "promise":
            if remark.salience < _SURE_THOUGH_PASSED_OVER:
                return None
            worth *= _PASSED_OVER
        if remark.due and remark.due >= self.today and remark.sort != "vital":
            return Standing("agenda", worth + _UPCOMING * remark.salience, due=remark.due)
        section: Section = "agenda" if remark.sort in ("plan", "open", "promise") else "profile"
        if section == "agenda" and ((remark.due and remark.sort == "plan") or self.today - said > _OPEN_FOR):
            return None
        return Standing(section, worth, essential=remark.sort == "vital" and remark.salience >= _SURELY_VITAL)


@lru_cache(maxsize=4096)
def _freshness(age: timedelta) -> float:
    return float(_FRESH * 0.5 ** (max(age.days, 0) / _HALF_LIFE_DAYS))


def _beyond_facts(parts: list[str], read: list[Fact], slots: Slots) -> str:
    left = " ".join(piece for part in parts for piece in unstated(part, read, slots, _SAYS_MORE_TERMS))
    # "Big news" only leads up to the fact, while "my knee hurts" is one more.
    leads_up = "".join(parts).startswith(left) and not words("first_person").search(normalise(left))
    if read and sum(weighted_terms(normalise(left)).values()) < _SAYS_MORE_TERMS + leads_up:
        return ""
    return " … ".join(piece for part in parts for piece in unstated(part, read, slots, 1))
