"""Compares a model's words with what was said, whatever the case, width, script and punctuation."""

import re
from difflib import SequenceMatcher
from functools import lru_cache
from itertools import groupby

from memory_workers.common.numbers import numbers_in
from memory_workers.common.terms import LETTER, single_terms
from memory_workers.common.text import HAN, normalise
from memory_workers.extraction.phrases import words

Span = tuple[int, int]

_TOKEN = re.compile(rf"[{HAN}]|\d+|[^\W\d_{HAN}]+(?:'[a-z]{{1,2}}\b)?")
_WORD = re.compile(rf"用户|[{HAN}]|{LETTER}+(?:'[a-z]{{1,2}}\b)?")
_THE_USER = re.compile(r"\buser\b|用户")
_UNIT_AFTER_A_NUMBER = re.compile(r"(?<=\d)(?=[a-z])")
_LIGHT_WORD = re.compile(r"\b(?:[a-z]{3,}ly|g[eo]ts?|bought|start(?:ed)?|still|ive)\b|最近|平时|一直|现在")
_SHARE_OF_A_QUOTE = 0.7
_SHARE_OF_A_REPEAT = 0.75
_MOST_TOKENS_COMPARED = 2000


def tokens(text: str) -> list[str]:
    return [token.replace("'", "") for token in _TOKEN.findall(normalise(text))]


@lru_cache(maxsize=512)
def terms_in_order(line: str) -> tuple[str, ...]:
    """The word stems and Chinese characters that carry meaning. Each entry is compared with the same few texts."""
    return single_terms(_UNIT_AFTER_A_NUMBER.sub(" ", _THE_USER.sub(" ", normalise(line))))


def content_of(text: str) -> set[str]:
    return set().union(*map(terms_in_order, text.split("\n")))


def plain_terms(text: str) -> set[str]:
    """Without the adverbs and light verbs that a rewording drops and loses nothing."""
    return content_of(_LIGHT_WORD.sub(" ", normalise(text)))


def share(part: set[str], whole: set[str]) -> float:
    return len(part & whole) / len(part) if part else 0


def find(phrase: str, text: str) -> Span | None:
    """Where the phrase stands in the text, as whole words: "pea" is not in "peanuts"."""
    wanted, found = tokens(phrase), list(_TOKEN.finditer(normalise(text)))
    spoken = "".join(f" {token[0]}" for token in found).replace("'", "") + " "
    if not wanted or (position := spoken.find(f" {' '.join(wanted)} ")) < 0:
        return None
    index = spoken.count(" ", 0, position)
    return found[index].start(), found[index + len(wanted) - 1].end()


def find_roughly(phrase: str, text: str) -> Span | None:
    """Models mend a typo, or leave a few words out, as they quote."""
    wanted, found = tokens(phrase)[:200], list(_TOKEN.finditer(normalise(text)))[:_MOST_TOKENS_COMPARED]
    spoken = [token[0].replace("'", "") for token in found]
    runs = SequenceMatcher(None, wanted, spoken, autojunk=False).get_matching_blocks()[:-1]
    if sum(run.size for run in runs) < max(_SHARE_OF_A_QUOTE * len(wanted), 2):
        return None
    return found[runs[0].b].start(), found[runs[-1].b + runs[-1].size - 1].end()


def shared_stretch(text: str, other: str) -> str:
    """The longest run of the text whose meaningful words the other has too."""
    held = content_of(other)
    telling = [word for word in _WORD.finditer(normalise(text)) if content_of(word[0])]
    runs = [list(run) for shared, run in groupby(telling, lambda word: content_of(word[0]) <= held) if shared]
    return max((text[run[0].start() : run[-1].end()] for run in runs), key=len, default="")


def repeats(statement: str, known: str) -> bool:
    """Whether it says what the known one does, and no more. The order counts: "Sam owes User" is another matter."""
    said, held = terms_in_order(statement), terms_in_order(known)
    if not said or len(said) < _SHARE_OF_A_REPEAT * len(held) or tuple(filter(said.__contains__, held)) != said:
        return False
    new, old = normalise(statement), normalise(known)
    if not numbers_in(new) <= numbers_in(old):
        return False
    return tokens(new)[0] == tokens(old)[0] and stance_of(new) == stance_of(old)


def stance_of(text: str) -> list[bool]:
    """Which of the small words that turn a statement round it holds."""
    return [
        bool(words(kind).search(normalise(text))) for kind in ("negator", "aversion", "ending", "unreal", "intending")
    ]
