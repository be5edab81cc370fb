"""Finds the facts and the statements that a topic names. Pure."""

import re
from collections.abc import Iterator, Sequence
from itertools import combinations

from memory_workers.common.text import HAN, normalise
from memory_workers.common.turns import Turn
from memory_workers.extraction.claims import USER
from memory_workers.extraction.phrases import Phrases
from memory_workers.extraction.slots import Slot
from memory_workers.facts.fold import PlacedClaim
from memory_workers.forgetting.paraphrases import answer_to, paraphrased_in
from memory_workers.forgetting.redaction import stating
from memory_workers.forgetting.scopes import Excerpt, Gist, Scope, Target
from memory_workers.forgetting.statements import is_of_another, statements_of, tells
from memory_workers.forgetting.topics import Topic
from memory_workers.forgetting.transcripts import FREE, Transcript, is_own
from memory_workers.forgetting.values import name_value
from memory_workers.forgetting.vocabulary import (
    content_words,
    is_noun,
    is_relative,
    is_telling,
    listed,
    pattern_of,
    places_of,
    relatives_in,
)

_A_NAME_FOLLOWS = re.compile(
    rf"(?:'s name is|'s called| is called| is named| called| named|,| is)? ([A-Z][a-z]+)"
    rf"|(?:'s name is|'s called| is called| called| named) ([a-z]+)"
    rf"|(?:的名字|名字|小名|名)?(?:叫|是)([{HAN}]{{1,3}}|[A-Za-z]+)"
)
_MOST_WORDS_LEFT_OUT = 2
_MOST_LEADS = 10
_LONGEST_READ = 2000
_NAMED_TYPES = ("medicine", "condition")
"""A value of these types tells its slot wherever it stands."""


class Matcher:
    """Adds to the scope. `claims` and `turns` are those said before the request."""

    def __init__(self, scope: Scope, said: Transcript, claims: Sequence[PlacedClaim], turns: Sequence[Turn]) -> None:
        self._scope, self._said = scope, said
        self._subject = scope.speaker or USER
        self._claims = [claim for claim in claims if claim.action == "assert"]
        self._turns = turns
        self._by_word: dict[str, list[Turn]] = {}

    def match(self, topic: Topic) -> bool:
        """False while nothing that was said is about it."""
        self._scope.labels += [label for label in topic.labels if label not in self._scope.labels]
        if topic.slots:
            return self._by_slot(topic) or topic.found
        if any(self._holding([f"[{label}]"]) for label in topic.labels):
            return True  # the masked value is the closer reading, so other uses of its name stay
        if topic.name_only and (names := set(self._names(topic))):
            self._scope.values.update(map(name_value, names))
            self._aim([claim for name in names for claim in self._facts_holding([normalise(name)])])
            self._scope.matched = True
            return True
        return not topic.words or self._by_words(topic)

    def _by_slot(self, topic: Topic) -> bool:
        self._scope.targets.add(Target(self._subject, topic.slots, "", self._scope.asked))
        slots = [self._said.slots[name] for name in topic.slots if name in self._said.slots]
        frames = re.compile("|".join(_frame(wording) for slot in slots for wording in slot.wording.values()) or "(?!)")
        own = [claim for claim in self._claims if claim.subject == self._subject]
        # A model may have put it in a sentence of its own, or quoted one that goes on to other matters.
        worded = [claim for claim in own if claim.slot in FREE and frames.match(normalise(claim.value))]
        for claim in worded:
            text, behind = self._said.texts.get(claim.turn_id, ""), self._said.statements_behind(claim)
            if len(behind) > 1 and frames.match(first := text[slice(*min(behind))]):
                self._scope.point_at(Excerpt(claim.turn_id, first))
            else:
                self._aim([claim])
        filled = bool(worded) or any(claim.slot in topic.slots for claim in own)
        unread = list(self._named_statements([slot for slot in slots if slot.type in _NAMED_TYPES]))
        if not (filled or topic.labels):
            unread += self._unread_statements(slots, frames)
        if not (filled or topic.labels or unread):
            unread += self._paraphrased([content_words(topic.phrase)[-1:]], topic)
        for excerpt in unread:
            self._scope.point_at(excerpt)
        return filled or bool(unread)

    def _named_statements(self, slots: Sequence[Slot]) -> Iterator[Excerpt]:
        """ "My sertraline is 50mg" is about medication, though it gave no fact."""
        for turn in (turn for turn in self._turns if slots and turn.role == "user"):
            text = self._said.texts[turn.id]
            if not any(_names_one(slot, text[:_LONGEST_READ]) for slot in slots):
                continue
            read = {
                s
                for c in self._said.claims_in.get(turn.id, ())
                if c.slot not in FREE
                for s in self._said.statements_behind(c)
            }
            for statement in statements_of(text):
                words = text[statement.start : statement.end]
                own = tells(statement, words) and not listed("somebody").search(words)
                if own and statement[:2] not in read and any(_names_one(slot, words) for slot in slots):
                    yield Excerpt(turn.id, words)

    def _unread_statements(self, slots: Sequence[Slot], frames: re.Pattern[str]) -> Iterator[Excerpt]:
        """Those on these slots that gave no fact."""
        topics = Phrases(phrase for slot in slots for phrase in slot.topics)
        for turn in self._turns:
            text = self._said.texts[turn.id]
            if turn.role == "user" and (topics.search(text) or frames.search(text)):
                for statement in statements_of(text):
                    words = text[statement.start : statement.end]
                    own = listed("speaker").search(words) and not (statement.asks or is_of_another(words))
                    if own and (topics.search(words) or frames.search(words)) and not listed("forget").search(words):
                        yield Excerpt(turn.id, words)

    def _names(self, topic: Topic) -> Iterator[str]:
        texts = [turn.content for turn in self._turns] + [claim.text for claim in self._claims]
        for typed in texts:
            for _, end in places_of(topic.words[-1], normalise(typed)):
                if found := _A_NAME_FOLLOWS.match(typed, end):
                    yield from (name for name in found.groups() if name and content_words(normalise(name)))

    def _by_words(self, topic: Topic) -> bool:
        """The closest reading that matches anything is taken: all the words, then all but the verb, then most."""
        own = topic.clause and not listed("somebody").search(topic.phrase)
        self._scope.gists.update(Gist((word,), own) for word in topic.words if is_telling(word))
        for choices in _readings(topic):
            facts = [claim for words in choices for claim in self._facts_holding(words, own)]
            stated = [gist for words in choices if self._is_stated(gist := Gist(words, own, personal=topic.mine))]
            for excerpt in (paraphrased := list(self._paraphrased(choices, topic))):
                self._scope.point_at(excerpt)
            if not facts and not stated:
                if not paraphrased:
                    continue
                stated = [Gist(words, own, personal=topic.mine) for words in choices]
            self._aim(facts)
            # "That I live in Leeds" is done with the fact and its echoes, while "Leeds" is all that was said of it.
            slotted = [normalise(f"{claim.subject} {claim.value}") for claim in facts if claim.slot not in FREE]
            if not slotted:
                self._scope.gists.update(stated)
            elif not topic.clause and any(all(places_of(word, text) for word in topic.words) for text in slotted):
                self._scope.gists.add(Gist(topic.words, mine=topic.mine))
            return True
        # The assistant alone has the words. Its "technical debt" is not "my debt", unless the user did speak of one.
        gist = Gist(topic.words, own, mine=topic.mine and not topic.found, personal=topic.mine)
        if any(any(stating(gist, self._said.texts[turn.id])) for turn in self._holding(topic.words)):
            self._scope.gists.add(gist)
        return topic.found

    def _paraphrased(self, choices: Sequence[tuple[str, ...]], topic: Topic) -> Iterator[Excerpt]:
        """The user's statements that the assistant has called by these words."""
        kin, theirs = relatives_in(topic.phrase), {turn.id for turn in self._turns}
        for words in filter(None, ([word for word in words if not is_relative(word)] for words in choices)):
            for turn in (turn for turn in self._holding(words) if turn.role == "assistant"):
                prompts = self._said.prompts.get(turn.id, ())
                found = [] if kin else list(answer_to(turn, words, self._said))
                # Where the user had the words too, the reply only repeats them.
                if not any(places_of(word, self._said.texts[each.id]) for each in prompts for word in words[-1:]):
                    self._scope.leads.update(each.id for each in prompts[-1:] if len(self._scope.leads) < _MOST_LEADS)
                    found += paraphrased_in(turn, words, topic.phrase, self._said)
                yield from (excerpt for excerpt in found if excerpt.turn_id in theirs)

    def _facts_holding(self, words: Sequence[str], own: bool = False) -> list[PlacedClaim]:
        found = []
        for claim in self._claims:
            text, slot = normalise(f"{claim.text} {claim.subject}"), self._said.slots.get(claim.slot)
            missing = [word for word in words if not (places_of(word, text) or _is_the_relative(word, text))]
            # The value may be asked for in the other language, and the slot by another word.
            if missing and slot and claim.slot not in FREE:
                rest = [word for word in missing if not _is_another_name(word, claim, slot)]
                named = len(rest) < len(words) and claim.slot in self._said.slots.named_by(" ".join(words))
                missing = [word for word in rest if not (named and self._said.slots.named_by(word))]
            elif claim.slot in FREE and len(words) == 1:
                missing = [] if any(stating(Gist(tuple(words)), text)) else list(words)
            if not missing and (not own or claim.subject == self._subject):
                found.append(claim)
        return found

    def _is_stated(self, gist: Gist) -> bool:
        """By the user."""
        return any(is_own(turn) and any(stating(gist, self._said.texts[turn.id])) for turn in self._holding(gist.words))

    def _holding(self, words: Sequence[str]) -> list[Turn]:
        """The turns that may have these words."""
        if (word := max(words, key=len)) not in self._by_word:
            needle, texts = pattern_of(word), self._said.texts
            self._by_word[word] = [turn for turn in self._turns if needle.search(texts[turn.id])]
        return self._by_word[word]

    def _aim(self, claims: Sequence[PlacedClaim]) -> None:
        for claim in {(claim.subject, claim.slot, claim.key, claim.fact_id): claim for claim in claims}.values():
            self._scope.targets.update(self._said.targets_for(claim, self._scope.asked))


def _names_one(slot: Slot, text: str) -> bool:
    if slot.type == "medicine" and listed("dose").search(text):
        return True
    return any(slot.knows(word) for word in content_words(text) if not word.isascii() or is_telling(word))


def _is_the_relative(word: str, text: str) -> bool:
    """A model writes 丈夫 for 老公."""
    return is_relative(word) and relatives_in(word) <= relatives_in(text)


def _is_another_name(word: str, claim: PlacedClaim, slot: Slot) -> bool:
    """A place's is looked up only across languages, since the gazetteer is slow to load."""
    return (slot.key != "place" or word.isascii() != claim.value.isascii()) and slot.key_of(word) == claim.key


def _frame(wording: str) -> str:
    """Matches a sentence that is worded as a slot's facts are, in the first person too."""
    pattern = re.escape(normalise(wording)).replace(r"\{value\}", ".+").replace("\\ ", " ")
    pattern = re.sub(r"(?<=\} )(\w+?)s ", r"\1s? ", pattern.replace(r"\} is ", r"\}(?: is| am|'?m) "))
    pattern = pattern.replace(r"\{subject\}'s", r"\b(?:user's|my)").replace(r"\{subject\}", r"(?:\buser|\bi|用户|我)")
    # "User is {value}" would match anything.
    return pattern if content_words(normalise(re.sub(r"\{\w+\}", " ", wording))) else "(?!)"


def _readings(topic: Topic) -> Iterator[list[tuple[str, ...]]]:
    yield [topic.words]
    words = tuple(word for word in topic.words if word != topic.verb)
    if topic.verb:
        yield [words]
    for size in range(len(words) - 1, max(len(words) // 2, len(words) - _MOST_WORDS_LEFT_OUT - 1), -1):
        yield list(combinations(words, size))
    # "My lupus diagnosis" and "my upcoming surgery" each have one word that carries them.
    if len(words) == 2 and not listed("somebody").search(topic.phrase):
        nouns = [word for word in words if is_noun(word) and not listed("attribute").fullmatch(word)]
        yield [(word,) for word in words if is_telling(word) or [word] == nouns]
