"""Values that stand alone, and take their slot from what came just before."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache

from memory_workers.common.text import normalise
from memory_workers.common.turns import Turn
from memory_workers.extraction.clauses import Clause, clauses_of
from memory_workers.extraction.companions import with_breed
from memory_workers.extraction.lexicon import is_one_chinese_word
from memory_workers.extraction.phrases import words
from memory_workers.extraction.rules.extents import skip_padding
from memory_workers.extraction.rules.introductions import introduction
from memory_workers.extraction.rules.questions import confirmed, slots_asked
from memory_workers.extraction.rules.statements import Finding, findings_in
from memory_workers.extraction.rules.values import Found, find_values
from memory_workers.extraction.slots import Slot, Slots

_LOOK_BACK = 300
_OPENING_CLAUSES = 2
_MOST_WORDS_ADDED = 6
_LONGEST_ANSWER = 80
_LONGEST_LIST = 12


def findings_in_context(
    clauses: Sequence[Clause], turn: Turn, before: Sequence[Turn], slots: Slots
) -> Iterator[tuple[Clause, list[Finding]]]:
    """Each clause with what it says, by itself or as an answer, a correction or the rest of a list."""
    asked, about_the_speaker = slots_asked(before, slots)
    earlier = cache(lambda: last_said(before, slots) or last_said(before[:-1], slots))
    changing: list[Slot] = []
    said: list[Finding] = []
    mistaken: list[Finding] = []
    listing: list[Finding] = []
    number, verb = 0, ""
    while number < len(clauses):
        clause = clauses[number]
        number += 1
        if clause.borrowed:
            yield clause, []
            continue
        if number == 1 and before and words("takes_back").match(normalise(turn.content[:_LONGEST_ANSWER])):
            whole = (0, len(clause.text))
            unmeant = [f._replace(field="answer", action="retract", span=whole) for f in last_said(before, slots)]
            yield replace(clause, mood="statement"), unmeant
            continue
        if _corrects(clause, before):
            mistaken = said or earlier()
        if len(clause.normalised) <= _LONGEST_ANSWER and words("another").search(clause.normalised):
            listing = said or earlier()
        stated = findings_in(clause, slots, verb if clause.who != "thing" and clause.head.who == "unsaid" else "")
        expected = {slot.name for slot in asked if about_the_speaker} | {finding.slot for finding in mistaken}
        stated = [_as_expected(clause, finding, slots) if finding.slot in expected else finding for finding in stated]
        plain = clause.head.who != "thing" and all(f.sure and f.field != "presumes" for f in stated)
        findings = (
            (stated if plain else [])
            or [f._replace(sure=f.sure and about_the_speaker) for f in _bare_values(clause, asked)]
            or _added_to(clause, said, earlier if number <= _OPENING_CLAUSES else list, slots)
            or _codes(clause, asked + [slots[finding.slot] for finding in listing])
            or (confirmed(clauses, before, slots) if number == 1 else [])
            or introduction(clauses, number - 1, slots)
            or _renamed(clause, mistaken, slots)
            or _bare_values(clause, changing + [slots[f.slot] for f in mistaken if f.slot != "name"], known_only=True)
            or _explained_next(clause, clauses[number : number + 1], slots)
            or stated
        )
        names_an_allergy = any(finding.slot == "allergies" for finding in findings)
        if not names_an_allergy and (joined := _with_allergy(clause, clauses[number : number + 1], turn, slots)):
            clause, findings = joined
            number += 1
        clause, findings, listed = _with_list(clause, findings, clauses[number : number + _LONGEST_LIST], turn, slots)
        number += listed
        yield clause, _withdrawn(mistaken, findings, slots) + findings
        said, verb = findings or said, (clause.head.verb or verb or _verb_after(findings)) if findings else ""
        if number == len(clauses):
            break
        if heading := _heading(clause, findings, turn, slots):
            asked, about_the_speaker = heading, True
        else:
            asked = _still_asked(asked, clause, findings)
        changing = _slots_changing(clause, findings, slots) or ([] if findings else changing)
        mistaken = [] if findings else mistaken


def _verb_after(findings: list[Finding]) -> str:
    """What follows a name in an introduction says what its bearer is: "Ngozi here, 41, nurse"."""
    return "am " if findings[-1].slot == "name" and findings[-1].value.isascii() else ""


def _as_expected(clause: Clause, finding: Finding, slots: Slots) -> Finding:
    """A statement needs no subject where it fills the slot that was asked about, or is being corrected."""
    bare = clause.head.who == "unsaid" and not clause.refusal and finding.field == "says"
    return finding._replace(field="answer") if bare and slots[finding.slot].lasting else finding


def _added_to(clause: Clause, said: list[Finding], earlier: Callable[[], list[Finding]], slots: Slots) -> list[Finding]:
    """ "Oh and sesame" goes on with the allergies or the medicines that were just listed."""
    bare = not (clause.refusal or clause.head.verb) and clause.normalised.count(" ") < _MOST_WORDS_ADDED
    if not bare or not words("adding").search(clause.normalised[: clause.head.end]):
        return []
    listed = [slots[finding.slot] for finding in (said or earlier())[-1:] if finding.action == "assert"]
    lists = [slot for slot in listed if slot.always and not slot.single and clause.who != "person"]
    return [finding for finding in _bare_values(clause, lists, known_only=True) if finding.sure]


def _renamed(clause: Clause, mistaken: list[Finding], slots: Slots) -> list[Finding]:
    """A name that is being corrected need not be one that any dictionary knows."""
    found = _bare_values(clause, [slots[finding.slot] for finding in mistaken if finding.slot == "name"])
    return [finding for finding in found if not words("correction").search(normalise(finding.value))]


def _corrects(clause: Clause, before: Sequence[Turn]) -> bool:
    if len(clause.normalised) > _LONGEST_ANSWER:
        return False
    answering = bool(before) and before[-1].role == "assistant" and before[-1].content.rstrip().endswith(("?", "？"))
    return bool(
        words("correction").search(clause.normalised)
        or (not answering and words("second_thought").search(clause.normalised))
    )


def _heading(clause: Clause, findings: list[Finding], turn: Turn, slots: Slots) -> list[Slot]:
    """A form's "City:" asks a question of its own."""
    rest = clause.normalised[clause.head.end :]
    if findings or clause.who == "person" or not turn.content.startswith((":", "："), clause.end):
        return []
    lead = words("heading_lead").match(rest)
    return [slots[name] for name in slots.called(rest[lead.end() if lead else 0 : _LONGEST_ANSWER].lstrip())]


def _still_asked(asked: list[Slot], clause: Clause, findings: list[Finding]) -> list[Slot]:
    """A question stays open past "sure" and the like."""
    rest = clause.normalised[clause.head.end :]
    if not findings and (not rest or words("pleasantry").fullmatch(rest) or words("yes").fullmatch(clause.normalised)):
        return asked
    answered = {finding.slot for finding in findings}
    return [slot for slot in asked if slot.name not in answered and (findings or not slot.open)]


def _slots_changing(clause: Clause, findings: list[Finding], slots: Slots) -> list[Slot]:
    """After "I moved" or "I used to live in Leeds", "I'm in York now" gives the new value."""
    ended = [
        slots[f.slot] for f in findings if slots[f.slot].changes and (f.action == "retract" or clause.mood == "past")
    ]
    of_another = clause.who == "person" or (clause.head.who == "thing" and clause.head.subject not in ("it", "its"))
    if (
        ended
        or any(f.action == "assert" for f in findings)
        or of_another
        or clause.mood not in ("statement", "past", "today_only")
    ):
        return ended
    return [slot for slot in slots.changeable if slot.phrases["changes"].search(clause.normalised[:_LOOK_BACK])]


def _explained_next(clause: Clause, following: Sequence[Clause], slots: Slots) -> list[Finding]:
    """The change may also be told second: "I'm in York now, we moved"."""
    if not following or len(clause.normalised) > _LONGEST_ANSWER or not words("nowadays").search(clause.normalised):
        return []
    return _bare_values(clause, _slots_changing(following[0], [], slots), known_only=True)


def last_said(before: Sequence[Turn], slots: Slots) -> list[Finding]:
    """What the user stated in their previous turn."""
    earlier = [turn for turn in before if turn.role == "user" and len(turn.content) <= _LOOK_BACK]
    clauses = clauses_of(earlier[-1]) if earlier else []
    own = [clause for clause in clauses if not clause.refusal and clause.who != "person"]
    return [finding for clause in own for finding in findings_in(clause, slots) if finding.action == "assert"]


def _withdrawn(mistaken: list[Finding], findings: list[Finding], slots: Slots) -> list[Finding]:
    """A corrected value of a many-valued slot has to be ended, as the new one would only join it."""
    if len(mistaken) != 1 or not findings or findings[0].slot != mistaken[0].slot or slots[findings[0].slot].single:
        return []
    if findings[0].field != "answer" and slots[findings[0].slot].key != "code":
        return []
    return [findings[0]._replace(value=mistaken[0].value, action="retract")]


def _with_list(
    clause: Clause, findings: list[Finding], following: Sequence[Clause], turn: Turn, slots: Slots
) -> tuple[Clause, list[Finding], int]:
    """Takes in "peanuts, shellfish and soy", which the commas had cut into clauses."""
    if not findings or slots[findings[-1].slot].single or findings[-1].span[1] < len(clause.normalised):
        return clause, findings, 0
    last, slot = findings[-1], slots[findings[-1].slot]
    items: list[Finding] = []
    result = (clause, findings, 0)
    for count, item in enumerate(following, 1):
        values = _bare_values(item, [slot]) if item.sentence == clause.sentence and item.head.who == "unsaid" else []
        if (
            not values
            or words("preposition").search(last.value.lower())
            or item.mood == "question"
            or not item.head.marks <= {"filler"}
        ):
            break
        shift = item.start - clause.start
        if not items and (fuller := with_breed(last.value, item.text)):
            findings = [*findings[:-1], last._replace(value=fuller, span=(last.span[0], item.end - clause.start))]
        else:
            items += [
                last._replace(value=v.value, span=(v.span[0] + shift, v.span[1] + shift)) for v in values if v.sure
            ]
        if words("and").search(item.normalised) or slot.knows(item.normalised):
            text = turn.content[clause.start : item.end]
            result = (replace(clause, end=item.end, text=text, normalised=normalise(text)), findings + items, count)
    return result


def _with_allergy(
    clause: Clause, following: Sequence[Clause], turn: Turn, slots: Slots
) -> tuple[Clause, list[Finding]] | None:
    """The allergen stands in the clause before: "no peanuts please, I'm allergic"."""
    if (
        not following
        or len(clause.normalised) > _LONGEST_ANSWER
        or not words("allergic").fullmatch(following[0].normalised)
    ):
        return None
    refused = words("leave_out").search(clause.normalised)
    found = refused and find_values(slots["allergies"], clause, (refused.end(), len(clause.normalised)), True)
    if not found or following[0].refusal or clause.who == "person":
        return None
    findings = [Finding("allergies", "says", clause.text[slice(*s)], s, sure=sure) for s, sure in found.values]
    text = turn.content[clause.start : following[0].end]
    return replace(following[0], start=clause.start, text=text, normalised=normalise(text)), findings


def _bare_values(clause: Clause, candidates: Sequence[Slot], known_only: bool = False) -> list[Finding]:
    """The clause as nothing but a value, or a list of values, of the first slot that takes it."""
    text = clause.normalised
    if not candidates or len(text) > _LONGEST_ANSWER or clause.negated or clause.head.who == "person":
        return []
    if clause.head.end == len(text) and not clause.head.verb and "filler" in clause.head.marks:
        return []
    if declining := words("non_answer").search(text):
        candidates = [slot for slot in candidates if not slot.open or slot.knows(declining[0])]
    leads = [lead.end() for start in (0, clause.head.end) if (lead := words("answer_lead").match(text, start))]
    for slot in candidates:
        for start in dict.fromkeys((*leads, clause.head.end, 0)):
            tails = [tail.start() for tail in words("answer_tail").finditer(text, start + 1)]
            for end in (*tails, len(text)):
                found = find_values(slot, clause, (start, end), known_only)
                if found and _only_tail(text, found.end) and not text[: found.values[0].span[0]].endswith("i'"):
                    return _answers(slot, clause, found)
    return []


def _codes(clause: Clause, candidates: Sequence[Slot]) -> list[Finding]:
    """An identifier is plain to see, however it is wrapped: "I think the email says MN-8830215"."""
    slot = next((slot for slot in candidates if slot.key == "code"), None)
    match = slot and not clause.negated and words("identifier").search(clause.normalised[:_LONGEST_ANSWER])
    found = slot and match and find_values(slot, clause, (match.start(), len(clause.normalised)))
    return _answers(slot, clause, found) if slot and found else []


def _answers(slot: Slot, clause: Clause, found: Found) -> list[Finding]:
    value = clause.normalised[slice(*found.values[0].span)]
    if slot.type == "person" and not value.isascii() and is_one_chinese_word(value) and not slot.knows(value):
        return []  # 辛苦 could be a name, but is far more often a word of thanks
    return [Finding(slot.name, "answer", clause.text[slice(*span)], span, sure=sure) for span, sure in found.values]


def _only_tail(text: str, position: int) -> bool:
    while tail := words("answer_tail").match(text, position):
        position = skip_padding(text, tail.end())
    return not any(map(str.isalnum, text[position:]))
