"""Finds the parts of a turn that are not the speaker's own words, by their markup and by their frames."""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence

from memory_workers.common.text import HAN, normalise
from memory_workers.common.turns import Turn
from memory_workers.extraction.frames import SET_APART, Borrowed, Passage, end_of_block, frame_in, inherited_frame
from memory_workers.extraction.lexicon import classes_of, is_rare
from memory_workers.extraction.phrases import words
from memory_workers.extraction.value_types import TYPES, Fit, Mention
from memory_workers.extraction.value_types.names import is_a_nickname

_BLOCKS = re.compile(
    r"""
      (?P<code> ```(?s:.*?)(?:```|\Z) | `[^`\n]{1,400}` | ^[ \t]{0,40}(?://|/\*|\#\ |\$\ ).* )
    | (?P<pasted> ^[ \t]{0,40}>.* | \"\"\"(?s:.*?)(?:\"\"\"|\Z) )
    | (?P<quoted> (?<!\d)"[^"]{1,2000}" | “[^“”]{1,2000}” | 「[^「」]{1,2000}」 | 『[^『』]{1,2000}』
        | (?<![a-z0-9])'(?:[^'\n]|(?<=[a-z])'(?=[a-z])){1,400}'(?![a-z]) )
    """,
    re.VERBOSE | re.MULTILINE,
)
_TAG = re.compile(r"<(/?)([^\W\d][\w:.-]{0,40})(?: [^<>]{0,400})?>")
_HEADER = re.compile(
    r"""  [\[【] (?P<bracketed>[^\[\]【】]{2,600}) [\]】]
        | ^[ \t]{0,8} (?: [-=*_#—]{2,40} [ ]? (?P<ruled>[^\n]{2,120}) | \#[ ] (?P<titled>[^\n]{2,120}) ) $
        | ^[ \t]{0,8} (?P<plain>[^\n]{2,160}) (?=\n)""",
    re.VERBOSE | re.MULTILINE,
)
_STAMP = r"\d{1,4}(?:[-/.]\d{1,4}){2}|\d\d?:\d\d(?::\d\d)?(?:[ ]?[ap]m)?"
_WRAPPER = re.compile(
    rf"""^(?>(?: (?: \[[^\[\]\n]{{1,120}}\] | 【[^【】\n]{{1,120}}】 | <[@\#!][^<>\n]{{1,60}}> | <at\b[^<]{{0,80}}</at>
                  | @[\w.-]{{1,40}}(?=[\s,:]) | /[a-z_]{{2,20}}(?=\s) | \((?:{_STAMP})[^()\n]{{0,40}}\)
                  | (?:{_STAMP})(?:[ t,]{{1,2}}(?:{_STAMP})z?)?(?=\ ?[-|:]\ |\ (?:i|my|we)\b|\ 我|\ \w+:) )
                [ \t,:|-]{{0,8}} ){{1,6}})""",
    re.VERBOSE | re.MULTILINE,
)
_LABEL = re.compile(
    rf"^[ \t*]{{0,200}}(?:<(?P<nick>\w{{2,24}})>|(?P<name>[{HAN}]{{1,6}}|\w[\w.'-]{{0,23}}(?: \w[\w.'-]{{0,23}})?)"
    r"(?: ?[(\[][^()\[\]\n]{1,40}[)\]])?\*{0,2} ?:)(?P<words>.*)",
    re.MULTILINE,
)
_BRACKETED_NAME = re.compile(r"^\[([^\[\]\n\d]{2,30})\](?=:)", re.MULTILINE)
_SYMBOLS = re.compile(r"^\W{1,8}")
_BULLETS = re.compile(r":?(?:\s{0,80}\n[ \t]{0,40}(?:[-*•]|\d+\.).*)+")
_LONGEST_NAME = 40
_LONGEST_SHORT_NAME = 4
_OF_A_HEADING = frozenset(
    ("mostly_noun", "mostly_adjective", "mostly_adverb", "plural", "time", "nationality", "region")
)


def borrowed_passages(normalised: str, turn: Turn, before: Sequence[Turn]) -> list[Passage]:
    """In order, and without overlap. A line that bears the name of the turn's speaker is their own."""
    if inherited := inherited_frame(normalised, turn, before):
        return [Passage(0, len(normalised), inherited)]
    marked = _disjoint([*_elements(normalised), *_under_headers(normalised), *_blocks(normalised)])
    own = unwrapped(_blanked(normalised, marked), turn.speaker)
    marked = _disjoint([*marked, *_others_lines(own)])
    frame = frame_in(_blanked(own, marked))
    if frame is None:
        return marked
    earlier = [each._replace(end=min(each.end, frame.start)) for each in marked if each.start < frame.start]
    return _disjoint([*earlier, frame, *(each for each in marked if each.end > frame.end)])


def unwrapped(normalised: str, speaker: str | None = None) -> str:
    """With spaces for what a channel puts around the speaker's words: a mention, a time, an id, their own name."""
    text = _BRACKETED_NAME.sub(r" \1 ", normalised) if "]:" in normalised else normalised
    text = _WRAPPER.sub(lambda found: found[0] if words("masked").match(found[0]) else " " * len(found[0]), text)
    if "<" in text:
        text = _TAG.sub(lambda tag: " " * len(tag[0]) if words("wrapper_tag").fullmatch(tag[2]) else tag[0], text)
    if ":" not in text:
        return text

    def without_own_name(line: re.Match[str]) -> str:
        name = line["name"] or line["nick"]
        own = words("own_label").fullmatch(name) or (speaker and name in normalise(speaker))
        return line["words"].rjust(len(line[0])) if own else line[0]

    return _LABEL.sub(without_own_name, text)


def _disjoint(passages: list[Passage]) -> list[Passage]:
    kept: list[Passage] = []
    for passage in sorted(passages, key=lambda each: (each.start, -each.end)):
        start = max(passage.start, kept[-1].end) if kept else passage.start
        if start < passage.end and (start == passage.start or passage.kind != "quoted"):
            kept.append(passage._replace(start=start))
    return kept


def _blanked(text: str, passages: list[Passage]) -> str:
    pieces, position = [], 0
    for start, end, _ in passages:
        pieces += [text[position:start], SET_APART * (end - start)]
        position = end
    return "".join([*pieces, text[position:]])


def _blocks(text: str) -> Iterator[Passage]:
    for match in _BLOCKS.finditer(text):
        found = match[0]
        # Quotation marks also set off a mere name: call me "Dex".
        short = found[0] in "\"'“「『`" and found[:3] != "```" and len(found) < _LONGEST_NAME
        if not short or words("speech").search(found):
            yield Passage(*match.span(), match.lastgroup)  # type: ignore[arg-type]


def _elements(text: str) -> Iterator[Passage]:
    """What a pair of tags encloses is a document or a tool's block, unless the tag says that it is the message."""
    opened: dict[str, int] = {}
    message = None
    for tag in _TAG.finditer(text) if "<" in text else ():
        name = tag[2]
        if words("wrapper_tag").fullmatch(name):
            message = tag.start()
        elif not tag[1]:
            opened.setdefault(name, tag.start())
        elif (start := opened.pop(name, None)) is not None:
            is_envelope = message is not None and message > start and not words("material").search(_spaced(name))
            if not is_envelope:
                yield Passage(start, tag.end(), "memory_echo" if words("recall").search(_spaced(name)) else "pasted")
    for name, start in opened.items():  # one that was cut short
        if text[start - 1 : start] in ("", "\n") and words("material").search(_spaced(name)):
            yield Passage(start, len(text), "pasted")


def _spaced(name: str) -> str:
    return name.replace("_", " ")


def _under_headers(text: str) -> Iterator[Passage]:
    """A header such as "[File: cv.txt]" holds until its closing line, or for the rest of the turn."""
    position = 0
    closings: list[tuple[int, int]] | None = None
    while header := _HEADER.search(text, position):
        title, position = _spaced(header[header.lastgroup or 0]).strip(), header.end()
        if header["plain"]:
            position = header.start("plain") + 1
            if not words("header_line").fullmatch(_SYMBOLS.sub("", title)):
                continue
        elif not words("material_header").match(title):
            continue
        kind: Borrowed = "memory_echo" if words("recall").search(title[:_LONGEST_NAME]) else "pasted"
        if header["bracketed"] and words("holds_its_text").match(title):
            yield Passage(*header.span(), kind)
            continue
        if closings is None:
            closings = [line.span() for line in words("closing_line").finditer(text)]
        closing = bisect_left(closings, (header.end(), 0))
        position = closings[closing][1] if closing < len(closings) else _end_of_material(text, header.end(), kind)
        yield Passage(header.start(), position, kind)


def _end_of_material(text: str, start: int, kind: Borrowed) -> int:
    if kind == "memory_echo" and (items := _BULLETS.match(text, start)):
        return items.end()
    return end_of_block(text, start)


def _others_lines(text: str) -> Iterator[Passage]:
    """ "Tom: I live in York". A heading ("Update: I moved") and a form's field ("City: York") are the speaker's."""
    position, several_lines = 0, "\n" in text
    while line := _LABEL.search(text, position):
        name, position = "name" if line["name"] else "nick", line.end()
        if (several_lines or words("first_person").search(line["words"])) and _is_somebody(line[name]):
            if not line["words"].strip():  # the name heads a paragraph
                position = gap if (gap := text.find("\n\n", position + 2)) > 0 else len(text)
            yield Passage(line.start(name), position, "quoted")


def _is_somebody(name: str) -> bool:
    if words("relative").fullmatch(name) or words("party").fullmatch(name):
        return True
    if words("own_lead").search(name) or words("filler").fullmatch(name) or words("technology").fullmatch(name):
        return False
    if not name.isascii():
        return TYPES["person"](Mention(name)) is Fit.KNOWN or is_a_nickname(name)
    first = name.split()[0].removesuffix("'s")
    classes = classes_of(first)
    if "given_name" in classes and "time" not in classes:
        return True
    if words("function_word").fullmatch(first) or not classes.isdisjoint(_OF_A_HEADING):
        return False
    short = len(name) <= _LONGEST_SHORT_NAME
    return len(first) > 1 and (is_rare(first) or "name" in classes or short) and not words("company").fullmatch(name)
