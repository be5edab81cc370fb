"""Folds a user's whole history at once, which for Chinese is ten times as fast as text by text."""

import sys
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from memory_workers.text import fold

_UNKNOWN = 0
_SEPARATOR = "\0"
"""Parts the texts, since no stored text can hold it."""

# By code point: that of the folded character, plus one. The pages of scripts that nobody writes take no memory.
_table = np.zeros(sys.maxunicode + 1, "<u4")


def fold_each(texts: Sequence[str]) -> list[str]:
    joined = _SEPARATOR.join(texts)
    return (fold(joined) if joined.isascii() else _by_table(joined)).split(_SEPARATOR) if texts else []


def code_points(text: str) -> NDArray[np.uint32]:
    return np.frombuffer(text.encode("utf-32-le"), "<u4")


def _by_table(text: str) -> str:
    codes = code_points(text)
    folded = _table.take(codes)
    if not folded.all():
        for code in np.unique(codes[folded == _UNKNOWN]).tolist():
            _table[code] = ord(fold(chr(code))) + 1
        folded = _table.take(codes)
    return (folded - 1).tobytes().decode("utf-32-le")
