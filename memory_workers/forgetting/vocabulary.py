"""The lists of words.toml, and the words of a text that say what it is about. Pure."""

import re
import tomllib
from collections.abc import Iterator
from functools import cache, lru_cache
from importlib.resources import files
from itertools import groupby
from typing import Any

from memory_workers.common.numbers import NUMBER, numbers_in
from memory_workers.common.terms import LETTER, beginnings, stem, weighted_terms
from memory_workers.common.text import HAN
from memory_workers.extraction.lexicon import classes_of, is_rare, segments_of
from memory_workers.extraction.phrases import Phrases, words
from memory_workers.extraction.rules.relatives import usual_relation

Stretch = tuple[int, int]

_TOKEN = re.compile(rf"(?P<han>[{HAN}]{{1,200}})|\[[a-z_]+\]|(?P<latin>{LETTER}+)(?:'[a-z]{{1,2}}\b)?")
_GRAMMATICAL = tuple("rupcdyefxo")
"""The first letters of the tags of Chinese pronouns, particles and the like."""
_INSIDE_A_VERB = "[了过完个次一]{0,2}"
_LONGEST_ENTRY = 70
_SHORTEST_ROOT = 6
_SMALLEST_AMOUNT = 10
_AN_OBJECT = re.compile(r"(?:an?|the|me|my|your|some|this)\b")
_VERB = frozenset(("verb", "past", "gerund", "third_person"))


@cache
def _lists() -> dict[str, Any]:
    return tomllib.loads(files(__package__).joinpath("words.toml").read_text("utf-8"))


@cache
def listed(*names: str) -> Phrases:
    """Any entry of these lists."""
    lists = _lists()
    entries = (entry for name in names for entry in lists[name].strip().splitlines())
    return Phrases(re.sub(r"\{(\w+)\}", lambda name: lists["shared"].get(name[1], name[0]), entry) for entry in entries)


@cache
def table(name: str) -> dict[str, Phrases]:
    return {key: Phrases(block.strip().splitlines()) for key, block in _lists()[name].items()}


def ending(text: str, *names: str) -> re.Match[str] | None:
    """The longest entry that the text ends in."""
    return _at_end(names, text.isascii()).search(text, max(len(text) - _LONGEST_ENTRY, 0))


@cache
def _at_end(names: tuple[str, ...], latin: bool) -> re.Pattern[str]:
    phrases = listed(*names)
    return re.compile(rf"(?:{(phrases.for_ascii if latin else phrases.for_any_script).pattern})\s*$")


def without_opening(text: str, *names: str) -> str:
    text = text.strip()
    while (found := listed(*names).match(text)) and found.end():
        text = text[found.end() :].lstrip()
    return text


def without_ending(text: str, *names: str) -> str:
    text = text.strip()
    while (found := ending(text, *names)) and found[0]:
        text = text[: found.start()].rstrip()
    return text


@lru_cache(maxsize=1024)
def content_words(normalised: str) -> tuple[str, ...]:
    """In order. Chinese characters that the dictionary cannot join, as in the name of a drug, make one word."""
    found: list[str] = []
    for token in _TOKEN.finditer(normalised):
        found += _chinese_words(token["han"]) if token["han"] else [token["latin"]] if token["latin"] else []
    return tuple(dict.fromkeys(word for word in found if _tells(word)))


def _tells(word: str) -> bool:
    return bool(weighted_terms(word)) and not listed("empty").fullmatch(word)


def _chinese_words(run: str) -> Iterator[str]:
    segments = [
        (s.text, s.tag if weighted_terms(s.text) and not (len(s.text) > 1 and s.tag.startswith(_GRAMMATICAL)) else "")
        for s in segments_of(run)
    ]
    for loose, group in groupby(segments, lambda segment: len(segment[0]) == 1 and bool(segment[1])):
        parts = [(text, tag) for text, tag in group if tag]
        while loose and parts and parts[0][1].startswith((*_GRAMMATICAL, "m", "q")):
            del parts[0]
        if loose and len(parts) > 1 and parts[0][1] == "v":
            yield parts.pop(0)[0]
        texts = [text for text, tag in parts if loose or tag != "m" or not text.startswith("一")]
        yield from ["".join(texts)] if loose and texts else texts


def is_verb(word: str) -> bool:
    if word.isascii():
        return not classes_of(word).isdisjoint(_VERB)
    return len(segments := segments_of(word)) == 1 and segments[0].tag == "v"


def is_noun(word: str) -> bool:
    """Also of a word that no dictionary has."""
    if not word.isascii():
        return len(segments := segments_of(word)) > 1 or segments[0].tag[0] in "nsjtl" or segments[0].tag == "vn"
    classes = classes_of(word)
    mostly_other = not classes.isdisjoint(("mostly_adjective", "mostly_adverb", "mostly_verb"))
    return not mostly_other and ("noun" in classes or classes.isdisjoint((*_VERB, "adjective", "adverb")))


def places_of(word: str, normalised: str) -> list[Stretch]:
    """Where the word stands in any of its forms: "pregnancy" for "pregnant", 离了婚 for 离婚."""
    found = list(pattern_of(word).finditer(normalised))
    if not re.match(LETTER, word):
        return [match.span() for match in found]
    return [match.span() for match in found if not roots_of(word).isdisjoint(roots_of(match[0]))]


@lru_cache(maxsize=1024)
def pattern_of(word: str) -> re.Pattern[str]:
    """Matches wherever `places_of` may."""
    if not re.match(LETTER, word):
        return re.compile(_INSIDE_A_VERB.join(map(re.escape, word)))
    starts = "|".join(re.escape(start[:_SHORTEST_ROOT]) for start in (word, *beginnings(stem(word))))
    return re.compile(rf"(?<!{LETTER})(?<!\[)(?:{starts}){LETTER}*")


@lru_cache(maxsize=1024)
def roots_of(word: str) -> frozenset[str]:
    """Two forms of a word have one of these in common."""
    if not re.match(LETTER, word):
        return frozenset([word])
    root = stem(word)
    return frozenset([root, root[: max(_SHORTEST_ROOT, len(root) - 1)] if root.isalpha() else root])


def is_telling(word: str) -> bool:
    """The name of an illness or a drug gives the matter away by itself."""
    if not (word.isascii() and word.isalpha()):
        return False
    classes = classes_of(word)
    return not classes.isdisjoint(("condition", "medicine")) and (is_rare(word) or "verb" not in classes)


def is_a_name(word: str) -> bool:
    return word.isascii() and is_rare(word)


def is_imperative(normalised: str) -> bool:
    """Of English. "Lost my job", "quit my job" and "sleep is hard" are none."""
    first, _, rest = normalised.partition(" ")
    classes = classes_of(first)
    if "verb" not in classes or "past" in classes or listed("same_in_the_past").fullmatch(first):
        return False
    return bool(_AN_OBJECT.match(rest)) or ("mostly_verb" in classes and not listed("auxiliary").match(rest))


def shared_words(one: str, other: str) -> list[str]:
    """The content words of one normalised text that the other has too."""
    return [word for word in content_words(one) if not re.fullmatch(NUMBER, word) and places_of(word, other)]


def amounts_in(normalised: str) -> set[float]:
    """14k and £14,000 are one. Small numbers are the same by chance."""
    return {number for number in numbers_in(normalised) if number > _SMALLEST_AMOUNT}


def relatives_in(normalised: str) -> set[str]:
    """Each in its usual spelling: "mother" for "mum"."""
    found = words("relative").regex_for(normalised).finditer(normalised)
    return {usual_relation(match[0].removesuffix("s")) for match in found}


def is_relative(word: str) -> bool:
    return words("relative").fullmatch(word) is not None
