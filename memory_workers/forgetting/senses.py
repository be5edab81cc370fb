"""Tells the user's own matter from other uses of its word: "your debt" from "technical debt". Pure."""

import re
from collections.abc import Collection, Iterable
from typing import Literal

from memory_workers.extraction.lexicon import segments_of
from memory_workers.forgetting.vocabulary import Stretch, content_words, ending, is_noun, is_verb, listed

Sense = Literal["theirs", "open", "another"]

_NEAR = 60
_LAST_WORD = re.compile(r"([a-z]+)('s)? $")


def senses_at(text: str, statement: Stretch, places: Iterable[Stretch], told: Collection[str]) -> set[Sense]:
    """`told` holds the words in which the user has spoken of their own."""
    personal = names_the_speaker(text, statement)
    return {_sense_after(text[max(statement[0], start - _NEAR) : start], told, personal) for start, _ in places}


def names_the_speaker(text: str, statement: Stretch) -> bool:
    return bool(listed("speaker").search(text[slice(*statement)]))


def _sense_after(before: str, told: Collection[str], personal: bool) -> Sense:
    if ending(before, "having"):
        return "theirs"
    if kind := _kind_in(before):
        return "theirs" if kind in told else "another"
    if personal or ending(before, "definite"):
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
