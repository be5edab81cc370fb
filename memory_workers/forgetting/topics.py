"""What a phrase such as "my employer", "that I take sertraline" or 我的生日 asks to have forgotten. Pure."""

import re
from collections.abc import Iterator

import msgspec

from memory_workers.common.text import normalise
from memory_workers.extraction.slots import Slots
from memory_workers.forgetting.vocabulary import content_words, ending, is_verb, listed, table, without_opening

_AND = re.compile(r",? (?:and|or|&|plus) (?:also )?|, |以及|还有|和(?!我)|和(?=我的)|、")
_OWN_PART = re.compile(r"(?:my|our|where|what|how|that|the|about|i|i'?m)\b|我")
_CLAUSE = re.compile(r"(?:that )?(?:i|i'?m|i'?ve|we|we'?re)\b|that |(?:me )?being |我(?![的家们])")
_BEING = re.compile(r"\b(?:i'?m|i am|i'?ve|i said i was)\b")
_LABEL = re.compile(r"\[([a-z_]+)\]")
_MOST_WORDS = 12


class Topic(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    slots: tuple[str, ...] = ()
    labels: tuple[str, ...] = ()
    """Of masked values, such as "password"."""
    words: tuple[str, ...] = ()
    """What a statement of it holds, where it is no whole slot."""
    verb: str = ""
    """The one of the words that a statement may do without: "take" in "that I take sertraline"."""
    clause: bool = False
    """It says something, and does not just name a thing."""
    mine: bool = False
    name_only: bool = False
    """What the thing is called is meant: "my daughter's name"."""
    phrase: str = ""
    found: bool = False
    """A statement of it was found by meaning."""


def topics_of(phrase: str, slots: Slots) -> list[Topic]:
    """The phrase is masked. Nothing comes back if it holds no word to go by."""
    text = normalise(phrase).strip(" .!?。\"'“”「」")
    if text.replace(" ", "_") in slots:
        return [Topic(slots=(text.replace(" ", "_"),), phrase=text)]
    first, *others = _AND.split(text)
    topics = [_topic(first, slots), *(_topic(other, slots) for other in others)]
    apart = all(_OWN_PART.match(other) for other in others) or any(t.slots or t.labels or t.clause for t in topics)
    return [topic for topic in (topics if apart else [_topic(text, slots)]) if topic.slots + topic.labels + topic.words]


def is_everything(phrase: str) -> bool:
    """The phrase is normalised."""
    return bool(listed("everything").fullmatch(phrase)) or _bare(phrase) in ("me", "myself", "我", "我的")


def _topic(text: str, slots: Slots) -> Topic:
    forms = list(dict.fromkeys(_shorter_forms(text.strip())))
    mine = any(listed("mine").match(form) for form in forms)
    for form in forms:
        labels = tuple(label for label, names in table("labels").items() if names.fullmatch(form))
        called = (*slots.called(form), *(slot for slot, names in table("slots").items() if names.fullmatch(form)))
        if labels or called:
            # "My credit card" and "the card details" are a number, but "the credit card thing" may be a debt.
            is_a_matter = listed("said_about").match(text) or (ending(text, "said_after") and not mine)
            words = content_words(form) if is_a_matter and not (called or listed("particulars").search(text)) else ()
            return Topic(slots=tuple(dict.fromkeys(called)), labels=labels, words=words, mine=mine, phrase=text)
    bare = _bare(text)
    if labels := tuple(label for label in _LABEL.findall(bare) if label in table("labels")):
        return Topic(labels=labels, mine=mine)
    words = content_words(forms[-1])[:_MOST_WORDS]
    if asked := _asked_for(bare, words, slots):
        return Topic(slots=asked, mine=True, phrase=bare)
    clause = bool(_CLAUSE.match(bare) or listed("question_word").search(bare))
    if not bare.isascii() and listed("somebody").match(bare):
        clause = False
    named = listed("name_of").match(bare) or ending(bare, "name_of")
    if named and (rest := content_words(bare[: named.start()] + " " + bare[named.end() :])):
        return Topic(words=rest, mine=True, name_only=True, phrase=bare)
    verb = words[0] if clause and len(words) > 1 and is_verb(words[0]) else ""
    return Topic(words=words, verb=verb, clause=clause, mine=mine, phrase=bare)


def _bare(text: str) -> str:
    text = without_opening(text, "said_about")
    while (after := ending(text, "said_after")) and after.start():
        text = text[: after.start()].rstrip()
    return text


def _shorter_forms(text: str) -> Iterator[str]:
    """The phrase, then less and less of it, down to "employer" from "what I said about my current employer"."""
    for form in (text, without_opening(text, "said_about"), _bare(text)):
        yield form
        if (name := listed("name_of").match(form)) and name.end() < len(form):
            yield (form := form[name.end() :].lstrip())
        yield (form := without_opening(form, "mine", "padding"))


def _asked_for(text: str, words: tuple[str, ...], slots: Slots) -> tuple[str, ...]:
    """The slot that a question is about ("which city I'm in"), or that the one word of a phrase is a cue for."""
    if len(words) == 1 and _CLAUSE.match(text) and (called := slots.called(words[0])):
        return called  # "that I have kids"
    if listed("somebody").search(text):
        return ()
    if listed("question_word").search(text) or re.match(r"the \w+ i\b", text):
        return slots.named_by(_BEING.sub("i", text)) or slots.named_by(text)
    # "My dog" is one of the pets, and not all of them.
    named = slots.named_by(words[0]) if len(words) == 1 and words[0].isascii() and not _CLAUSE.match(text) else ()
    return tuple(name for name in named if slots[name].key not in ("companion", "code"))
