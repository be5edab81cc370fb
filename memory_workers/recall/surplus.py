"""What a turn says beyond the facts that were read from it."""

import re
from dataclasses import dataclass

from memory_workers.common.terms import weighted_terms
from memory_workers.common.text import normalise
from memory_workers.recall.turn_log import Said

_WEIGHTY_TERMS = 2.5
_LONGEST_READ = 2000
_NAME_OR_NUMBER = re.compile(r"(?<=[a-z,] )[A-Z][a-z]+|\d+")


@dataclass(frozen=True, slots=True)
class Surplus:
    weighty: bool
    """The turn is worth reading for itself, whatever the query."""
    terms: tuple[str, ...]
    """Those that only the turn holds."""


def surplus_of(turn: Said, stated: str) -> Surplus:
    """`stated` is the facts' text, normalised."""
    known = weighted_terms(stated)
    beyond = {
        term: weight for term, weight in weighted_terms(turn.normalised[:_LONGEST_READ]).items() if term not in known
    }
    has_news = any(normalise(name) not in stated for name in _NAME_OR_NUMBER.findall(turn.text[:_LONGEST_READ]))
    return Surplus(has_news or sum(beyond.values()) >= _WEIGHTY_TERMS, tuple(beyond))
