"""A memory as it is shown: to the caller as a hit, and in a context as one line of a section."""

from dataclasses import dataclass, replace
from datetime import date
from typing import Literal

import msgspec

from memory_workers.common.terms import beginnings
from memory_workers.common.text import language_of
from memory_workers.recall.scoring import Candidate
from memory_workers.recall.turn_log import Said
from memory_workers.results import Fact, Hit

Section = Literal["profile", "agenda", "tasks", "facts", "preferences", "knowledge", "episodes", "summary", "session"]

_LONGEST_EXCERPT = 600
_LEAD_IN = 120
_VOICES = {"assistant": ("Assistant", "助手"), "tool": ("Tool", "工具")}


class Standing(msgspec.Struct, frozen=True, gc=False):
    """An item's claim to a place in every context."""

    section: Section
    worth: float
    essential: bool = False
    """It would do harm or give offence to ignore it."""
    leads: bool = False
    """A name, an instruction or a safety slot, which even a pointed question does not push out."""
    due: date | None = None


@dataclass(frozen=True, slots=True)
class Item:
    hit: Hit
    section: Section
    relevance: float = 0.0
    role: str | None = None
    """Of a turn with no named speaker, so that a context can label the user's own."""
    label: Literal["plan", "passed"] | None = None
    standing: Standing | None = None
    resumed: bool = False
    """Of a chat that goes on after a break, so its day is shown."""
    changes: tuple["Item", ...] = ()
    """Later sentences, without which it may not be shown."""

    @property
    def key(self) -> tuple[str, str]:
        return self.hit.kind, self.hit.id

    def scored(self, candidate: Candidate) -> "Item":
        hit = replace(self.hit, score=candidate.score, signals=candidate.signals)
        return replace(self, hit=hit, relevance=candidate.relevance)


def turn_item(turn: Said, candidate: Candidate, words: str, outdated: bool) -> Item:
    spoken = turn.kind == "turn"
    hit = Hit(
        id=turn.event_id,
        kind=turn.kind,
        text=voiced(words, turn.role, turn.speaker) if spoken else words,
        score=candidate.score,
        sources=[turn.event_id],
        at=turn.at,
        outdated=outdated,
        signals=candidate.signals,
    )
    return Item(hit, "episodes", candidate.relevance, role=turn.role if spoken and not turn.speaker else None)


def quotation_item(turn: Said, words: str) -> Item:
    text = voiced(f"“{words}”", turn.role, turn.speaker)
    return Item(Hit(id=turn.event_id, kind="turn", text=text, score=0, sources=[turn.event_id], at=turn.at), "profile")


def fact_item(fact: Fact, today: date, candidate: Candidate | None = None, quote: str = "") -> Item:
    hit = Hit(
        id=fact.id,
        kind="fact",
        text=f"{fact.text} (“{quote}”)" if quote else fact.text,
        score=candidate.score if candidate else 0,
        sources=list(fact.sources),
        at=fact.last_mentioned_at,
        outdated=fact.state == "superseded",
        signals=candidate.signals if candidate else {},
    )
    item = Item(hit, "preferences" if fact.kind == "preference" else "facts", candidate.relevance if candidate else 0)
    return replace(item, label="passed" if fact.due and fact.due < today else "plan") if fact.kind == "intent" else item


def voiced(text: str, role: str, speaker: str | None) -> str:
    voice = speaker or (_VOICES[role][language_of(text) == "zh"] if role in _VOICES else None)
    return f"{voice}: {text}" if voice else text


def excerpt(turn: Said, terms: dict[str, float]) -> str:
    """A long turn is cut to the stretch that holds most of the query's terms."""
    last_start = len(turn.text) - _LONGEST_EXCERPT
    if last_start <= 0:
        return turn.text
    found = [(turn.normalised.find(beginnings(term)[0]), weight) for term, weight in terms.items()]

    def held(start: int) -> float:
        return sum(weight for place, weight in found if start <= place < start + _LONGEST_EXCERPT - _LEAD_IN)

    start = min(max([0, *(max(place - _LEAD_IN, 0) for place, _ in found)], key=held), last_start)
    return f"{'…' if start else ''}{turn.text[start : start + _LONGEST_EXCERPT]}{'…' if start < last_start else ''}"
