"""Token counts by o200k_base, whose vocabulary ships with the package because many hosts cannot download it."""

import hashlib
import threading
from binascii import a2b_base64
from functools import cache
from importlib.resources import files

import tiktoken

from memory_workers.errors import Misconfigured

_VOCABULARY_SHA256 = "446a9538cb6c348e3516120d7c08b09f57c36495e2acfffe59a5bf8b0cfb1a2d"

# The split pattern is part of the encoding's definition: any other would count differently.
_UPPER, _LOWER = r"[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]", r"[\p{Ll}\p{Lm}\p{Lo}\p{M}]"
_LEAD, _CONTRACTION = r"[^\r\n\p{L}\p{N}]?", r"(?i:'s|'t|'re|'ve|'m|'ll|'d)?"
_PIECE = (
    rf"{_LEAD}{_UPPER}*{_LOWER}+{_CONTRACTION}|{_LEAD}{_UPPER}+{_LOWER}*{_CONTRACTION}"
    r"|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n/]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)

# The tokenizer's regex engine overflows its stack on very long runs of one character.
_LONGEST_PASS = 100_000

_loading = threading.Lock()


def count_tokens(text: str) -> int:
    return len(_encode(text))


def within_tokens(text: str, limit: int) -> bool:
    """A token is at least a byte, so a short text needs no count, nor the vocabulary loaded."""
    return len(text.encode(errors="replace")) <= limit or count_tokens(text) <= limit


def truncate_tokens(text: str, limit: int) -> str:
    """The longest start of the text that holds at most `limit` tokens and no partial character."""
    tokens = _encode(text)
    return text if len(tokens) <= limit else _encoding().decode(tokens[: max(limit, 0)], errors="ignore")


def _encode(text: str) -> list[int]:
    tokens: list[int] = []
    for start in range(0, len(text), _LONGEST_PASS):
        tokens += _encoding().encode(text[start : start + _LONGEST_PASS], disallowed_special=())
    return tokens


def _encoding() -> tiktoken.Encoding:
    with _loading:  # or each of a worker's threads would load a vocabulary of its own
        return _load_encoding()


@cache
def _load_encoding() -> tiktoken.Encoding:
    vocabulary = files(__package__).joinpath("o200k_base.tiktoken").read_bytes()
    if hashlib.sha256(vocabulary).hexdigest() != _VOCABULARY_SHA256:
        raise Misconfigured("The packaged o200k_base vocabulary is damaged; reinstall memory-workers.")
    fields = vocabulary.split()
    ranks = dict(zip(map(a2b_base64, fields[::2]), map(int, fields[1::2]), strict=True))
    encoding = tiktoken.Encoding("o200k_base", pat_str=_PIECE, mergeable_ranks=ranks, special_tokens={})
    ranks.clear()  # the encoder has its own copy, and would keep this one only for pickling
    return encoding
