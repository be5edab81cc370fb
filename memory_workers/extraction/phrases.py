"""The small language that the data files are written in.

`(a|b)` is a choice, `[a]` is optional, `{name}` stands for any entry of that word list, and an apostrophe may be left
out. `a >> b` is a, but only where b follows. In a list, `!a` is an exception: where it stands, the list does not match.
A phrase never starts or ends inside a Latin word. Phrases are matched against normalised text.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import cache, cached_property

from memory_workers.common.text import HAN, normalise
from memory_workers.extraction.tables import BEFORE, EXCEPT, entries_of, has_words, tokens_of
from memory_workers.extraction.triggers import TriggerIndex

EDGE = r"(?!(?<=[a-z0-9])[a-z0-9])"
"""Anywhere but inside a Latin word or a number."""

_PRIMITIVES = {
    "han": f"[{HAN}]",
    "word": r"[a-z0-9][a-z0-9'&+#-]{0,24}",
    "letters": r"[a-z]{1,24}",
    "digits": r"\d{1,4}",
    "gap": r".{0,24}?",
    "near": r".{0,6}?",
    "code": r"(?=[a-z_/-]{0,12}\d[a-z_/-]{0,6}\d[a-z_/-]{0,6}\d)[a-z0-9][a-z0-9_/-]{1,38}[a-z0-9](?![.:]\d)",
    "label": r"\[[a-z_]{3,12}\]",
    "edge": f"(?: |(?=[{HAN}]))",
    "start": "^",
    "end": r"(?=\W{0,12}$)",
}
_SYNTAX = {"(": "(?:", "[": "(?:", "'": "'?", ".": r"\."}
_INNERMOST = re.compile(r"[(\[][^()\[\]]*[)\]]")
_HAN_CHARACTER = re.compile(f"[{HAN}]")
_WORD_LISTS = TriggerIndex()


def expand(phrase: str, latin: bool = False, placeholder: Callable[[str], str | None] | None = None) -> str:
    """The regular expression for a phrase. With `latin`, entries that only Chinese text can match are left out."""
    phrase, _, following = phrase.partition(BEFORE)
    if following:
        return f"{expand(phrase, latin, placeholder)}(?={EDGE} ?{expand(following, latin)}{EDGE})"
    parts: list[str] = []
    opened: list[int] = []
    tokens = tokens_of(phrase)
    for number, token in enumerate(tokens):
        if token == "[":
            opened.append(len(parts))
        elif token == "]" and opened:
            _close_option(parts, opened.pop(), tokens, number)
            continue
        if token.startswith("{") and len(token) > 2:
            parts.append((placeholder and placeholder(token[1:-1])) or _reference(token[1:-1], latin))
        elif token == "?" and parts and parts[-1].startswith("(?:") and parts[-1].endswith(")"):
            parts[-1] = f"(?:{parts[-1]}|)"
        else:
            parts.append(_SYNTAX.get(token, token))
    return "".join(parts)


def _close_option(parts: list[str], start: int, tokens: list[str], number: int) -> None:
    """An optional word takes one of the spaces around it along. The engine runs `(a|)` much faster than `(a)?`."""
    before = parts[start - 1] if start else "|"
    after = tokens[number + 1] if number + 1 < len(tokens) else "|"
    if before == " " and after in (" ", "|", ")", "]", "{end}", "(?=", "(?!"):
        parts[start - 1 : start + 1] = ["(?: ", "(?:"]
        parts.append(")|)")
    elif after == " " and before in ("|", "(?:", "(?=", "(?!", ""):
        tokens[number + 1] = ""
        parts[start] = "(?:(?:"
        parts.append(") |)")
    else:
        parts.append("|)")


def normalise_phrase(phrase: str) -> str:
    """Like text, so that a phrase may be typed in any case or script; an escape such as \\W keeps its case."""
    return re.sub(r"\\.|[^\\]+", lambda part: part[0] if part[0][0] == "\\" else normalise(part[0]), phrase)


def needs_han(phrase: str) -> bool:
    """Whether every way through the phrase holds Chinese, so that no Latin text can match."""

    def required(group: re.Match[str]) -> str:
        inner = group[0][1:-1]
        chinese = group[0][0] == "(" and inner[:1] != "?" and all(map(_HAN_CHARACTER.search, inner.split("|")))
        return "中" if chinese else ""

    return not phrase.isascii() and bool(_HAN_CHARACTER.search(_flatten(phrase, required)))


def _reach(phrase: str) -> int:
    """About how long a phrase's longest match is."""
    phrase = phrase.partition(BEFORE)[0]
    return len(_flatten(phrase, lambda group: "" if group[0][1] == "?" else max(group[0][1:-1].split("|"), key=len)))


def _flatten(phrase: str, replacement: Callable[[re.Match[str]], str]) -> str:
    count = 1
    while count:
        phrase, count = _INNERMOST.subn(replacement, phrase)
    return phrase


@cache
def _reference(name: str, latin: bool) -> str:
    return f"(?:{_PRIMITIVES[name]})" if name in _PRIMITIVES else _choice(entries_of(name), latin)


def _choice(phrases: Iterable[str], latin: bool) -> str:
    """Longest first, and grouped by first character so that the engine skips most entries with one test."""
    groups: dict[str, list[str]] = {}
    exceptions = []
    for phrase in sorted(phrases, key=_reach, reverse=True):
        if phrase.startswith(EXCEPT):
            exceptions.append(phrase[1:])
        elif not (latin and needs_han(phrase)):
            head = phrase[0] if phrase[0].isalnum() and phrase[1:2] not in ("?", "+", "*") else ""
            groups.setdefault(head, []).append(expand(phrase, latin)[len(head) :])
    ordered = sorted(groups.items(), key=lambda group: bool(group[0]))
    choice = "|".join(f"{head}(?:{'|'.join(rests)})" for head, rests in ordered) or "(?!)"
    return f"(?:(?!{_choice(exceptions, latin)}{EDGE})(?:{choice}))" if exceptions else f"(?:{choice})"


class Phrases:
    """Any of several phrases. Compiled on first use, and apart for ASCII text, which needs half of them."""

    def __init__(self, phrases: Iterable[str]) -> None:
        self._phrases = tuple(map(normalise_phrase, phrases))

    def match(self, text: str, start: int = 0) -> re.Match[str] | None:
        return self.regex_for(text).match(text, start)

    def fullmatch(self, text: str) -> re.Match[str] | None:
        return self.regex_for(text).fullmatch(text)

    def search(self, text: str, start: int = 0) -> re.Match[str] | None:
        regex = self.regex_for(text)  # in any case, so that a rehearsal compiles it
        return regex.search(text, start) if self._may_be_in(text) else None

    def finditer(self, text: str, start: int = 0) -> Iterable[re.Match[str]]:
        regex = self.regex_for(text)
        return regex.finditer(text, start) if self._may_be_in(text) else ()

    def at_end(self, text: str) -> re.Match[str] | None:
        """The longest phrase that the text ends in."""
        regex, at = self.regex_for(text), max(len(text) - 30, 0)
        while (found := regex.search(text, at)) and found.start() < len(text):
            if whole := regex.fullmatch(text, found.start()):
                return whole
            at = found.start() + 1
        return None

    def regex_for(self, text: str) -> re.Pattern[str]:
        return self.for_ascii if text.isascii() else self.for_any_script

    def _may_be_in(self, _text: str) -> bool:
        return True

    @cached_property
    def for_ascii(self) -> re.Pattern[str]:
        return re.compile(EDGE + _choice(self._phrases, True) + EDGE)

    @cached_property
    def for_any_script(self) -> re.Pattern[str]:
        return re.compile(EDGE + _choice(self._phrases, False) + EDGE)


class _WordList(Phrases):
    """Dozens are searched for in every clause, so one look at its words rules most of them out together."""

    def _may_be_in(self, text: str) -> bool:
        return bool(self._bits & _WORD_LISTS.candidates(text))  # in this order: the list must be in the index first

    @cached_property
    def _bits(self) -> int:
        return _WORD_LISTS.add(list(_one_by_one(self._phrases)))


def _one_by_one(phrases: Iterable[str]) -> Iterator[str]:
    """An entry that only names another list stands for that list's entries, each of which is rarer than any of them."""
    for phrase in phrases:
        if has_words(name := phrase[1:-1]) and phrase[0] == "{":
            yield from _one_by_one(entries_of(name))
        elif not phrase.startswith(EXCEPT):
            yield phrase


@cache
def words(name: str) -> Phrases:
    """One of the packaged word lists."""
    return _WordList(entries_of(name))
