"""Tells the user's own matter from other uses of its word: "your debt" from "technical debt". Pure."""

import re
from collections.abc import Collection
from typing import Literal

from memory_workers.extraction.lexicon import segments_of
from memory_workers.forgetting.vocabulary import Stretch, content_words, ending, is_noun, is_verb, listed

Sense = Literal["theirs", "open", "another"]

_NEAR = 60
_LAST_WORD = re.compile(r"([a-z]+)('s)? $")


def sense_at(text: str, statement: Stretch, place: Stretch, told: Collection[str]) -> Sense:
    """`told` holds the words in which the user has spoken of their own."""
    before = text[max(statement[0], place[0] - _NEAR) : place[0]]
    if ending(before, "having"):
        return "theirs"
    if kind := _kind_in(before):
        return "theirs" if kind in told else "another"
    if listed("speaker").search(text[slice(*statement)]) or ending(before, "definite"):
        return "theirs"
    return "another" if ending(before, "indefinite") else "open"


def _kind_in(before: str) -> str:
    """The word that says which kind, or whose, it is."""
    if before[-1:].isascii():
        found = _LAST_WORD.search(before)
        word = found[1] if found else ""
        qualifies = is_noun(word) or not is_verb(word)
    else:
        last = segments_of(before)[-1]
        word, qualifies = last.text, last.tag.startswith("n")
    return word if qualifies and content_words(word) and not listed("amount").fullmatch(word) else ""
