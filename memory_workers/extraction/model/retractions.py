"""When a model may end a known fact. Each test gives a claim or raises `Refused`."""

from memory_workers.extraction.claims import USER, Claim
from memory_workers.extraction.clauses import Clause
from memory_workers.extraction.model.checks import DOUBTFUL, evidence_for, reports_an_end, require
from memory_workers.extraction.model.evidence import Evidence, Source
from memory_workers.extraction.model.polarity import ends
from memory_workers.extraction.model.related import Known
from memory_workers.extraction.model.terms import Span, content_terms, terms, without_dates
from memory_workers.extraction.phrases import words
from memory_workers.extraction.slots import NOTE, OTHER, Slot, Slots
from memory_workers.text import fold


def ended(known: Known, source: Source, quoted: Span, slots: Slots, confidence: float) -> Claim:
    """A retraction must speak of this fact, for this person, and say that it is over."""
    slot = slots[known.slot]
    evidence = evidence_for(source, quoted, known.value)
    by_topic = slot.single and known.slot in slots.named_by(evidence.said)
    require(by_topic or evidence.states(known.value, slot) or _mentions(known, slot, evidence), "unrelated")
    for clause in evidence.clauses:
        require(clause.mood in ("statement", "past") or reports_an_end(clause), clause.mood)
        require(_is_about(known, clause), "other_person")
    require(ends(known.text, evidence.said, known.value), "not_ended")
    # A "not" may belong to anything else in the clause, as in "I can't find my Pixel's charger".
    besides = content_terms(evidence.said[evidence.clauses[0].head.end :]) - terms(known.text)
    require(not besides or evidence.has("ending") or evidence.has("no_more"), "not_ended")
    hedged = any(clause.hedged for clause in evidence.clauses)
    return retraction(known, evidence, min(confidence, DOUBTFUL) if hedged else confidence)


def misread(known: Known, source: Source, quoted: Span, slots: Slots, confidence: float) -> Claim:
    """Cancels the rules' reading of this turn. With no confidence of its own, it ends nothing said elsewhere."""
    require(source.turn.event_id in known.sources, "unrelated")
    require(not known.pinned and not slots[known.slot].always, "protected")
    evidence = evidence_for(source, quoted, known.value)
    require(evidence.states(known.value, slots[known.slot]), "unrelated")
    require(confidence > DOUBTFUL, "not_ended")
    return retraction(known, evidence, confidence=0)


def replaces(claim: Claim, known: Known, evidence: Evidence) -> bool:
    """Whether a free statement is a newer version of a known one, and not just another on a like subject."""
    old = content_terms(known.text)
    shared = len(old & content_terms(claim.text)) / max(len(old), 1)
    same_place = (claim.subject, claim.slot) == (known.subject, known.slot) and claim.slot == OTHER
    return same_place and (
        shared > 0.5 or (shared >= 0.25 and bool(words("change").search(fold(evidence.source.turn.content))))
    )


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


def _is_about(known: Known, clause: Clause) -> bool:
    if known.subject == clause.subject:
        return True
    if clause.who == "person":
        named = content_terms(clause.subject)
        return named <= terms(f"{known.subject} {known.text}") and (bool(named) or known.subject != USER)
    return clause.who != "speaker" and known.subject != USER and content_terms(known.subject) <= terms(clause.text)


def _mentions(known: Known, slot: Slot, evidence: Evidence) -> bool:
    """People shorten what they have spoken of before: "the Subaru", or a pet by its name alone."""
    loosely_named = slot.name in (OTHER, NOTE) or slot.key == "companion"
    unsaid = min(evidence.unsupported(without_dates(part), with_context=False) for part in (known.value, known.text))
    return (loosely_named and unsaid <= 0.5) or evidence.points_to(known.value)
