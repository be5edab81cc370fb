"""Finds what a speaker asks outright to have remembered."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from memory_workers.extraction.clauses import Clause
from memory_workers.extraction.phrases import words
from memory_workers.extraction.rules.values import skip_padding


class Request(NamedTuple):
    """The span of the turn that is to be kept."""

    start: int
    end: int


def requests_in(clauses: Sequence[Clause], content: str) -> Iterator[Request]:
    sentences = [list(group) for _, group in groupby(clauses, key=lambda clause: clause.sentence)]
    for number, sentence in enumerate(sentences):
        for clause in sentence:
            position = _after_request(clause)
            if position is None:
                continue
            if position < clause.end:
                yield Request(position, sentence[-1].end)
            elif clause is not sentence[-1] or (number + 1 < len(sentences) and clause is sentence[0]):
                whole_rest = clause is sentence[-1] or content[clause.end : clause.end + 1] in ":："
                yield Request(clause.end, len(content) if whole_rest else sentence[-1].end)
                if whole_rest:
                    return
            elif clause is not sentence[0] or number:
                earlier = sentence if clause is not sentence[0] else sentences[number - 1]
                yield Request(earlier[0].start, clause.start)
            break


def _after_request(clause: Clause) -> int | None:
    text, head = clause.folded[:200], clause.head
    if clause.mood in ("question", "hypothetical") or not words("remembering").search(text):
        return None
    opening = words("request_lead").match(text)
    position = skip_padding(text, opening.end()) if opening else 0
    verb = words("remember").match(text, position) or words("do_not_forget").match(text, position)
    if verb is None or (
        not head.end
        and not clause.head.marks
        and clause.mood != "statement"
        and clause.mood not in ("plan", "past", "today_only")
    ):
        return None
    end = skip_padding(text, verb.end())
    rest = text[end:]
    if words("not_to_remember").match(rest):
        return None
    return clause.end if not re.search(r"\w", rest) or words("pleasantry").fullmatch(rest) else clause.start + end
