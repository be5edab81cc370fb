"""BM25 over one user's texts.

Nothing is tokenised ahead. A query's few terms are looked up in the joined text, so a first read costs little more than
a later one, and Chinese needs no segmenter.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from math import log
from typing import Any

import numpy as np
from numpy.typing import NDArray

from memory_workers.recall.terms import LETTER, beginnings, stem
from memory_workers.text import HAN

Scores = NDArray[np.floating[Any]]
Rows = NDArray[np.intp]

_SATURATION, _LENGTH_BIAS = 0.9, 0.4
_UNSEEN_TEXTS = 20
"""A word that is in all three texts of a new user is not thereby a common word."""
_KEPT_TERMS = 500
_CHINESE = re.compile(f"[{HAN}]")
_WORD = re.compile(f"(?<!{LETTER}){LETTER}+")
_INSIDE_WORD = re.compile(f"(?<={LETTER}){LETTER}")


class KeywordIndex:
    def __init__(self, folded: Sequence[str]) -> None:
        self._text = "\n".join(folded)
        lengths = np.fromiter(map(len, folded), np.intp, len(folded)) + 1
        self._ends = np.cumsum(lengths)
        relative = lengths * len(lengths) / (len(self._text) + 1)
        self._damping = _SATURATION * (1 - _LENGTH_BIAS + _LENGTH_BIAS * relative)
        self._postings: dict[str, tuple[Rows, Scores]] = {}

    def match(self, terms: Mapping[str, float]) -> Scores:
        """BM25, with a row for each term that occurs and a column for each text.

        It is scaled so that an ordinary text that holds every term once sums to 1, which makes queries comparable.
        """
        postings = [(weight, *self._posting(term)) for term, weight in terms.items()]
        worths = [weight * self._rarity(len(rows)) for weight, rows, _ in postings]
        full = sum(worths)
        found = [
            (worth / full, *posting[1:]) for worth, posting in zip(worths, postings, strict=True) if len(posting[1])
        ]
        scores = np.zeros((len(found), len(self._ends)), np.float32)
        for line, (share, rows, strengths) in zip(scores, found, strict=True):
            line[rows] = share * strengths
        return scores

    def _rarity(self, holders: int) -> float:
        return log((len(self._ends) + _UNSEEN_TEXTS) / (max(holders, 1) + 0.5))

    def holding(self, phrase: str) -> Rows:
        """The texts that hold the phrase as whole words."""
        places = [place for place in self._find(phrase) if self._stands_alone(place, len(phrase))]
        return np.unique(self._ends.searchsorted(places, side="right"))

    def _posting(self, term: str) -> tuple[Rows, Scores]:
        if (posting := self._postings.get(term)) is None:
            counts = np.bincount(self._ends.searchsorted(self._places(term), side="right"))
            rows = counts.nonzero()[0]
            posting = rows, counts[rows] * (_SATURATION + 1) / (counts[rows] + self._damping[rows])
            if len(self._postings) < _KEPT_TERMS:
                self._postings[term] = posting
        return posting

    def _places(self, term: str) -> list[int]:
        if _CHINESE.match(term):
            return list(self._find(term))
        candidates = (_WORD.match(self._text, place) for start in beginnings(term) for place in self._find(start))
        return [word.start() for word in candidates if word and stem(word[0]) == term]

    def _find(self, part: str) -> Iterator[int]:
        place = -1
        while part and (place := self._text.find(part, place + 1)) >= 0:
            yield place

    def _stands_alone(self, start: int, length: int) -> bool:
        return not (_INSIDE_WORD.match(self._text, start) or _INSIDE_WORD.match(self._text, start + length))
