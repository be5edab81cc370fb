"""The gate's tests of one proposal whose quote was found. Each gives a claim or raises `Refused`."""

import re
from typing import get_args

from memory_workers.extraction.claims import USER, Claim
from memory_workers.extraction.clauses import Clause
from memory_workers.extraction.model.evidence import Evidence, Source
from memory_workers.extraction.model.polarity import contradicts, ends
from memory_workers.extraction.model.related import Known
from memory_workers.extraction.model.reply import Proposal
from memory_workers.extraction.model.terms import Span, content_terms, terms
from memory_workers.extraction.phrases import words
from memory_workers.extraction.slots import NOTE, OTHER, Slot, Slots
from memory_workers.masking import CATEGORIES
from memory_workers.providers.tokens import count_tokens
from memory_workers.results import FactKind
from memory_workers.text import fold, language_of

LONGEST_FACT_TOKENS = 64

_DOUBTFUL = 0.5
"""Below the default threshold of recall, so the fact waits for another turn's support."""
_SLACK, _INVENTED = 0.2, 0.4
"""Shares of a statement's words that were not said: up to the first it is a rewording, past the second an invention."""

_KINDS: dict[str, FactKind] = {kind: kind for kind in get_args(FactKind)}
_SELF = ("", USER, "the user", "speaker", "i", "me", "用户", "我")
_LABEL = re.compile(rf"\[(?:{'|'.join(CATEGORIES)})\]")


class Refused(Exception):
    def __init__(self, reason: str) -> None:
        self.reason = reason


def asserted(proposal: Proposal, source: Source, quoted: Span, slots: Slots) -> Claim:
    slot = slots[proposal.slot if proposal.slot in slots and proposal.slot != NOTE else OTHER]
    free = slot.name == OTHER
    value = proposal.value or proposal.text
    claimed = proposal.text if free else value
    _require(bool(terms(claimed)), "malformed")
    _require(not _LABEL.search(f"{value} {claimed}"), "masked")
    evidence = _evidence(source, quoted, claimed)
    subject = _subject(proposal, slot, evidence)
    text = claimed if free else slot.statement(subject, value, language_of(source.turn.content))
    _require(len(text) < 2000 and count_tokens(text) <= LONGEST_FACT_TOKENS, "too_long")
    for clause in evidence.clauses:
        _check_mood(clause, text if free else "", slot, evidence)
    certain = _supports_text(proposal, evidence) if free else _supports_value(value, slot, evidence, slots)
    _require(not contradicts(text, evidence.said, value), "negation")
    hedged = any(clause.hedged for clause in evidence.clauses)
    for_now = proposal.scope == "session" or any(clause.session_only for clause in evidence.clauses)
    return Claim(
        subject=subject,
        slot=slot.name,
        value=value if not free or terms(value) <= terms(text) else text,
        key=slot.key_of(claimed),
        text=text,
        quote=evidence.quote,
        kind=_kind(proposal, evidence) if free else slot.kind,
        confidence=min(proposal.confidence, 0.95 if certain and not hedged else _DOUBTFUL),
        importance=proposal.importance if free else slot.importance,
        scope="session" if for_now else "user",
        explicit=certain and not hedged,
    )


def ended(known: Known, source: Source, quoted: Span, slots: Slots, confidence: float) -> Claim:
    """A retraction must speak of this fact, for this person, and say that it is over."""
    slot = slots[known.slot]
    evidence = _evidence(source, quoted, known.value)
    by_topic = slot.single and known.slot in slots.named_by(evidence.said)
    _require(by_topic or evidence.states(known.value, slot) or _mentions(known, evidence), "unrelated")
    for clause in evidence.clauses:
        _require(clause.mood in ("statement", "past") or _reports_an_end(clause), clause.mood)
        _require(_is_about(known, clause), "other_person")
    in_the_past = all(clause.mood == "past" for clause in evidence.clauses) and not evidence.has("lasting_change")
    _require(ends(known.text, evidence.said, known.value) or (in_the_past and slot.single), "not_ended")
    hedged = any(clause.hedged for clause in evidence.clauses)
    return retraction(known, evidence, min(confidence, _DOUBTFUL) if hedged else confidence)


def misread(known: Known, source: Source, quoted: Span, slots: Slots, confidence: float) -> Claim:
    """Cancels the rules' reading of this turn. With no confidence of its own, it ends nothing said elsewhere."""
    _require(source.turn.event_id in known.sources, "unrelated")
    _require(not known.pinned and not slots[known.slot].always, "protected")
    evidence = _evidence(source, quoted, known.value)
    _require(evidence.states(known.value, slots[known.slot]), "unrelated")
    _require(confidence > _DOUBTFUL, "not_ended")
    return retraction(known, evidence, confidence=0)


def replaces(claim: Claim, known: Known, evidence: Evidence) -> bool:
    """Whether a free statement is a newer version of a known one, and not just another on a like subject."""
    old = content_terms(known.text)
    shared = len(old & content_terms(claim.text)) / max(len(old), 1)
    same_place = (claim.subject, claim.slot) == (known.subject, known.slot) and claim.slot == OTHER
    return same_place and (shared > 0.5 or (shared >= 0.25 and bool(words("change").search(fold(evidence.source.turn.content)))))


def retraction(known: Known, evidence: Evidence, confidence: float) -> Claim:
    return Claim(
        action="retract",
        subject=known.subject,
        slot=known.slot,
        value=known.value,
        key=known.key,
        text=known.text,
        quote=evidence.quote,
        kind=known.kind,
        confidence=confidence,
        importance=known.importance,
        scope="session" if known.session_id else "user",
    )


def _require(holds: bool, reason: str) -> None:
    if not holds:
        raise Refused(reason)


def _evidence(source: Source, quoted: Span, claimed: str) -> Evidence:
    evidence = Evidence.within(source, quoted, claimed)
    _require(bool(evidence.clauses), "quote_not_found")
    _require(not evidence.has("forgetting"), "forget_request")
    return evidence


def _check_mood(clause: Clause, free_text: str, slot: Slot, evidence: Evidence) -> None:
    """A plan or a past event may be kept as a free statement that says so, but fills no slot."""
    if clause.mood == "plan":
        dated = slot.key == "date" and evidence.has("relative_time")
        _require(dated or bool(words("told_as_plan").search(fold(free_text))), "plan")
    elif clause.mood in ("past", "today_only"):
        still_holds = words("lasting_change").search(clause.folded) or (free_text and _reports_an_end(clause))
        told = clause.mood == "past" and words("told_as_past").search(fold(free_text))
        _require(bool(still_holds or told), clause.mood)
    else:
        _require(not clause.refusal, clause.refusal)


def _reports_an_end(clause: Clause) -> bool:
    return clause.mood in ("past", "today_only") and bool(words("ending").search(clause.folded))


def _supports_value(value: str, slot: Slot, evidence: Evidence, slots: Slots) -> bool:
    """Whether it is certain. A value from the turns before is so only if the words also show which slot is meant."""
    if evidence.states(value, slot):
        return True
    _require(evidence.points_to(value), _why_not_said(value, evidence))
    about = evidence.said + (evidence.source.question if evidence.agrees else "")
    return slot.name in slots.named_by(about) or bool(slot.known.search(fold(value)) and evidence.agrees)


def _supports_text(proposal: Proposal, evidence: Evidence) -> bool:
    unsupported = evidence.unsupported(proposal.text)
    own_words = evidence.agrees or evidence.unsupported(proposal.text, with_context=False) < 1
    _require(own_words and unsupported <= _INVENTED, _why_not_said(proposal.text, evidence))
    spoken = (language_of(evidence.quote), language_of(evidence.source.turn.content))
    _require(proposal.op == "confirm" or proposal.text.isascii() == evidence.said.isascii() or language_of(proposal.text) in spoken, "translated")
    return unsupported <= _SLACK


def _why_not_said(claimed: str, evidence: Evidence) -> str:
    return "not_said" if language_of(claimed) == language_of(evidence.quote) else "translated"


def _kind(proposal: Proposal, evidence: Evidence) -> FactKind:
    is_a_plan = any(clause.mood == "plan" for clause in evidence.clauses)
    return "intent" if is_a_plan else _KINDS.get(proposal.kind, "business")


def _subject(proposal: Proposal, slot: Slot, evidence: Evidence) -> str:
    source, clause = evidence.source, evidence.clauses[0]
    speaker = source.turn.speaker or USER
    if fold(proposal.subject) not in (*_SELF, fold(speaker)):
        return _other_person(proposal.subject, evidence)
    if clause.who == "person" and slot.key != "companion":
        named = content_terms(f"{clause.subject} {evidence.context if not content_terms(clause.subject) else ''}")
        _require(slot.name == OTHER and bool(named & content_terms(proposal.text)), "other_person")
        return clause.subject if content_terms(clause.subject) else speaker
    about_the_speaker = evidence.has("first_person") or bool(source.question)
    if clause.who == "assistant":
        _require(about_the_speaker or "preference" in (slot.kind, proposal.kind), "not_about_the_speaker")
    if clause.who == "thing" and slot.kind == "identity" and slot.name != OTHER:
        _require(about_the_speaker, "not_about_the_speaker")
    return speaker


def _other_person(subject: str, evidence: Evidence) -> str:
    wanted = content_terms(subject)
    _require(bool(wanted) and len(subject) <= 60, "unclear_subject")
    clause = evidence.clauses[0]
    if wanted <= terms(evidence.said) or wanted <= terms(clause.subject):
        same = clause.who == "person" and wanted == content_terms(clause.subject)
        return clause.subject if same else subject
    _require(clause.who != "speaker" and wanted <= terms(evidence.context), "unclear_subject")
    return subject


def _is_about(known: Known, clause: Clause) -> bool:
    if known.subject == clause.subject:
        return True
    if clause.who == "person":
        named = content_terms(clause.subject)
        return named <= terms(f"{known.subject} {known.text}") and (bool(named) or known.subject != USER)
    return clause.who != "speaker" and known.subject != USER and content_terms(known.subject) <= terms(clause.text)


def _mentions(known: Known, evidence: Evidence) -> bool:
    if known.slot in (OTHER, NOTE):
        wanted = content_terms(known.text)
        if len(wanted & terms(evidence.said)) >= min(2, len(wanted)) * (1 if evidence.said.isascii() else 1.5):
            return True
    return evidence.points_to(known.value)
