"""Turns what a clause says into claims, where its mood and subject allow, and says how sure each is."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from memory_workers.common.text import Language, language_of, normalise
from memory_workers.common.turns import Turn
from memory_workers.extraction.claims import LOOSELY, USER, Claim, Refusal
from memory_workers.extraction.clauses import Clause
from memory_workers.extraction.phrases import words
from memory_workers.extraction.rules.owners import Holder, Owners
from memory_workers.extraction.rules.relatives import RELATIVES, Relative, as_a_name, family_facts
from memory_workers.extraction.rules.remembering import fits
from memory_workers.extraction.rules.statements import Finding
from memory_workers.extraction.rules.values import mention_at
from memory_workers.extraction.slots import Slot, Slots, word_statement
from memory_workers.extraction.tables import entries_of
from memory_workers.extraction.value_types import Fit

LONGEST_QUOTE = 200
DOUBTED = 0.55

_SURE = 0.9
_ORIGIN = re.compile(
    r"(?:\b(?:from|off(?: of)?) |从 ?)([a-z0-9]+)(?![a-z0-9'])(?= (?:to|in|last|this|and|a)\b| ?[^ a-z]|$)"
)
_PAUSES = " ,，、"
_YOUNGEST_SPEAKER = 10
_NAMED_LOOSELY = ("companion", "belonging")

# The moods, other than a plain statement, in which each kind of pattern still holds.
_ALSO_HOLDS = {
    "becomes": ("past", "today_only"),
    "ends": ("past", "today_only"),
    "answer": ("plan",),
    "orders": ("plan", "today_only"),
    "mentions": ("question", "plan", "today_only", "venting"),
    "presumes": ("question", "plan"),
}


class Claimer:
    """Takes the clauses of one turn in order."""

    def __init__(self, turn: Turn, before: Sequence[Turn], slots: Slots, refusals: list[Refusal]) -> None:
        self._speaker = turn.speaker or USER
        self._opening = turn.content[:LONGEST_QUOTE]
        self._before = before
        self._slots = slots
        self._refusals = refusals
        self._owners = Owners(before, slots)
        self._for_now = False
        self._asserted: set[tuple[str, str]] = set()
        self.took_all = False
        """The last clause was a statement that a slot took, and not one that only mentioned a fact in passing."""

    def claims_of(self, clause: Clause, findings: list[Finding], pinned: bool) -> list[Claim]:
        self._for_now = clause.session_only or (self._for_now and "standing" not in clause.head.marks)
        claims = list(self._about_relatives(clause, findings))
        described, slot, self.took_all = None, "", False
        for finding in map(self._narrowed, findings):
            owner = self._owners.of(clause, finding)
            found = list(self._claims(clause, finding, _quote(clause, finding, findings), owner))
            if isinstance(owner, Holder) and _describes(clause, finding):
                described, slot = owner, finding.slot
                self.took_all |= any(claim.action == "assert" and claim.confidence == _SURE for claim in found)
            claims += found
        self._owners.move_past(clause, described, slot)
        self._for_now = self._for_now and not findings
        return [replace(claim, pinned=pinned and claim.confidence == _SURE) for claim in claims]

    def _narrowed(self, finding: Finding) -> Finding:
        narrower = self._slots[finding.slot].narrower
        value = normalise(finding.value).removeprefix("to ")
        if narrower and not finding.wording and self._slots[narrower].knows(value):
            return finding._replace(slot=narrower)
        return finding

    def _claims(self, clause: Clause, finding: Finding, quote: str, owner: Holder | str) -> Iterator[Claim]:
        slot = self._slots[finding.slot]
        if isinstance(owner, str):
            self._refusals.append(Refusal(quote=quote, reason=_unsaid(clause, finding, slot) or owner, slot=slot.name))
            return
        if owner.relative and slot.name == "name":
            slot, finding = self._slots[RELATIVES], as_a_name(finding, clause)
        if slot.type == "place" and finding.field == "becomes" and _comes_from_no_place(clause, slot):
            return
        claim = self._claim(clause, finding, quote, slot, owner)
        if slot.name == "age" and not owner.relative and claim.key.isdecimal() and int(claim.key) < _YOUNGEST_SPEAKER:
            return
        reason = _unsaid(clause, finding, slot) or ("" if fits(claim.text) else "too_long")
        if reason == "past" and (slot.single or slot.always) and words("over").search(clause.normalised):
            yield replace(claim, action="retract")
        if reason:
            self._refusals.append(Refusal(quote=quote, reason=reason, slot=slot.name))
            return
        if slot.orders and slot.kind == "preference" and (self._for_now or clause.mood == "today_only"):
            claim = replace(claim, scope="session")
        if claim.action == "assert":
            self._asserted.add((claim.subject, claim.slot))
        yield from self._ended_by(claim, finding, slot)
        yield claim

    def _claim(self, clause: Clause, finding: Finding, quote: str, slot: Slot, owner: Holder) -> Claim:
        language = self._language(clause, finding)
        key = slot.key_of(finding.value)
        who = owner.relative.in_words(self._speaker, language) if owner.relative else self._speaker
        shown = " ".join(finding.value.split()).replace(" my ", " their ")
        hedged = clause.hedged and finding.field != "presumes"
        sure = finding.sure and owner.sure and not hedged and not self._is_passing(clause, finding)
        return Claim(
            action=finding.action,
            subject=owner.relative.subject(self._speaker) if owner.relative else self._speaker,
            slot=slot.name,
            value=finding.value,
            key=LOOSELY + key if key and finding.action == "retract" and slot.key in _NAMED_LOOSELY else key,
            text=word_statement(finding.wording or slot.wording_in(language), who, shown, language),
            quote=quote,
            kind=slot.kind,
            confidence=_SURE if sure else DOUBTED,
            importance=slot.importance,
        )

    def _language(self, clause: Clause, finding: Finding) -> Language:
        """That of the words that lead up to the value, since a name in the other script says nothing of it."""
        if finding.wording:
            return "en" if finding.wording.isascii() else "zh"
        start, end = finding.span
        frames = (clause.text[: start + (finding.field == "presumes")], clause.text[end:], self._opening)
        return language_of(next((frame for frame in frames if any(map(str.isalpha, frame))), ""))

    def _is_passing(self, clause: Clause, finding: Finding) -> bool:
        """A second name to go by, or "I prefer Delta" said while booking, which may hold for this booking only."""
        text = clause.normalised[:LONGEST_QUOTE]
        if finding.slot not in ("likes", "hobbies", "dislikes") or finding.action == "retract":
            return bool(words("second_name").search(text))
        last = self._before[-1] if self._before else None
        offer = normalise(last.content[-LONGEST_QUOTE:]) if last and last.role == "assistant" else ""
        picks = words("choosing").match(text, clause.head.end) or normalise(finding.value) in offer
        errand = words("booking").search(offer) or words("asks_to_book").search(normalise(self._opening))
        for_a_booking = words("booking_term").search(text) or (picks and errand)
        return bool(for_a_booking) and not words("habit").search(f"{offer} {text}")

    def _ended_by(self, claim: Claim, finding: Finding, slot: Slot) -> Iterator[Claim]:
        """What the fold cannot know to end: a hobby that is now disliked, the industry of an employer that was left."""
        changed = finding.field == "becomes" or (finding.field == "ends" and not finding.value)
        for other in self._slots.values():
            if claim.action == "assert" and (other.opposite == slot.name) != (slot.opposite == other.name):
                yield replace(claim, action="retract", slot=other.name, kind=other.kind, key=other.key_of(claim.value))
            elif changed and other.ends_with == slot.name and (claim.subject, other.name) not in self._asserted:
                yield replace(claim, action="retract", slot=other.name, kind=other.kind, key="", value="")

    def _about_relatives(self, clause: Clause, findings: list[Finding]) -> Iterator[Claim]:
        """Who is in the family, which a clause may give in passing, and who no longer is."""
        if clause.mood in ("hypothetical", "hearsay"):
            return
        subject = self._owners.relative_in(clause) if clause.head.who == "person" else None
        if subject and not clause.negated and words("died").match(clause.normalised, clause.head.end):
            yield from self._all_ended(clause, subject)
            return
        if clause.who != "person" and any(_ends_a_marriage(clause, finding, self._slots) for finding in findings):
            for spouse in entries_of("spouse"):
                yield from self._all_ended(clause, Relative(spouse))
            return
        for relative, finding in family_facts(clause, self._slots):
            quote, slot = _quote(clause, finding, [finding]), self._slots[RELATIVES]
            if finding.field == "mentions":
                yield self._claim(clause, finding, quote, slot, Holder(relative))
            elif clause.mood != "past" and not any(self._slots[f.slot].of_relatives for f in findings if subject):
                # Filed with the rest of what is known of them, so that it ends when that does.
                claim = self._claim(clause, finding, quote, slot, Holder())
                yield replace(claim, subject=relative.subject(self._speaker))

    def _all_ended(self, clause: Clause, relative: Relative) -> Iterator[Claim]:
        for slot in self._slots.values():
            if slot.name == RELATIVES or (slot.of_relatives and slot.name != "name"):
                ending = Finding(slot.name, "ends", "", (0, 0), action="retract")
                yield self._claim(clause, ending, clause.text[:LONGEST_QUOTE], slot, Holder(relative))


def _describes(clause: Clause, finding: Finding) -> bool:
    """Whether the clauses that follow may be taken to go on about the same person."""
    told = finding.action == "assert" or finding.field == "ends" or clause.head.who != "unsaid"
    return told and finding.sure and finding.field != "presumes"


def _comes_from_no_place(clause: Clause, slot: Slot) -> bool:
    """A move has two ends of one kind: Aurora is a town, but not to someone who left MySQL for it."""
    origin = _ORIGIN.search(clause.normalised)
    if origin is None or words("function_word").fullmatch(origin[1]):
        return False
    mention = mention_at(clause.normalised, clause.text, origin.span(1))
    is_a_product = words("technology").fullmatch(origin[1]) or words("maker").fullmatch(origin[1])
    return bool(is_a_product) or (mention.rare and slot.fit(mention) < Fit.PLAUSIBLE and not slot.knows(origin[1]))


def _ends_a_marriage(clause: Clause, finding: Finding, slots: Slots) -> bool:
    slot = slots[finding.slot]
    if slot.name != "marital_status" or finding.action != "assert" or finding.field != "becomes":
        return False
    return not _unsaid(clause, finding, slot) and slot.key_of(finding.value) in ("divorced", "separated", "widowed")


def _quote(clause: Clause, finding: Finding, findings: list[Finding]) -> str:
    """The clause without its other values, so that forgetting one of them leaves no trace in this fact."""
    start, end = finding.span
    left = max((other.span[1] for other in findings if other.span[1] <= start), default=0)
    last = all(other.span[0] < end for other in findings)
    left = max(left, start - LONGEST_QUOTE)
    lead = clause.normalised[left:start].lstrip(_PAUSES)
    # After another value, 和 can only be a conjunction; at the start of a clause it means "with".
    while joint := words("dangling").match(lead) or (left and words("and").match(lead)):
        lead = lead[joint.end() :].lstrip(_PAUSES)
    return clause.text[start - len(lead) : end + LONGEST_QUOTE if last else end].strip(_PAUSES)


def _unsaid(clause: Clause, finding: Finding, slot: Slot) -> str:
    """Why the clause's mood makes the finding no fact, or ""."""
    birthday = slot.key == "number" and clause.mood == "today_only"
    if clause.refusal and clause.mood not in _ALSO_HOLDS.get(finding.field, ()) and not birthday:
        return clause.refusal
    return "today_only" if finding.field == "orders" and words("one_off").search(clause.normalised) else ""
