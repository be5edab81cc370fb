"""Matches one clause against the slots' patterns."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from memory_workers.extraction.claims import Action
from memory_workers.extraction.clauses import Clause
from memory_workers.extraction.heads import read_head
from memory_workers.extraction.patterns import Pattern
from memory_workers.extraction.phrases import words
from memory_workers.extraction.rules.values import Span, find_values, skip_padding
from memory_workers.extraction.slots import Slots

_MOST_STATEMENTS = 6
_LONGEST_CLAUSE = 400


class Finding(NamedTuple):
    """What a clause would say if its mood and subject allow."""

    slot: str
    field: str
    """The kind of pattern that matched."""
    value: str
    span: Span
    action: Action = "assert"
    wording: str = ""


def findings_in(clause: Clause, slots: Slots) -> list[Finding]:
    """What the predicate says, then what the words after each value add: "I'm 34 and living in Leeds"."""
    found: list[Finding] = []
    clause = replace(clause, folded=clause.folded[:_LONGEST_CLAUSE]) if len(clause.folded) > _LONGEST_CLAUSE else clause
    verbs, start = [clause.head.verb], clause.head.end
    negated = clause.negated
    for _ in range(_MOST_STATEMENTS):
        step = next(filter(None, (_predicate(clause, verb, start, negated, slots) for verb in verbs)), None)
        if step is None:
            break
        found += step[0]
        link = words("link").match(clause.folded, skip_padding(clause.folded, step[1]))
        start = link.end() if link else step[1]
        head = read_head(clause.folded[start:])
        start += head.end
        if start >= len(clause.folded) or head.who not in ("unsaid", "speaker") or not head.marks <= _HARMLESS:
            break
        verbs = (
            [head.verb] if head.verb or not clause.head.verb else ["", "have " if link and link[0] == "with" else "am "]
        )
        negated = "negation" in head.marks or (negated and link is not None and link[0] in ("or", "nor"))
    taken = {finding.slot for finding in found}
    return found + [finding for finding in _mentions(clause, slots) if finding.slot not in taken]


_HARMLESS = {"filler", "adverb", "be", "have", "negation", "me"}


def _predicate(clause: Clause, verb: str, start: int, negated: bool, slots: Slots) -> tuple[list[Finding], int] | None:
    """Whatever the predicate ends, and the first thing that it says."""
    if start >= len(clause.folded):
        return None
    # The words before the predicate stay in view, for the patterns that look back at them.
    text = clause.folded[:start] + verb + clause.folded[start:]
    ended = list(_matches(clause, "ends", text, start, len(verb), slots))
    endings = [f._replace(action="retract") for findings, _ in ended for f in findings]
    if negated and not clause.folded[:start].endswith(("不", "not ", "longer ")):
        endings = []
    fields = ["denies"] if negated else []
    fields += ["orders"] if clause.head.who in ("assistant", "unsaid") else []
    fields += ["says", "becomes"] if clause.head.who != "assistant" else []
    for field in fields:
        for findings, end in _matches(clause, field, text, start, len(verb), slots):
            if any(
                f.span[0] < e.span[1] and e.span[0] < f.span[1] and e.value and e.slot == f.slot
                for f in findings
                for e in endings
            ):
                continue
            if negated and field != "denies":
                findings = [f._replace(action="retract") for f in findings]
            return endings + findings, end
    return (endings, max(end for _, end in ended)) if endings else None


def _matches(
    clause: Clause, field: str, text: str, start: int, shift: int, slots: Slots
) -> Iterator[tuple[list[Finding], int]]:
    latin = text.isascii()
    for pattern in slots.patterns[field]:
        match = None if latin and pattern.needs_han else pattern.regex.match(text, start)
        if match and (step := _read_match(clause, field, pattern, match, shift, slots)):
            yield step


def _mentions(clause: Clause, slots: Slots) -> Iterator[Finding]:
    """What a clause takes for granted: "where is order 88213?"."""
    latin = clause.folded.isascii()
    seen: set[Span] = set()
    for pattern in slots.patterns["mentions"]:
        position = 0
        while not (latin and pattern.needs_han) and (match := pattern.regex.search(clause.folded, position)):
            findings, position = _read_match(clause, "mentions", pattern, match, 0, slots) or ([], match.start() + 1)
            yield from (finding for finding in findings if finding.span not in seen)
            seen.update(finding.span for finding in findings)


def _read_match(
    clause: Clause, field: str, pattern: Pattern, match: re.Match[str], shift: int, slots: Slots
) -> tuple[list[Finding], int] | None:
    def typed(span: Span) -> str:
        return clause.text[span[0] : span[1]]

    def within(group: str | int) -> Span:
        return max(match.start(group) - shift, match.start()), match.end(group) - shift

    end = match.end() - shift
    wording = (
        pattern.wording.replace("{sort}", typed(within("sort"))) if "{sort}" in pattern.wording else pattern.wording
    )
    if not pattern.places:
        return [Finding(pattern.slot, field, pattern.fixed, within(0), wording=wording)], end
    findings = []
    for number, place in enumerate(pattern.places):
        span = within(f"v{number}")
        found = find_values(slots[place.slot], clause, span, place.known_only)
        if (
            found is None
            or match.start(f"v{number}") < match.start() + shift
            or (not place.last and found.end < span[1])
        ):
            return None
        end = found.end if place.last else end
        findings += [Finding(place.slot, field, typed(item), item, wording=wording) for item in found.spans]
    return findings, end
