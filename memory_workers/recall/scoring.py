"""How well each memory answers a query.

The weights are in units of cosine similarity. Most were fitted on half the users of three labelled sets, checked on the
other half, and rounded; docs/recall.md has the figures.
"""

from dataclasses import dataclass
from datetime import date, datetime
from math import log

import numpy as np
from dateutil.relativedelta import relativedelta
from numpy.typing import NDArray

from memory_workers.extraction.claims import USER
from memory_workers.recall import cues
from memory_workers.recall.index import Said, UserIndex
from memory_workers.recall.keywords import Scores
from memory_workers.recall.periods import Period
from memory_workers.recall.routing import Route
from memory_workers.results import Fact
from memory_workers.settings.recall import RecallSettings

_WORDS, _NEARBY_WORDS, _SESSION_WORDS = 0.7, 0.5, 0.15
_ANSWERS_WORDS, _ANSWERS_MEANING = 0.1, 0.25
_SPEAKER, _SLOT, _TIME = 0.2, 0.35, 0.6
_TELLS_WHEN, _TELLS_LIMIT, _LENGTH, _ONLY_ASKS, _ASSISTANT = 0.2, 0.2, 0.09, -0.06, -0.1

_MEANING_WITHOUT_VECTOR = 0.5
"""A memory that has no vector yet is taken to be this similar if it holds all the query's words."""
_ON_TOPIC = 0.22
"""Below this relevance, stating a preference helps less and less to pass the floor."""
_TOLD_WITHIN_DAYS = 4
"""People tell of an event on the day or soon after."""


@dataclass(frozen=True, slots=True)
class Matches:
    """Signals for every row of an index."""

    signals: dict[str, Scores]
    total: Scores
    borrowed: Scores
    """What a row owes to its surroundings alone. It orders rows, but lifts none over the floor."""


@dataclass(slots=True)
class Candidate:
    row: int
    score: float
    relevance: float
    """The part of the score that is held against the floor."""
    signals: dict[str, float]


def match(index: UserIndex, route: Route, similarity: Scores | None, session_id: str | None = None) -> Matches:
    """`similarity` is NaN for a row that has no vector, and `session_id` names the chat that is going on."""
    by_term = index.keywords.match(route.terms)
    words = by_term.sum(axis=0)
    meaning = _MEANING_WITHOUT_VECTOR * words
    if similarity is not None:
        meaning = np.where(np.isnan(similarity), meaning, similarity)
    nearby = _NEARBY_WORDS * (_spread(_spread(by_term, index.links), index.links).sum(axis=0) - words)
    asked = _from_question(index, words)
    signals = {
        "meaning": meaning,
        "words": _WORDS * words,
        "nearby": nearby,
        "answer": _ANSWERS_WORDS * asked + _ANSWERS_MEANING * _from_question(index, meaning - meaning.mean()).clip(0),
        "session": _SESSION_WORDS * _best_in_session(index, words),
    }
    if route.speakers or route.asks_assistant:
        wanted = route.speakers or {"assistant"}
        signals["speaker"] = _SPEAKER * np.array([voice in wanted for voice in index.voices])
    if route.slots:
        signals["slot"] = _SLOT * np.array([False] * len(index.turns) + [_fills(fact, route) for fact in index.facts])
    borrowed = signals["session"] + (nearby - words - asked).clip(0)
    if route.period and route.recollects:
        signals["time"] = _TIME * _closeness(index.days, route.period)
    elif route.period:  # "a table for 10 March" may not be about the past at all
        signals["time"] = _TIME / 2 * _closeness(index.days, route.period)
        borrowed = borrowed + signals["time"]
    elif route.last_time:
        signals["time"] = _TIME / 2 * _previous_session(index, session_id)
    return Matches(signals, np.add.reduce(list(signals.values())), borrowed)


def weigh(
    index: UserIndex, route: Route, matches: Matches, rows: list[int], now: datetime, settings: RecallSettings
) -> list[Candidate]:
    """Adds the signals that need a look at the text, which is why only a shortlist gets them."""
    columns = np.array([matches.total - matches.borrowed, *matches.signals.values()])[:, rows].T.tolist()
    ages = ((now.timestamp() - index.seconds[rows]) / 86400).clip(0)
    freshness = (settings.freshness_weight * 0.5 ** (ages / settings.freshness_half_life_days)).tolist()
    candidates = []
    for row, (relevance, *values), fresh in zip(rows, columns, freshness, strict=True):
        signals = dict(zip(matches.signals, values, strict=True), freshness=fresh)
        entry, text = index.entries[row], index.folded[row]
        if route.asks_when and cues.TELLS_WHEN.search(text):
            signals["dated"] = _TELLS_WHEN
        if index.voices[row] == "assistant":
            signals.setdefault("speaker", _ASSISTANT)
        elif route.requests and cues.TELLS_LIMIT.search(text):
            signals["preference"] = _TELLS_LIMIT
            relevance += _TELLS_LIMIT * min(max(relevance, 0) / _ON_TOPIC, 1) ** 2
        if isinstance(entry, Said):
            signals["substance"] = _substance(text)
        else:
            signals["importance"] = settings.importance_weight * entry.importance
            signals["confidence"] = settings.confidence_weight * entry.confidence
        candidates.append(Candidate(row, sum(signals.values()), relevance, signals))
    return candidates


def _substance(folded: str) -> float:
    """A remark of a few words, or one that ends by asking, seldom holds an answer."""
    length = min(max(len(folded.encode()), 20), 300)
    return _LENGTH * log(length / 100) + _ONLY_ASKS * folded.endswith("?")


def _fills(fact: Fact, route: Route) -> bool:
    return fact.slot in route.slots and fact.subject in (route.speakers or (USER,))


def _spread(by_term: Scores, links: Scores) -> Scores:
    """Lets each row count a term that the row before or after it holds."""
    spread = by_term.copy()
    np.maximum(spread[:, 1:], by_term[:, :-1] * links, out=spread[:, 1:])
    np.maximum(spread[:, :-1], by_term[:, 1:] * links, out=spread[:, :-1])
    return spread


def _from_question(index: UserIndex, values: Scores) -> Scores:
    """Gives each row the value of the question that it answers."""
    return np.concatenate([[0], (values * index.asks)[:-1] * (index.links == 1)])


def _best_in_session(index: UserIndex, values: Scores) -> Scores:
    best: Scores = np.zeros(len(index), values.dtype)
    np.maximum.at(best, index.sessions, values)
    return best.take(index.sessions)


def _previous_session(index: UserIndex, current: str | None) -> Scores:
    earlier = [row for row, turn in enumerate(index.turns) if turn.session_id != current]
    latest = index.sessions[max(earlier, key=index.seconds.__getitem__)] if earlier else -1
    return np.where(index.sessions == latest, 1.0, 0.0)


def _closeness(days: NDArray[np.intp], period: Period) -> Scores:
    spans = [(period.first, period.last)]
    if period.any_year:
        years = range(date.fromordinal(days.min()).year, date.fromordinal(days.max()).year + 1)[-20:]
        spans = [(period.first + relativedelta(year=year), period.last + relativedelta(year=year)) for year in years]
    away = [np.maximum(3 * (first.toordinal() - days), days - last.toordinal()) for first, last in spans]
    closeness: Scores = np.exp(-np.minimum.reduce(away).clip(0, 100) / _TOLD_WITHIN_DAYS)
    return closeness
