"""What goes from a reply to words that are gone: whole sentences, since their rest would give it away. Pure.

`left` is always what stays of the turns that it answers, normalised like the reply's `text`.
"""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from memory_workers.common.numbers import NUMBER, value_of
from memory_workers.common.text import normalise
from memory_workers.forgetting.statements import (
    overlap,
    pieces_of,
    says_nothing,
    sentences_of,
    statements_at,
    statements_of,
    tells,
    without,
)
from memory_workers.forgetting.vocabulary import (
    Stretch,
    amounts_in,
    content_words,
    is_noun,
    listed,
    places_of,
    shared_words,
    without_opening,
)

_LONGEST_READ = 2000
_NEAR = 200
_GLOSS = re.compile(r" ?\([^()]{1,40}\)")


class Lost(NamedTuple):
    giveaways: set[str]
    whole: bool
    """Nothing is left of some statement, so a reaction to it goes too."""


def echoing_sentences(text: str, stated: Iterable[Stretch], values: Iterable[Stretch], left: str) -> Iterator[Stretch]:
    """Around the places that speak of it, and those that repeat its value.

    A sentence that is also about what stays loses only statements.
    """
    sentences = sentences_of(text)
    for (start, end), inside, named in zip(
        sentences, _in_each(sentences, stated), _in_each(sentences, values), strict=True
    ):
        if (inside or named) and not _is_about(left, text[start:end]):
            yield start, end
        elif inside or named:
            apart = [place for place in statements_at(text, named) if not _is_about(left, text[slice(*place)])]
            places = (place for place in (*statements_at(text, inside), *apart) if overlap(place, (start, end)))
            yield from ((max(place[0], start), min(place[1], end)) for place in places)


def places_giving_away(giveaways: Collection[str], text: str, left: str) -> list[Stretch]:
    amounts = amounts_in(" ".join(giveaways)) - amounts_in(left)
    counted = [found.span() for found in re.finditer(NUMBER, text) if value_of(found[0]) in amounts] if amounts else []
    return counted + [place for word in giveaways for place in places_of(word, text)]


def reactions(text: str, left: str) -> list[Stretch]:
    """ "I'm sorry you were fired" repeats no word of "got let go", and tells it all the same."""
    found = ((sentence, text[slice(*sentence)]) for sentence in sentences_of(text[:_LONGEST_READ]))
    return [
        sentence
        for sentence, words in found
        if listed("reacting").match(without_opening(words, "lead", "courtesy")) and not _is_about(left, words)
    ]


def glosses(text: str, places: Iterable[Stretch]) -> Iterator[Stretch]:
    """In any of the assistant's turns, a value takes its other name along: "sertraline (Zoloft)"."""
    for _, end in places:
        if gloss := _GLOSS.match(text, end):
            yield end, gloss.end()


def stands_aside(text: str, place: Stretch, may_be_greeted: bool) -> bool:
    """As a name does in "Sure, Nora, it comes at nine", and a city in "In Leeds, try Park Row".

    Any other value that stands alone is the subject: "Lisinopril, also sold as Zestril, causes a cough".
    """
    start = max(place[0] - _NEAR, 0)
    near = text[start : place[1] + _NEAR]
    piece = next((p for p in pieces_of(near) if overlap(p[:2], (place[0] - start, place[1] - start))), None)
    rest = near[piece.start : place[0] - start] + " " + near[place[1] - start : piece.end] if piece else ""
    if not (may_be_greeted or rest.strip()):
        return False
    return not (content_words(rest) or listed("auxiliary", "being").search(rest) or _GLOSS.match(text, place[1]))


def until_the_subject_changes(text: str) -> Stretch:
    following = pairwise(sentences_of(text))
    return 0, next((one[1] for one, other in following if listed("changing_subject").match(text, other[0])), len(text))


def lost_between(old: str, left: str, *, deleted: bool) -> Lost:
    """What a message no longer says. The answers to what it asked are none of that."""
    was = normalise(old[:_LONGEST_READ])
    told = [words for s in statements_of(was) if tells(s, words := was[s.start : s.end]) and words not in left]
    lost = {word for words in told for word in content_words(words) if not places_of(word, left)}
    giveaways = {word for word in lost if len(word) > 1 and (is_noun(word) or not word.isascii() or deleted)}
    return Lost(giveaways, any(not shared_words(words, left) for words in told))


def without_echoes(reply: str, lost: Lost, left: str) -> str:
    """The reply to a message that was edited or deleted."""
    text = normalise(reply)
    places = places_giving_away({word for word in lost.giveaways if not places_of(word, left)}, text, left)
    places += reactions(text, left) if lost.whole else []
    rest = without(reply, echoing_sentences(text, places, (), left))
    return "" if places and says_nothing(rest) else rest


def _in_each(sentences: Sequence[Stretch], places: Iterable[Stretch]) -> list[list[Stretch]]:
    found: list[list[Stretch]] = [[] for _ in sentences]
    for place in places:
        first = bisect_right(sentences, place[0], key=lambda sentence: sentence[1])
        for number in range(first, bisect_left(sentences, place[1], key=lambda sentence: sentence[0])):
            found[number].append(place)
    return found


def _is_about(left: str, words: str) -> bool:
    return any(is_noun(word) or not word.isascii() for word in shared_words(left[:_LONGEST_READ], words))
