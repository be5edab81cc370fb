"""Finds where a value starts and ends, and whether a slot takes it."""

import re
from typing import NamedTuple

from memory_workers.extraction.clauses import Clause
from memory_workers.extraction.phrases import words
from memory_workers.extraction.slots import Slot
from memory_workers.text import HAN

Span = tuple[int, int]

_PADDING = re.compile(r"[\s\"'“”「」『』`*:]*")
_WORDS = re.compile(r"(?:[\w&+#·《》]|(?<=\w)[-'./](?=\w)|(?<=st)\.| (?=[\w&])){1,80}")
_HAN = re.compile(f"[{HAN}]")
_MOST_ITEMS = 12
_MOST_WORDS = {True: 5, False: 7}
_MOST_CHARACTERS = 12


class Found(NamedTuple):
    spans: list[Span]
    """Within the clause."""
    end: int


def find_values(slot: Slot, clause: Clause, span: Span, known_only: bool = False) -> Found | None:
    """The value at the start of the span, or a list of them where the slot takes many."""
    text = clause.folded[: span[1]]
    spans: list[Span] = []
    position = span[0]
    while len(spans) < (1 if slot.single else _MOST_ITEMS):
        item = _item(slot, text, clause.text, position, known_only)
        if item is None:
            break
        spans.append(item)
        joiner = words("and").match(text, skip_padding(text, item[1]))
        if joiner is None:
            break
        position = joiner.end()
    return Found(spans, skip_padding(text, spans[-1][1])) if spans else None


def skip_padding(text: str, position: int) -> int:
    padding = _PADDING.match(text, position)
    return padding.end() if padding else position


def _item(slot: Slot, text: str, typed: str, position: int, known_only: bool) -> Span | None:
    starts = [skip_padding(text, position)]
    while len(starts) < 5 and (prefix := slot.phrases["prefixes"].match(text, starts[-1])):
        starts.append(skip_padding(text, prefix.end()))
    starts = [start for start in starts if start < len(text)]
    for start in reversed(starts):
        for end in slot.known_ends(text, start):
            if _ends_here(slot, text, end) and not slot.phrases["never"].search(text[start:end]):
                return start, end
    if not starts or not slot.open or (known_only and not slot.proper):
        return None
    span = _phrase(slot, text, typed, starts[-1])
    return span if span and (not known_only or _capitalised(typed[span[0] : span[1]], typed)) else None


def _ends_here(slot: Slot, text: str, position: int) -> bool:
    after = skip_padding(text, position)
    return (
        after == len(text)
        or not text[after].isalnum()
        or text[after].isascii() != text[position - 1].isascii()
        or any(phrases.match(text, after) for phrases in (words("stop"), words("and"), slot.phrases["suffixes"]))
    )


def _phrase(slot: Slot, text: str, typed: str, start: int) -> Span | None:
    """The words up to the first that cannot be part of a value."""
    run = _WORDS.match(text, start)
    if run is None:
        return None
    end = _stop(slot, text[: run.end()], typed, start)
    value = text[start:end].rstrip()
    characters = len(_HAN.findall(value))
    if not value or len(value.split()) > _MOST_WORDS[slot.proper] or characters > _MOST_CHARACTERS:
        return None
    if slot.needs_subject and _is_cut_short(value, text, end):
        return None
    if slot.phrases["never"].search(value) or (slot.proper and _is_everyday(value, typed[start:end], characters)):
        return None
    return start, start + len(value)


def _stop(slot: Slot, text: str, typed: str, start: int) -> int:
    runs_on = slot.needs_subject
    joiner = words("and").search(text, start + 1) if not slot.single else None
    limit = joiner.start() if joiner else len(text)
    for stop in words("stop").regex_for(text).finditer(text, start, limit):
        in_name = slot.proper and typed[stop.start()].isupper() and stop[0] not in ("i", "im") and not typed.isupper()
        in_word = stop.start() > start and text[stop.start() - 1] in "-'"
        joins_name = slot.proper and stop[0] == "and" and _is_firm(slot, typed[stop.end() :])
        inner = (
            runs_on and words("inner").fullmatch(stop[0]) and not words("vague").match(text[stop.end() + 1 :] or "it")
        )
        if not (in_name or in_word or joins_name or inner):
            return stop.start()
    return limit


def _is_cut_short(value: str, text: str, end: int) -> bool:
    """ "Making" is not what "I love making my own bread" is about."""
    goes_on = words("goes_on").match(text, end)
    return bool(words("preposition").match(value) or (goes_on and words("action").match(value)))


def _is_firm(slot: Slot, rest: str) -> bool:
    """ "Marks and Spencer" goes on; "Leeds and I ..." was cut into clauses before."""
    return "name" not in slot.nouns and rest[1:2].isupper()


def _is_everyday(value: str, typed: str, characters: int) -> bool:
    if characters:
        return bool(words("everyday").search(value))
    first = words("everyday").match(value)
    return first is not None and not (typed[0].isupper() and first.end() < len(value) and typed.istitle())


def _capitalised(value: str, clause: str) -> bool:
    """In English, a capital letter vouches for a name that no list holds."""
    parts, others = value.split(), clause.replace(value, "").split()
    every_word = len(others) > 1 and all(word[0].isupper() for word in others)
    return parts[0][0].isupper() and parts[-1][0].isupper() and not value.isupper() and not every_word
