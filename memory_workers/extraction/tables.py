"""Reads the packaged data files: the word lists, and the tokens of an entry."""

import re
import tomllib
from functools import cache
from importlib.resources import files
from typing import Any

BEFORE, EXCEPT = " >> ", "!"

_TOKEN = re.compile(r"\\.|\{[a-z_ ]+\}|\(\?<?[=!]|\w+|.", re.DOTALL)


def read_tables(folder: str) -> dict[str, Any]:
    """The packaged TOML files of one folder, joined in the order of their names."""
    paths = sorted(files(__package__).joinpath("data", folder).iterdir(), key=lambda path: path.name)
    return {name: table for path in paths for name, table in tomllib.loads(path.read_text("utf-8")).items()}


@cache
def _word_lists() -> dict[str, tuple[str, ...]]:
    return {name: entries(block) for name, block in read_tables("words").items()}


def entries(block: str) -> tuple[str, ...]:
    """The entries of a list that is written with commas and line breaks."""
    return tuple(entry for part in re.split(r"[,\n]", block) if (entry := part.strip()))


def entries_of(name: str) -> tuple[str, ...]:
    return _word_lists()[name]


def has_words(name: str) -> bool:
    return name in _word_lists()


def tokens_of(phrase: str) -> list[str]:
    return _TOKEN.findall(phrase)
