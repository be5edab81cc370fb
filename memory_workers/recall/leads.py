"""Second hops: a name or a relation in a good hit leads on to the rest of what is known of that person."""

import re
from collections.abc import Iterator, Sequence

import numpy as np

from memory_workers.common.terms import weighted_terms
from memory_workers.common.text import HAN, normalise
from memory_workers.extraction.claims import USER
from memory_workers.extraction.phrases import words
from memory_workers.recall.index import UserIndex
from memory_workers.recall.keywords import holds
from memory_workers.results import Fact

# The capital comes first, so that a search skips from one to the next.
NAME = re.compile(rf"[A-Z](?:(?<=[a-z,] .)|(?<=[{HAN}].))[a-z]{{2,}}\b")
_CHINESE_NAME = re.compile(f"叫?([{HAN}]{{2}})")
_FOLLOWED = 3
_MOST_MENTIONS = 8
"""A name that is in more rows than this singles nothing out."""
_LONGEST_READ = 400


def leads_from(index: UserIndex, best: Sequence[int], asked: set[str]) -> Iterator[tuple[int, int]]:
    """Each row that one of the `best` leads to, with that one. What the query has `asked` for leads nowhere new."""
    speakers = {name for speaker in index.log.speakers for name in normalise(speaker).split()}
    for row in best[:_FOLLOWED]:
        for person in _people_in(index, row) - speakers:
            term = max(weighted_terms(person), key=len, default="")
            if term and term not in asked and len(rows := np.unique(index.keywords.posting(term))) <= _MOST_MENTIONS:
                yield from (
                    (other, row) for other in rows.tolist() if other != row and holds(index.normalised(other), person)
                )


def _people_in(index: UserIndex, row: int) -> set[str]:
    entry, said = index.entry(row), index.normalised(row)[:_LONGEST_READ]
    people = {name.lower() for name in NAME.findall(entry.text[:_LONGEST_READ])}
    if isinstance(entry, Fact) and entry.subject != USER:
        people.add(normalise(entry.subject))
    for relative in words("relative").regex_for(said).finditer(said):
        is_english = relative[0].isascii()
        if said.endswith(("my ", "user's "), 0, relative.start()) or not is_english:
            people.add(relative[0])
        # Chinese has no capitals, but a name often follows the relation: 孙子豆豆.
        if not is_english and (name := _CHINESE_NAME.match(said, relative.end())):
            people.add(name[1])
    return people
