"""Values that stand alone, and take their slot from what came just before."""

import re
from collections.abc import Sequence

from memory_workers.extraction.clauses import Clause
from memory_workers.extraction.phrases import words
from memory_workers.extraction.rules.statements import Finding
from memory_workers.extraction.rules.values import Found, find_values, skip_padding
from memory_workers.extraction.slots import Slot, Slots
from memory_workers.text import fold
from memory_workers.turns import Turn

_SENTENCE = re.compile(r"[^.!?。\n]+[.!?。]?")
_YOUR = re.compile(
    r"\b(?:your|the(?= (?:order|ticket|tracking|case)\b)) (?:full |first |current |preferred )?"
    r"|[你您]们?的?|(?:提供|告知|告诉我|发我|给我|报|说)(?:一?下)?|请问"
)
_LONGEST_ANSWER = 80


def slots_asked(before: Sequence[Turn], slots: Slots) -> list[Slot]:
    """The slots that the assistant has just asked about."""
    if not before or before[-1].role != "assistant":
        return []
    sentences = _SENTENCE.findall(fold(before[-1].content[-300:]))
    question = " ".join(sentence for sentence in sentences[-3:] if words("prompting").search(sentence))
    owned = [match.end() for match in _YOUR.finditer(question)]
    return [
        slot
        for slot in slots.values()
        if question and (slot.phrases["asked"].search(question) or any(_names(slot, question, at) for at in owned))
    ]


def _names(slot: Slot, question: str, position: int) -> bool:
    noun = slot.phrases["nouns"].match(question, position)
    return noun is not None and not words("other_noun").match(question, noun.end())


def bare_values(clause: Clause, candidates: Sequence[Slot], known_only: bool = False) -> list[Finding]:
    """The clause as nothing but a value, or a list of values, of the first slot that takes it."""
    text = clause.folded
    if len(text) > _LONGEST_ANSWER or clause.negated or clause.head.who == "person":
        return []
    starts = [clause.head.end]
    for start in (0, clause.head.end):
        if lead := words("answer_lead").match(text, start):
            starts.insert(0, lead.end())
    for slot in candidates:
        for start in (*starts, 0):
            found = find_values(slot, clause, (start, len(text)), known_only) or _before_tail(
                slot, clause, start, known_only
            )
            if found and _only_tail(text, found.end):
                return [
                    Finding(slot.name, "answer", clause.text[left:right], (left, right)) for left, right in found.spans
                ]
    return []


def _before_tail(slot: Slot, clause: Clause, start: int, known_only: bool) -> Found | None:
    tail = words("answer_tail").search(clause.folded, start + 1)
    return find_values(slot, clause, (start, tail.start()), known_only) if tail else None


def _only_tail(text: str, position: int) -> bool:
    while tail := words("answer_tail").match(text, position):
        position = skip_padding(text, tail.end())
    return not any(map(str.isalnum, text[position:]))
