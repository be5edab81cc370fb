"""How well each memory answers a query.

The weights are in units of cosine similarity. They were fitted on labelled sets, and rounded; docs/recall.md has the
figures.
"""

from dataclasses import dataclass
from datetime import date, datetime
from functools import lru_cache, reduce
from math import log

import numpy as np
from dateutil.relativedelta import relativedelta
from numpy.typing import NDArray

from memory_workers.common.periods import Period
from memory_workers.extraction.claims import USER
from memory_workers.recall import cues
from memory_workers.recall.index import UserIndex, voice_of
from memory_workers.recall.keywords import Scores
from memory_workers.recall.leads import NAME
from memory_workers.recall.routing import Route
from memory_workers.recall.turn_log import Said
from memory_workers.results import Fact
from memory_workers.settings.recall import RecallSettings

_WORDS, _NEARBY_WORDS, _SESSION_WORDS = 0.48, 0.36, 0.24
_ANSWERS_WORDS, _ANSWERS_MEANING = 0.1, 0.25
_SPEAKER, _SLOT, _TIME = 0.22, 0.3, 0.5
_SALIENCE, _TAKEN_UP, _OF_ONESELF = 0.08, 0.08, 0.06
_BURST, _NEAR_THE_BEST, _NAMES_SOMETHING = 0.3, 0.5, 0.05
_LIST_GOES_ON, _LIST_REACH, _SITTING_SECONDS = 0.7, 4, 3600
_TELLS_WHEN, _TELLS_LIMIT, _LENGTH, _ONLY_ASKS, _ASSISTANT = 0.17, 0.19, 0.07, -0.05, -0.1

_MEANING_WITHOUT_VECTOR = 0.5
"""A memory that has no vector yet is taken to be this similar if it holds all the query's words."""
_ON_TOPIC = 0.22
"""Below this relevance, stating a preference helps less and less to pass the floor."""
_TOLD_WITHIN_DAYS = 4
"""People tell of an event on the day or soon after."""


@dataclass(frozen=True, slots=True)
class Matches:
    """Signals for every row of an index."""

    route: Route
    signals: dict[str, Scores]
    total: Scores
    relevance: Scores
    """Without what a row owes to its surroundings alone, which orders rows, but lifts none over the floor."""


@dataclass(slots=True)
class Candidate:
    row: int
    score: float
    relevance: float
    """The part of the score that is held against the floor."""
    own: dict[str, float]
    """The signals that only a shortlisted row gets."""
    matches: Matches

    @property
    def signals(self) -> dict[str, float]:
        return {name: scores.item(self.row) for name, scores in self.matches.signals.items()} | self.own


def match(
    index: UserIndex, route: Route, similarity: Scores | None, salience: Scores | None, session_id: str | None = None
) -> Matches:
    """`similarity` is NaN for a row that has no vector, and `session_id` names the chat that is going on."""
    by_term = index.keywords.match(route.terms)
    words = by_term.sum(axis=0)
    meaning = _MEANING_WITHOUT_VECTOR * words
    if similarity is not None:
        np.copyto(meaning, similarity, where=~np.isnan(similarity))
    nearby = _NEARBY_WORDS * (_spread(_spread(by_term, index), index).sum(axis=0) - words)
    asked = _from_question(index, words)
    above_average = np.maximum(meaning - meaning.sum() / len(index), 0)
    signals = {
        "meaning": meaning,
        "words": _WORDS * words,
        "nearby": nearby,
        "answer": _ANSWERS_WORDS * asked + _ANSWERS_MEANING * _from_question(index, above_average),
        "session": _SESSION_WORDS * _best_in_session(index, words),
    }
    if route.speakers or route.asks_assistant:
        signals["speaker"] = _SPEAKER * index.said_by(route.speakers or {"assistant"})
    if route.slots:
        signals["slot"] = np.zeros(len(index), np.float32)
        signals["slot"][len(index.turns) :] = [_SLOT * _fills(fact, route) for fact in index.facts]
    borrowed = signals["session"] + np.maximum(nearby - words - asked, 0)
    if salience is not None and not route.asks_assistant:
        signals["salience"] = _SALIENCE * salience
        borrowed = borrowed + signals["salience"]
    signals["taken_up"] = _TAKEN_UP * meaning.take(index.following) * (index.links_ahead > 0)
    borrowed = borrowed + signals["taken_up"]
    if route.period and route.recollects:
        signals["time"] = _TIME * _closeness(index.days, route.period)
    elif route.period:  # "a table for 10 March" may not be about the past at all
        signals["time"] = _TIME / 2 * _closeness(index.days, route.period)
        borrowed = borrowed + signals["time"]
    elif route.last_time:
        signals["time"] = _TIME / 2 * _previous_session(index, session_id)
    total = reduce(np.add, signals.values())
    signals["burst"] = _BURST * _from_same_voice(index, np.maximum(total - total.max() + _NEAR_THE_BEST, 0))
    relevance = total - borrowed
    if route.asks_for_a_list:  # "also on lisinopril" is an item only by what was said around it
        relevance = np.maximum(relevance, _LIST_GOES_ON * _in_one_sitting(index, relevance))
    return Matches(route, signals, total + signals["burst"], relevance)


def weigh(
    index: UserIndex, matches: Matches, rows: list[int], now: datetime, settings: RecallSettings
) -> list[Candidate]:
    """Adds the signals that need a look at the text, which is why only a shortlist gets them."""
    route, chosen = matches.route, np.array(rows, np.intp)
    ages = np.maximum(now.timestamp() - index.seconds[chosen], 0) / 86400
    freshness = settings.freshness_weight * np.exp2(ages / -settings.freshness_half_life_days)
    columns = (column.tolist() for column in (matches.total[chosen], matches.relevance[chosen], freshness))
    candidates = []
    for row, total, relevance, fresh in zip(rows, *columns, strict=True):
        entry, text = index.entry(row), index.normalised(row)
        own = {"freshness": fresh}
        if route.asks_when and cues.TELLS_WHEN.search(text):
            own["dated"] = _TELLS_WHEN
        if voice_of(entry) == "assistant":
            if "speaker" not in matches.signals:
                own["speaker"] = _ASSISTANT
        elif route.requests and cues.TELLS_LIMIT.search(text):
            own["preference"] = _TELLS_LIMIT
            relevance += _TELLS_LIMIT * min(max(relevance, 0) / _ON_TOPIC, 1) ** 2
        if isinstance(entry, Said):
            own["substance"] = (
                _substance(len(text.encode()))
                + _ONLY_ASKS * text.endswith("?")
                + _OF_ONESELF * (entry.role == "user" and bool(cues.OF_ONESELF.search(text)))
                + _NAMES_SOMETHING * bool(NAME.search(entry.text, 0, 400))
            )
        else:
            own["substance"] = _OF_ONESELF
            own["importance"] = settings.importance_weight * entry.importance
            own["confidence"] = settings.confidence_weight * entry.confidence
        candidates.append(Candidate(row, sum(own.values(), total), relevance, own, matches))
    return candidates


@lru_cache(maxsize=1024)
def _substance(size: int) -> float:
    """A remark of a few words seldom holds an answer. The size is in bytes, which suits both languages."""
    return _LENGTH * log(min(max(size, 20), 300) / 100)


def _fills(fact: Fact, route: Route) -> bool:
    return fact.slot in route.slots and fact.subject in (route.speakers or (USER,))


def _spread(by_term: Scores, index: UserIndex) -> Scores:
    """Lets each row count a term that the row before or after it holds."""
    spread: Scores = np.maximum(by_term, by_term.take(index.previous, axis=1) * index.links)
    np.maximum(spread, by_term.take(index.following, axis=1) * index.links_ahead, out=spread)
    return spread


def _in_one_sitting(index: UserIndex, values: Scores) -> Scores:
    """Gives the user's turns the best value of those a few turns away, unless the chat paused in between."""
    sides = [
        (neighbours, links * (abs(index.seconds - index.seconds[neighbours]) < _SITTING_SECONDS))
        for neighbours, links in ((index.previous, index.links), (index.following, index.links_ahead))
    ]
    for _ in range(_LIST_REACH):
        values = reduce(np.maximum, (values[neighbours] * links for neighbours, links in sides), values)
    return values * ~index.said_by({"assistant"})


def _from_question(index: UserIndex, values: Scores) -> Scores:
    """Gives each row the value of the question that it answers."""
    given: Scores = values.take(index.previous) * index.answers
    return given


def _from_same_voice(index: UserIndex, values: Scores) -> Scores:
    """People spread one thought over several messages, so each gets the better value of its sender's next or last."""
    before, after = index.goes_on
    best: Scores = np.maximum(values.take(index.previous) * before, values.take(index.following) * after)
    return best


def _best_in_session(index: UserIndex, values: Scores) -> Scores:
    """A fact is a session of its own."""
    sessions, best = index.log.sessions, np.zeros(len(index.turns), np.float32)
    (rows,) = (values[: len(sessions)] > 0).nonzero()
    np.maximum.at(best, sessions[rows], values[rows])
    return np.concatenate([best.take(sessions), values[len(sessions) :]])


def _previous_session(index: UserIndex, current: str | None) -> Scores:
    latest_first = (-index.log.seconds).argsort(kind="stable").tolist()
    last = next((row for row in latest_first if index.turns[row].session_id != current), None)
    chosen = np.zeros(len(index), np.float32)
    chosen[: len(index.turns)] = last is not None and index.log.sessions == index.log.sessions[last]
    return chosen


def _closeness(days: NDArray[np.intp], period: Period) -> Scores:
    spans = [(period.first, period.last)]
    if period.any_year:
        years = range(date.fromordinal(days.min()).year, date.fromordinal(days.max()).year + 1)[-20:]
        spans = [(period.first + relativedelta(year=year), period.last + relativedelta(year=year)) for year in years]
    away = [np.maximum(3 * (first.toordinal() - days), days - last.toordinal()) for first, last in spans]
    closeness: Scores = np.exp(-np.minimum.reduce(away).clip(0, 100) / _TOLD_WITHIN_DAYS)
    return closeness
