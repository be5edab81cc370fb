"""The local model's tokenizer: the likeliest split of each word under a unigram vocabulary.

The `tokenizers` library gives the same pieces, but takes over a second and 350 MB to load this vocabulary.
"""

import re
import unicodedata
from dataclasses import dataclass
from pathlib import Path

import msgspec

PIECES_FILE = "pieces.json"

_START, _END, _UNKNOWN = 0, 2, 3
_LONGEST_PIECE = 16
_UNKNOWN_SCORE = -30.0
_WORD = re.compile(r"[^\s\x00-\x1f\u200b-\u200f\ufeff\ufffd▁]+")


@dataclass(frozen=True, slots=True)
class WordPieces:
    ids: dict[str, int]
    scores: list[float]

    @classmethod
    def read(cls, path: Path) -> "WordPieces":
        return msgspec.json.decode(path.read_bytes(), type=cls)

    @classmethod
    def of(cls, vocabulary: list[tuple[str, float]]) -> "WordPieces":
        # Control pieces such as </s> are left out, so that no text can spell one.
        ids = {piece: index for index, (piece, score) in enumerate(vocabulary) if score}
        return cls(ids, [score for _, score in vocabulary])

    def encode(self, text: str, limit: int) -> list[int]:
        pieces = [_START]
        for word in _WORD.findall(unicodedata.normalize("NFKC", text[: limit * _LONGEST_PIECE])):
            pieces += self._split(f"▁{word}")
            if len(pieces) >= limit:
                break
        return [*pieces[: limit - 1], _END]

    def _split(self, word: str) -> list[int]:
        best = [(0.0, 0, _START)]  # for each prefix: its score, and where its last piece starts and what that is
        for end in range(1, len(word) + 1):
            choice = (best[-1][0] + _UNKNOWN_SCORE, end - 1, _UNKNOWN)
            for start in range(max(0, end - _LONGEST_PIECE), end):
                piece = self.ids.get(word[start:end])
                if piece is not None and (score := best[start][0] + self.scores[piece]) > choice[0]:
                    choice = (score, start, piece)
            best.append(choice)
        pieces: list[int] = []
        end = len(word)
        while end:
            _, end, piece = best[end]
            if piece != _UNKNOWN or pieces[-1:] != [_UNKNOWN]:
                pieces.append(piece)
        return pieces[::-1]
