"""What a turn says beyond the facts that were read from it."""

import re
from dataclasses import dataclass
from functools import cache

from memory_workers.common.terms import weighted_terms
from memory_workers.common.text import normalise
from memory_workers.extraction.clauses import clause_starts
from memory_workers.extraction.slots import Slots
from memory_workers.recall.keywords import holds
from memory_workers.recall.turn_log import Said
from memory_workers.results import Fact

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


def unstated(said: str, read: list[Fact], slots: Slots, terms: int) -> list[str]:
    """Without the clauses that add fewer `terms` to a fact, or that state what has since been superseded."""
    runs: list[str] = []
    position, joined = 0, False
    for end in [*clause_starts(said)[1:], len(said)] if read else [len(said)]:
        clause, position = said[position:end], end
        stating = [fact for fact in read if holds(normalise(clause), normalise(fact.value))]
        known = set(weighted_terms(normalise(" ".join(fact.text for fact in stating))))
        filled = [slots[fact.slot] for fact in stating if fact.slot in slots]
        known = known.union(*(_terms_of(slot.says + slot.becomes + slot.orders) for slot in filled))
        more = sum(weight for term, weight in weighted_terms(normalise(clause)).items() if not _is_known(term, known))
        kept = not stating or (more >= terms and all(fact.state == "active" for fact in stating))
        if kept:
            runs.append((runs.pop() if joined else "") + clause)
        joined = kept
    return [run for each in runs if (run := each.strip(" ,，;；"))]


def _is_known(term: str, known: set[str]) -> bool:
    """Two known characters that happen to meet are no new word."""
    return term in known or (not term.isascii() and known.issuperset(term))


@cache
def _terms_of(phrases: tuple[str, ...]) -> frozenset[str]:
    """Of the ways to fill a slot: "I moved to York" adds nothing to "User lives in York"."""
    return frozenset(weighted_terms(normalise(re.sub(r"\{[a-z_ ]+\}", " ", " ".join(phrases)))))
