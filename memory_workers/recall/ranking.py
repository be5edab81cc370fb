"""From scores to an ordered list in which nothing is outdated unawares and nothing is said twice."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from itertools import filterfalse, islice
from typing import NamedTuple

import numpy as np

from memory_workers.common.terms import weighted_terms
from memory_workers.common.text import normalise
from memory_workers.extraction.slots import NOTE, OTHER
from memory_workers.recall.filters import Filters
from memory_workers.recall.index import UserIndex
from memory_workers.recall.items import Item, excerpt, fact_item, turn_item
from memory_workers.recall.keywords import Rows, Scores
from memory_workers.recall.leads import leads_from
from memory_workers.recall.outdated import Outdated, Staleness, never_held
from memory_workers.recall.routing import Route, is_small_talk
from memory_workers.recall.scoring import Candidate, Matches, match, weigh
from memory_workers.recall.turn_log import Said
from memory_workers.results import Fact, Omission
from memory_workers.settings.recall import RecallSettings

OUTDATED = "states a superseded value"

_NEAR_MISS = 0.4
"""The part of the floor that a row must reach to be weighed at all."""
_SOUGHT = 0.2
"""The keyword signal at which a query is after something else that an outdated turn says."""
_LEAD = 0.2
"""The part of a hit's relevance that it passes on to the other mentions of a person in it."""
_FILLER_BYTES, _FILLER_TERMS = 60, 3
_SORTED_AT_FIRST = 2000


class Part(NamedTuple):
    """One of the things that a query asks."""

    route: Route
    similarity: Scores | None = None


@dataclass(kw_only=True)
class Ranking:
    """One query against one index."""

    index: UserIndex
    staleness: Staleness
    parts: Sequence[Part]
    settings: RecallSettings
    now: datetime
    salience: Scores | None = None
    session_id: str | None = None
    filters: Filters | None = None
    single: frozenset[str] = frozenset()
    """The slots that hold one value."""
    live: frozenset[str] = frozenset()
    """The events whose words the reader gets anyway, in the live session."""
    standing: Collection[int] = frozenset()
    """The rows of the profile and the agenda. They are weighed, relevant or not, and quote nothing."""
    candidates: dict[int, Candidate] = field(default_factory=dict)
    _heirs: dict[int, list[int]] = field(default_factory=dict)

    def run(self, depth: int) -> Iterator[Item | Omission]:
        """The best `depth` rows for each part, best first, each as an item or with the reason to leave it out."""
        weighed = [self._weigh(part, depth) for part in self.parts] if len(self.index) else []
        # Each part's best comes level with the best of all, so that a part that matches well crowds out no other.
        tops = [max((each.score for each in candidates), default=0) for candidates in weighed]
        for candidates, top in zip(weighed, tops, strict=True):
            for each in candidates:
                if top < max(tops):
                    _raise(each, "part", max(tops) - top)
                if each.row not in self.candidates or each.score > self.candidates[each.row].score:
                    self.candidates[each.row] = each
        return self._distinct(sorted(self.candidates.values(), key=lambda each: -each.score))

    def weighed(self, rows: list[int]) -> list[Candidate]:
        """Any rows at all, each against the part of the query that it suits best."""
        by_part = [weigh(self.index, self._match(part), rows, self.now, self.settings) for part in self.parts]
        return [max(candidates, key=lambda each: each.relevance) for candidates in zip(*by_part, strict=True)]

    def admits(self, row: int) -> bool:
        entry = self.index.entry(row)
        if isinstance(entry, Fact):
            if not self.holds_here(entry) or never_held(entry):
                return False
        elif entry.role == "tool" and entry.session_id != self.session_id:
            return False
        return self.filters is None or self.filters.admit(self.index, row)

    def holds_here(self, fact: Fact) -> bool:
        if fact.session_id is None:
            return (fact.subject, fact.slot) not in self._overridden
        return fact.session_id == self.session_id

    @cached_property
    def _overridden(self) -> set[tuple[str, str]]:
        """A value for this chat only ("for now, answer in English") sets the lasting one aside."""
        local = (fact for fact in self.index.known.confined if fact.session_id == self.session_id)
        return {(fact.subject, fact.slot) for fact in local if fact.slot in self.single}

    def _match(self, part: Part) -> Matches:
        return match(self.index, part.route, part.similarity, self.salience, self.session_id)

    def _weigh(self, part: Part, depth: int) -> list[Candidate]:
        index, route = self.index, part.route
        matches = self._match(part)
        near = np.flatnonzero(matches.relevance >= _NEAR_MISS * self.settings.relevance_floor)
        rows = list(islice(filter(self.admits, _best_first(near, matches.total[near])), depth))
        sure = [row for row in rows[:3] if matches.relevance[row] >= self.settings.relevance_floor]
        leads = {row: hit for row, hit in reversed(list(leads_from(index, sure, set(route.terms)))) if self.admits(row)}
        rows += sorted(leads.keys() - rows)
        heirs = {row: found for row in rows if (found := list(filter(self.admits, self._stand_ins(row, route))))}
        rows += sorted(set(self.standing).union(*heirs.values()).difference(rows))
        candidates = {each.row: each for each in weigh(index, matches, rows, self.now, self.settings)}
        for row, hit in leads.items():
            gain = min(_LEAD * candidates[hit].relevance, max(candidates[hit].score - candidates[row].score, 0) * 0.9)
            candidates[row].relevance += gain
            _raise(candidates[row], "lead", gain)
        for row in sorted(heirs):  # turns come before facts, so a score can pass on through an old fact
            _bequeath(candidates[row], [candidates[heir] for heir in heirs[row]])
        self._heirs |= heirs
        return list(candidates.values())

    def _stand_ins(self, row: int, route: Route) -> list[int]:
        """The facts that say all that a turn says, or the one that has replaced a fact; in a history, the reverse."""
        entry = self.index.entry(row)
        if isinstance(entry, Said):
            rows = self.index.facts_from(entry.event_id)
            return [] if not rows or self._says_more(row, rows, route) else rows
        if route.history:
            return self.index.fact_rows(self.index.known.replaced_by.get(entry.id, ()))
        heir = self.index.known.heir_of(entry)
        return [] if heir is None else self.index.fact_rows([heir])

    def _says_more(self, row: int, facts: list[int], route: Route) -> bool:
        """What a model has read of a turn stands for it, unless the query is after the turn's other words."""
        surplus = self.index.surplus(row, facts)
        by_model = any(self.index.facts[fact - len(self.index.turns)].slot in (OTHER, NOTE) for fact in facts)
        return _seeks(route, surplus.terms) or (surplus.weighty and (route.recollects or not by_model))

    def _distinct(self, ordered: list[Candidate]) -> Iterator[Item | Omission]:
        """A fact and a turn that says more share a place: the turn alone if it is better, else the fact quotes it."""
        wordings: set[tuple[str, str]] = set()
        placed: set[int] = set()
        quoted: set[int] = set()
        for candidate in ordered:
            row = candidate.row
            wording = self.index.voice(row), self.index.normalised(row)
            weighed = (self.candidates.get(turn) for turn in self._source_rows(row))
            sources = [source.row for source in weighed if source and not self._objection(source)]
            objection = self._objection(candidate)
            if reason := objection or _repetition(row in quoted, wording in wordings, placed & {*sources}):
                yield Omission(hit=self._item(candidate).hit, reason=reason)
                continue
            fresh = (turn for turn in reversed(sources) if turn not in quoted and not self.staleness.of_row(turn))
            quote = next(fresh, None)
            wordings.add(wording)
            placed.add(row)
            if quote is not None:
                quoted.add(quote)
                wordings.add((self.index.voice(quote), self.index.normalised(quote)))
            yield self._item(candidate, quote)

    def _source_rows(self, row: int) -> list[int]:
        entry = self.index.entry(row)
        if isinstance(entry, Said) or row in self.standing:
            return []
        rows = self.index.rows_of(filterfalse(self.live.__contains__, entry.sources))
        return [turn for turn in rows if turn not in self.standing]

    def _objection(self, candidate: Candidate) -> str | None:
        entry, route = self.index.entry(candidate.row), candidate.matches.route
        if candidate.relevance < self.settings.relevance_floor:
            return too_weak(candidate.relevance, self.settings.relevance_floor)
        if isinstance(entry, Fact):
            return "superseded" if entry.state == "superseded" and not route.history else None
        old = self.staleness.of_row(candidate.row)
        if old and not (_wanted_though(old, candidate) or self._rest_sought(entry, old, candidate)):
            return OUTDATED
        if candidate.row in self._heirs:
            return "stated by a fact"
        if _is_filler(entry, route):
            return "says nothing"
        facts = [self.index.entry(row) for row in self.index.facts_from(entry.event_id)]
        elsewhere = any(isinstance(fact, Fact) and not self.holds_here(fact) for fact in facts)
        return "does not hold in this session" if elsewhere and self._stand_ins(candidate.row, route) else None

    def _rest_sought(self, turn: Said, old: Outdated, candidate: Candidate) -> str:
        """What still holds of an outdated turn, if the query is after that and not the old value."""
        route = candidate.matches.route
        if old.fact.slot in route.slots or not candidate.signals["words"]:
            return ""
        rest = self.staleness.rest_of(candidate.row, turn.text)
        return rest if _seeks(route, weighted_terms(normalise(rest))) else ""

    def _item(self, candidate: Candidate, quote: int | None = None) -> Item:
        entry, terms = self.index.entry(candidate.row), candidate.matches.route.terms
        if isinstance(entry, Said):
            old = self.staleness.of_row(candidate.row)
            if old and not _wanted_though(old, candidate) and (rest := self._rest_sought(entry, old, candidate)):
                return turn_item(entry, candidate, f"… {rest}", outdated=False)
            return turn_item(entry, candidate, excerpt(entry, terms), outdated=old is not None)
        words = "" if quote is None else excerpt(self.index.turns[quote], terms)
        return fact_item(entry, self.now.date(), candidate, words)


def too_weak(relevance: float, floor: float) -> str:
    return f"too weak: relevance {relevance:.2f}, floor {floor:.2f}"


def _best_first(rows: Rows, totals: Scores) -> Iterator[int]:
    """Few are ever taken, so of a large user's rows the rest are sorted only if those run out."""
    least = np.partition(totals, -_SORTED_AT_FIRST)[-_SORTED_AT_FIRST] if len(rows) > _SORTED_AT_FIRST else -np.inf
    for chosen in (totals > least, totals <= least):
        yield from rows[chosen][(-totals[chosen]).argsort(kind="stable")].tolist()


def _seeks(route: Route, terms: Iterable[str]) -> bool:
    """By a word, or by most of a query as short as 我妈怎么样."""
    weight = sum(route.terms.get(term, 0) for term in terms)
    return weight >= 1 or 2 * weight > sum(route.terms.values())


def _wanted_though(old: Outdated, candidate: Candidate) -> bool:
    route = candidate.matches.route
    if route.history:
        return not never_held(old.fact)
    other_matter = old.fact.slot not in route.slots and candidate.signals["words"] >= _SOUGHT
    return other_matter and (route.recollects or not old.stated) and not never_held(old.fact)


def _is_filler(turn: Said, route: Route) -> bool:
    """ "Got it." scores by the turns around it. A bare "Leeds" may answer one of them, unless the assistant said it."""
    if turn.kind != "turn" or len(turn.text.encode()) > _FILLER_BYTES // (1 if turn.role == "assistant" else 2):
        return False
    terms = weighted_terms(turn.normalised)
    if not terms.keys().isdisjoint(route.terms):
        return False
    idle = turn.role == "assistant" and not route.asks_assistant and not any(map(str.isdigit, turn.text))
    return is_small_talk(turn.text) or not terms or (idle and sum(terms.values()) <= _FILLER_TERMS)


def _raise(candidate: Candidate, signal: str, gain: float) -> None:
    candidate.own[signal] = candidate.own.get(signal, 0) + gain
    candidate.score += gain


def _bequeath(candidate: Candidate, heirs: list[Candidate]) -> None:
    best = max(heirs, key=lambda heir: heir.score)
    best.relevance = max(best.relevance, candidate.relevance)
    if candidate.score > best.score:
        _raise(best, "inherited", candidate.score - best.score)


def _repetition(quoted: bool, same_words: bool, sources_placed: set[int]) -> str | None:
    if quoted:
        return "quoted with its fact"
    if sources_placed:
        return "its source turn is shown"
    return "repeats a better item" if same_words else None
