"""Picks the few phrases that a text could match, so that the rest are neither tried nor even compiled.

A trigger is a Chinese character, or some letters within a word. A phrase needs one trigger out of each of a few sets:
"(live|reside) near {value}" needs "live" or "reside", and "near".
"""

import re
import threading
from collections.abc import Callable, Iterator, Sequence
from functools import cache, lru_cache, reduce
from operator import or_

from memory_workers.common.text import HAN
from memory_workers.extraction.tables import EXCEPT, entries_of, has_words, tokens_of

_Needs = list[frozenset[str]]

_WORD = re.compile(f"[a-z]{{1,60}}|[{HAN}]")
_RAW_REGEX = re.compile(r"\(\?[^=!<]|\{\d")
_SETS_CHECKED = 3
_LONGEST_TRIGGER = 8
_WORDS_KEPT, _TEXTS_KEPT = 4000, 16


class TriggerIndex:
    """Each phrase has a bit for each of its sets. A mask of phrases holds the lowest bit of each."""

    candidates: Callable[[str], int]
    """The mask of the phrases that could match a normalised text."""

    def __init__(self) -> None:
        self._by_trigger: dict[str, int] = {}
        self._exempt = self._all = self._count = 0
        self._lock = threading.Lock()
        self.add([])

    def add(self, phrases: Sequence[str]) -> int:
        """Returns their mask."""
        with self._lock:
            earlier = self._all
            for phrase in phrases:
                self._add(sorted(_needs_of(phrase), key=_commonness)[:_SETS_CHECKED])
            self.candidates = self._new_reader()
            return self._all - earlier

    def numbers_for(self, text: str) -> Iterator[int]:
        """The candidates, by the order in which they were added."""
        mask = self.candidates(text)
        while mask:
            yield ((mask & -mask).bit_length() - 1) // _SETS_CHECKED
            mask &= mask - 1

    def _add(self, needs: _Needs) -> None:
        lowest = 1 << self._count * _SETS_CHECKED
        for rank, triggers in enumerate(needs):
            for trigger in triggers:
                self._by_trigger[trigger] = self._by_trigger.get(trigger, 0) | lowest << rank
        self._exempt |= sum(lowest << rank for rank in range(len(needs), _SETS_CHECKED))
        self._all |= lowest
        self._count += 1

    def _new_reader(self) -> Callable[[str], int]:
        """What it remembers of words and texts holds only for the phrases added so far."""

        @lru_cache(_WORDS_KEPT)
        def met_by(word: str) -> int:
            ends = range(1, len(word) + 1)
            parts = (word[start:end] for end in ends for start in range(max(end - _LONGEST_TRIGGER, 0), end))
            return reduce(or_, (self._by_trigger[part] for part in parts if part in self._by_trigger), 0)

        @lru_cache(_TEXTS_KEPT)
        def candidates(text: str) -> int:
            met = reduce(or_, map(met_by, set(_WORD.findall(text))), self._exempt)
            return self._all & met & met >> 1 & met >> 2

        return candidates


def _commonness(triggers: frozenset[str]) -> float:
    """A guess at how often a text holds one of them."""
    return sum(0.3 ** (len(trigger) if trigger.isascii() else 3) for trigger in triggers)


def _needs_of(phrase: str) -> _Needs:
    return [] if _RAW_REGEX.search(phrase) else _read_choice(tokens_of(phrase)[::-1])


def _read_choice(tokens: list[str]) -> _Needs:
    """Takes tokens off the end of the list, up to the bracket that closes this group."""
    branches: list[_Needs] = [[]]
    while tokens and (token := tokens.pop()) not in (")", "]"):
        if token == "|":
            branches.append([])
            continue
        grouped = token[0] in "(["
        needs = _read_choice(tokens) if grouped else _needs_of_token(token)
        if tokens[-1:] in (["?"], ["*"]):
            needs = _needs_of_token(token[:-1]) if token.isalnum() else []
        branches[-1] += [] if token == "[" or token.endswith("!") else needs
    return _either(branches)


def _needs_of_token(token: str) -> _Needs:
    if token.startswith("{"):
        return _needs_of_list(token[1:-1].removeprefix("sort "))
    words = _WORD.findall(token) if token.isalnum() else []
    return [frozenset([word[-_LONGEST_TRIGGER:]]) for word in reversed(words)]


@cache
def _needs_of_list(name: str) -> _Needs:
    entries = entries_of(name) if has_words(name) else ()
    return _either([_needs_of(entry) for entry in entries if not entry.startswith(EXCEPT)] or [[]])


def _either(branches: list[_Needs]) -> _Needs:
    if len(branches) == 1:
        return branches[0]
    return [frozenset().union(*(min(needs, key=_commonness) for needs in branches))] if all(branches) else []
