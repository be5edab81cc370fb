"""What the assistant has just asked."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from memory_workers.common.text import normalise
from memory_workers.common.turns import Turn
from memory_workers.extraction.clauses import Clause, clauses_of
from memory_workers.extraction.phrases import words
from memory_workers.extraction.rules.extents import skip_padding
from memory_workers.extraction.rules.statements import Finding, findings_in
from memory_workers.extraction.slots import Slot, Slots

_SENTENCE = re.compile(r"[^.!?。！？\n]+[.!?。！？]?")
_LOOK_BACK = 300
_SENTENCES_READ = 3
_AS_A_STATEMENT = (
    (re.compile(r"^(?:and |so )?are you ([^,]+)\?$", re.IGNORECASE), r"I am \1"),
    (re.compile(r"^(?:and |so )?do you ([^,]+)\?$", re.IGNORECASE), r"I \1"),
    (re.compile(r"^(?:请问|請問)?[你您]([^,，]+)[吗嗎][?？]?$"), r"我\1"),
)


class Asked(NamedTuple):
    slots: list[Slot]
    about_the_speaker: bool = True
    """False where a bare "Name?" may be one field of a form that is being filled in for someone else."""


def slots_asked(before: Sequence[Turn], slots: Slots) -> Asked:
    """The slots that the assistant has just asked about, unless it asked about someone else."""
    sentences = _closing_sentences(before)
    question = " ".join(sentence for sentence in map(normalise, sentences) if words("prompting").search(sentence))
    if not question:
        return Asked([])
    owned = [match.end() for match in words("your").finditer(question)]
    if words("you").search(question) and not words("shopping").search(question):
        owned += [match.end() for match in words("which").finditer(question)]
    bare = [match.end() for match in words("bare_question").finditer(question)]
    named = [
        slot
        for slot in slots.values()
        if slot.phrases["asked"].search(question) or any(_names(slot, question, start) for start in owned + bare)
    ]
    codes = [slot for slot in named if slot.key == "code"]  # whoever it is for, the order is the speaker's
    if codes == named or words("another_party").search(question):
        return Asked(codes)
    errand = normalise(before[0].content[-_LOOK_BACK:]) if len(before) > 1 else ""
    if words("addressed").search(question):
        return Asked(named, not words("on_behalf").search(errand))
    if words("another_party").search(errand):
        return Asked(codes)
    return Asked(named, not errand or bool(words("first_person").search(errand)))


def _names(slot: Slot, question: str, start: int) -> bool:
    noun = slot.phrases["nouns"].match(question, skip_padding(question, start))
    return noun is not None and not words("other_noun").match(question, noun.end())


def confirmed(clauses: Sequence[Clause], before: Sequence[Turn], slots: Slots) -> list[Finding]:
    """What a plain "yes" agrees to: "Are you vegetarian?"."""
    clause, *rest = clauses
    if not words("plain_yes").fullmatch(clause.normalised) or any(c.negated or c.mood == "hypothetical" for c in rest):
        return []
    question = "".join(_closing_sentences(before)[-1:]).strip()
    statements = [form.sub(wording, question) for form, wording in _AS_A_STATEMENT if form.match(question)]
    if not statements or words("open_question").search(normalise(question)):
        return []
    [agreed, *more] = clauses_of(replace(before[-1], content=statements[0]))
    findings = [] if more or agreed.refusal or agreed.negated or agreed.who != "speaker" else findings_in(agreed, slots)
    return [finding._replace(field="answer", span=(0, len(clause.text))) for finding in findings]


def _closing_sentences(before: Sequence[Turn]) -> list[str]:
    if not before or before[-1].role != "assistant":
        return []
    return _SENTENCE.findall(before[-1].content[-_LOOK_BACK:].strip())[-_SENTENCES_READ:]
