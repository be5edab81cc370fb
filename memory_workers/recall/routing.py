"""Reads a query for what it asks of memory."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date
from difflib import get_close_matches

from memory_workers.common.periods import Period, find_period
from memory_workers.common.terms import weighted_terms
from memory_workers.common.text import normalise
from memory_workers.recall import cues

_JOINT = re.compile(
    r"[?;]+|,?(?= (?:and|also|plus),? (?:also )?(?:what|when|where|who|which|why|how|can|do|did|is|are)\b)"
    r"|[,。 ](?=还有|另外|以及|顺便|再)"
)
_CAPITALISED = re.compile(r"(?<= )[A-Z][a-z]{3,}")
_SAME_NAME = 0.74
_MOST_PARTS = 4
_MOST_TERMS = 96
_BORROWED_WEIGHT = 0.4
_LONGEST_FOLLOW_UP = 80
"""In bytes, which makes a Chinese and an English sentence about equal."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Route:
    terms: dict[str, float]
    speakers: frozenset[str]
    """Those whom the query names."""
    slots: frozenset[str]
    period: Period | None
    last_time: bool
    recollects: bool
    """It asks what happened or was said."""
    requests: bool
    """It asks for advice or help, which the user's tastes and limits bear on."""
    history: bool
    """It asks how things used to be, so outdated values are wanted."""
    asks_when: bool
    asks_assistant: bool
    asks_for_all: bool
    """It asks what is known of the user."""
    asks_for_a_list: bool
    asks_ahead: bool
    is_pointed: bool
    """One remembered thing answers it, and knowing the person helps little."""


def is_small_talk(query: str) -> bool:
    return not any(map(str.isalnum, cues.PLEASANTRY.sub("", normalise(query))))


def leans_on_chat(query: str) -> bool:
    return len(query.encode()) <= _LONGEST_FOLLOW_UP and bool(cues.LEANS_ON_CHAT.search(normalise(query)))


def parts_of(query: str) -> list[str]:
    """The questions of a query that asks several, each with what leads up to it; or else the query alone."""
    ends = sorted({len(query), *(joint.end() for joint in _JOINT.finditer(normalise(query)))})
    parts, start = [], 0
    for end in ends if len(ends) > 1 else ():
        part = normalise(query[start:end])
        if cues.ASKS.search(part) and sum(weighted_terms(part).values()) >= 1:
            parts.append(query[start:end].strip())
            start = end
    if parts and start < len(query):
        parts[-1] += query[start:]
    return parts if 1 < len(parts) <= _MOST_PARTS else [query]


def route(
    query: str, *, today: date, borrowed: str = "", speakers: Iterable[str] = (), slots: Iterable[str] = ()
) -> Route:
    """`borrowed` is the chat that the query leans on, and `slots` are those that it names."""
    normalised = normalise(query)
    points_back = bool(cues.POINTS_BACK.search(normalised))
    period, rest = find_period(normalised, today, points_back)
    rest, last_time = cues.LAST_TIME.subn(" ", rest)
    named, rest = _without_names(rest, query, speakers)
    told, said_earlier = cues.SAID_EARLIER.subn(" ", normalised)
    history, past_tense = bool(cues.HISTORY.search(told)), bool(said_earlier or cues.PAST_TENSE.search(normalised))
    asks_assistant = bool(cues.ASKS_ASSISTANT.search(normalised))
    dated = period is not None and (past_tense if period.any_year else period.last < today)
    borrowed_terms = {term: weight * _BORROWED_WEIGHT for term, weight in weighted_terms(normalise(borrowed)).items()}
    asks_for_all, asks_ahead = bool(cues.ASKS_FOR_ALL.search(normalised)), bool(cues.ASKS_AHEAD.search(normalised))
    return Route(
        terms=_ends(borrowed_terms | weighted_terms(rest)),
        speakers=named,
        slots=frozenset(slots),
        period=period,
        last_time=bool(last_time),
        recollects=history or past_tense or dated or bool(last_time),
        requests=bool(cues.REQUESTS.search(normalised)) and not history and not dated and not asks_assistant,
        history=(history or dated) and not cues.PRESENT.search(normalised),
        asks_when=bool(cues.ASKS_WHEN.search(normalised)),
        asks_assistant=asks_assistant,
        asks_for_all=asks_for_all,
        asks_for_a_list=bool(cues.ASKS_FOR_A_LIST.search(normalised)),
        asks_ahead=asks_ahead,
        is_pointed=bool(named or ((points_back or history or dated or last_time) and not asks_ahead))
        and not asks_for_all,
    )


def _without_names(normalised: str, typed: str, speakers: Iterable[str]) -> tuple[frozenset[str], str]:
    """A speaker's name is mostly in the turns of others, so it makes a poor keyword. A first name will do."""
    named, rest = set(), normalised
    for speaker in speakers:
        for name in (normalise(speaker), normalise(speaker).partition(" ")[0]):
            if name and name in normalised and re.search(whole := rf"(?<![a-z]){re.escape(name)}(?![a-z])", normalised):
                named.add(speaker)
                rest = re.sub(whole, " ", rest)
        # People spell a name as they hear it.
        first = normalise(speaker).partition(" ")[0]
        for word in (
            get_close_matches(
                first,
                [name.lower() for name in _CAPITALISED.findall(typed) if name[0].lower() == first[:1]],
                1,
                _SAME_NAME,
            )
            if speaker not in named
            else ()
        ):
            named.add(speaker)
            rest = rest.replace(word, " ")
    return frozenset(named), rest


def _ends(terms: dict[str, float]) -> dict[str, float]:
    """A long query has its point at the start or at the end."""
    pairs = list(terms.items())
    return dict(pairs[: _MOST_TERMS // 2] + pairs[-_MOST_TERMS // 2 :])
