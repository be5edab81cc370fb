"""Python 3.11.2, which Debian 12 ships, matches a possessive group wrongly. An atomic group does the same job."""

import re
from pathlib import Path

import memory_workers

POSSESSIVE_GROUP = re.compile(r"(?<!\\)\)(?:[*+?]|\{+\d*,?\d*\}+)\+")
POSSESSIVE_PHRASE = re.compile(r"[\]}][*+?]\+")
"""In the data files, brackets and braces become groups too."""


def lines_with(pattern, suffix):
    paths = sorted(Path(memory_workers.__file__).parent.rglob(f"*{suffix}"))
    assert paths
    lines = ((path, line) for path in paths for line in path.read_text(encoding="utf-8").splitlines())
    return [f"{path.name}: {line}" for path, line in lines if pattern.search(line)]


def test_the_guard_tells_a_possessive_group_from_what_is_safe():
    assert all(map(POSSESSIVE_GROUP.search, ["(?:ab)++", "(a|b)*+", "(?:a)?+", "(?:a){1,3}+", "(?:a){{2}}+"]))
    assert not any(map(POSSESSIVE_GROUP.search, ["(?>(?:ab)+)", "[ab]++", r"\)++", "(?:ab)+"]))


def test_no_pattern_has_a_possessive_group():
    assert lines_with(POSSESSIVE_GROUP, ".py") == []
    assert lines_with(POSSESSIVE_GROUP, ".toml") + lines_with(POSSESSIVE_PHRASE, ".toml") == []
