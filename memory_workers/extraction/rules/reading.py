"""Turns what the clauses say into claims, where their mood and subject allow."""

import re
from collections.abc import Iterator, Sequence
from typing import get_args

from memory_workers.extraction.claims import USER, Claim, Reading, Refusal
from memory_workers.extraction.clauses import Clause, clauses_of
from memory_workers.extraction.passages import Borrowed
from memory_workers.extraction.phrases import words
from memory_workers.extraction.rules.answers import bare_values, slots_asked
from memory_workers.extraction.rules.forgetting import topics_to_forget
from memory_workers.extraction.rules.remembering import Request, requests_in
from memory_workers.extraction.rules.statements import Finding, findings_in
from memory_workers.extraction.slots import NOTE, Slot, Slots, word_statement
from memory_workers.text import fold, language_of
from memory_workers.turns import Turn

MOST_TOKENS = 64
_STATED, _HEDGED = 0.9, 0.55
_BORROWED = get_args(Borrowed)
_LONGEST_TRIVIAL = 60
_LONGEST_QUOTE = 200

# The moods, other than a plain statement, in which each kind of pattern still holds.
_ALSO_HOLDS = {
    "becomes": ("past", "today_only"),
    "ends": ("past", "today_only"),
    "orders": ("plan", "today_only"),
    "mentions": ("question", "plan", "today_only", "venting"),
}


def read_turn(turn: Turn, before: Sequence[Turn], slots: Slots) -> Reading:
    """`before` holds up to two earlier turns of the session, oldest first."""
    reading = Reading()
    if turn.role != "user":
        return reading
    clauses = clauses_of(turn, before)
    requests = list(requests_in(clauses, turn.content))
    taken: set[int] = set()
    for clause, findings in _findings(clauses, turn, before, slots):
        if clause.mood in _BORROWED:
            if words("speech").search(clause.folded):
                reading.refusals.append(Refusal(quote=clause.text[:_LONGEST_QUOTE], reason=clause.mood))
        elif topics := topics_to_forget(clause, slots):
            reading.forget += topics
            taken.add(clause.start)
        else:
            pinned = any(request.start < clause.end and clause.start < request.end for request in requests)
            if _add_claims(reading, clause, findings, slots, pinned, turn):
                taken.add(clause.start)
    for request in requests:
        reading.claims += _notes(request, clauses, taken, turn, slots[NOTE])
    reading.claims[:] = {(c.action, c.subject, c.slot, c.key): c for c in reading.claims}.values()
    return reading


def is_trivial(text: str) -> bool:
    """Whether a turn plainly holds nothing. "Yes" and "no" may answer a question, so they are not trivial."""
    if len(text) > _LONGEST_TRIVIAL:
        return False
    folded = fold(text)
    return not any(map(str.isalnum, words("pleasantry").regex_for(folded).sub("", folded)))


def _findings(
    clauses: list[Clause], turn: Turn, before: Sequence[Turn], slots: Slots
) -> Iterator[tuple[Clause, list[Finding]]]:
    expected = slots_asked(before, slots)
    listing: list[Slot] = []
    for clause, following in zip(clauses, [*clauses[1:], None], strict=False):
        if clause.mood in _BORROWED:
            yield clause, []
            continue
        findings = findings_in(clause, slots) or bare_values(clause, expected) or bare_values(clause, listing)
        yield clause, findings
        if findings or clause.head.end < len(clause.folded):
            expected = [slot for slot in expected if findings and slot.name != findings[0].slot and not slot.open]
        listing = []
        if following and not findings and turn.content.startswith((":", "："), clause.end):
            expected = [slots[name] for name in slots.called(clause.folded[clause.head.end :].removeprefix("my "))]


def _add_claims(
    reading: Reading, clause: Clause, findings: list[Finding], slots: Slots, pinned: bool, turn: Turn
) -> bool:
    count = len(reading.claims)
    for finding in findings:
        slot = slots[finding.slot]
        if reason := _refusal(clause, finding, slot):
            reading.refusals.append(Refusal(quote=clause.text[:_LONGEST_QUOTE], reason=reason, slot=slot.name))
            continue
        language = language_of(clause.text) if not clause.text.isascii() else "en"
        language = "zh" if re.search("[\u4e00-\u9fff]", clause.text.replace(finding.value, "")) else language
        subject = turn.speaker or USER
        text = (
            word_statement(finding.wording, subject, finding.value, language)
            if finding.wording
            else slot.statement(subject, finding.value, language)
        )
        reading.claims.append(
            Claim(
                action=finding.action,
                subject=subject,
                slot=slot.name,
                value=finding.value,
                key=slot.key_of(finding.value),
                text=text,
                quote=clause.text,
                kind=slot.kind,
                confidence=_HEDGED if clause.hedged else _STATED,
                importance=slot.importance,
                pinned=pinned,
            )
        )
    return len(reading.claims) > count


def _refusal(clause: Clause, finding: Finding, slot: Slot) -> str:
    if clause.refusal and clause.mood not in _ALSO_HOLDS.get(finding.field, ()):
        return clause.refusal
    if finding.field in ("mentions", "orders", "answer"):
        return ""
    if clause.who == "person":
        return "other_person"
    if (clause.who == "thing" and finding.action == "assert") or (slot.needs_subject and clause.who != "speaker"):
        return "no_subject"
    return ""


def _notes(request: Request, clauses: list[Clause], taken: set[int], turn: Turn, slot: Slot) -> list[Claim]:
    if any(request.start < clause.end and clause.start < request.end and clause.start in taken for clause in clauses):
        return []
    value = turn.content[request.start : request.end].strip(" :：,，.。")
    return [
        Claim(
            subject=turn.speaker or USER,
            slot=slot.name,
            value=value,
            key=slot.key_of(value),
            text=value,
            quote=value,
            kind=slot.kind,
            confidence=1.0,
            importance=slot.importance,
            pinned=True,
        )
    ]
