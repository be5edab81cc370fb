"""Whose fact a clause gives: the speaker's, a relative's, or nobody's that the rules keep."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

from memory_workers.common.text import normalise
from memory_workers.common.turns import Turn
from memory_workers.extraction.clauses import Clause
from memory_workers.extraction.companions import COMPANION_SLOTS
from memory_workers.extraction.lexicon import classes_of, is_rare, segments_of
from memory_workers.extraction.phrases import words
from memory_workers.extraction.rules.relatives import Relative, relative_as_subject, relative_mentioned
from memory_workers.extraction.rules.statements import Finding
from memory_workers.extraction.slots import Slot, Slots

_LONGEST_READ = 300
_INTRODUCTION = ("name", "age", "city", "hometown")
_OF_ANY_CREATURE = ("age", "birthday", "conditions", "medication")
_OF_HEALTH = ("condition", "medicine")


class Holder(NamedTuple):
    relative: Relative | None = None
    """None for the speaker."""
    sure: bool = True


class Owners:
    """Follows the subject through the clauses of one turn."""

    def __init__(self, before: Sequence[Turn], slots: Slots) -> None:
        self._before = before
        self._slots = slots
        self._described: Holder | None = None
        """Whom the clauses so far have been telling of."""
        self._described_as = ""
        """The slot that the last of them filled."""
        self._antecedent: Relative | None = None
        """Whom "he" or "she" would mean."""
        self._subject_is_a_pet = False
        self._rival = False
        """The turn has named someone or something else that an unsaid subject could be."""

    def of(self, clause: Clause, finding: Finding) -> Holder | str:
        """The owner, or the reason why there is none."""
        slot, head = self._slots[finding.slot], clause.head
        says_my = bool(words("mine").search(clause.normalised))
        if finding.field == "presumes":
            return Holder()
        if finding.field == "mentions":
            return self._of_a_mention(clause, slot)
        if clause.who == "person":
            relative = self.relative_in(clause)
            return Holder(relative) if relative and slot.of_relatives and finding.field != "orders" else "other_person"
        if head.who == "speaker" or finding.field in ("answer", "orders") or slot.key == "code":
            return Holder()
        if finding.action == "retract" and (says_my or head.who != "thing" or finding.span[0] == head.end):
            # Ending a named value harms only a fact that has it. "Retired" ends whichever job there is.
            return Holder(
                sure=bool(finding.value) or says_my or not (self._rival or self._talk_of_others(clause, slot))
            )
        if head.who == "thing":
            return "no_subject"
        return Holder() if says_my else self._of_unsaid(clause, finding, slot)

    def relative_in(self, clause: Clause) -> Relative | None:
        if clause.head.who == "unsaid":
            return self._described.relative if self._described else None
        if words("he_or_she").fullmatch(clause.head.subject):
            return self._antecedent if self._antecedent and self._antecedent.may_be(clause.head.subject) else None
        return relative_as_subject(clause, self._slots)

    def move_past(self, clause: Clause, owner: Holder | None, slot: str) -> None:
        """`owner` and `slot`: of the last fact that the clause gave, if it gave one."""
        self._described_as = slot
        head, text = clause.head, clause.normalised[:_LONGEST_READ]
        if people := list(words("somebody").finditer(text, head.end)):
            alone = len(people) == 1 and head.who != "person" and not self._rival
            self._antecedent = relative_mentioned(text) if alone else None
        elif head.verb == "my " and not owner:
            self._antecedent = None
        elif head.who == "person":
            self._antecedent = self.relative_in(clause)
        if head.who != "unsaid":
            self._subject_is_a_pet = bool(words("my_pet").match(text, max(text.find(head.subject), 0)))
        if owner or head.who != "unsaid":
            self._described = owner
        if not owner and _names_a_rival(clause, text):
            self._described, self._rival = None, True

    def _of_a_mention(self, clause: Clause, slot: Slot) -> Holder | str:
        """ "As an actor" needs a speaker to describe."""
        if clause.who == "person":
            return Holder() if words("mine").search(clause.normalised[clause.head.end :]) else "other_person"
        own = slot.key == "code" or words("first_person").search(clause.normalised)
        return Holder() if own or not (self._rival or self._others_in_view) else "no_subject"

    def _of_unsaid(self, clause: Clause, finding: Finding, slot: Slot) -> Holder | str:
        english = clause.normalised.isascii()
        if (self._described and self._described.relative) or self._tells_of_a_companion(clause, slot):
            return "other_person"
        if slot.type == "person" and not english and self._described_as not in _INTRODUCTION:
            return "no_subject"  # 叫 names whatever came before it: 养了只画眉，叫大将军
        if self._described or (clause.who == "speaker" and english and not self._rival):
            return Holder()
        if not (slot.lasting or slot.needs_subject):
            return Holder()  # whatever the chat is about, a phone model or a plan is the speaker's
        voiceless = slot.needs_subject and not words("own_voice").match(clause.normalised)
        if voiceless or self._rival or self._talk_of_others(clause, slot):
            return "no_subject"
        # People drop the "I" from their own news. In Chinese, a bare description may be of anyone mentioned earlier.
        news = finding.field != "says" and words("own_news").search(clause.normalised)
        if english or news or slot.needs_subject or not self._before or self._before[-1].role == "user":
            return Holder()
        return "no_subject" if self._question else Holder(sure=False)

    def _tells_of_a_companion(self, clause: Clause, slot: Slot) -> bool:
        """ "I have a beagle, 12, diabetic". An allergy is more likely the owner's, unless the pet was the subject."""
        if words("third_person_verb").search(clause.normalised[: clause.head.end]):
            return slot.of_relatives
        if self._subject_is_a_pet:
            return slot.of_relatives or slot.key == "things"
        return self._described_as in COMPANION_SLOTS and slot.name in _OF_ANY_CREATURE and not clause.head.verb

    def _talk_of_others(self, clause: Clause, slot: Slot) -> bool:
        """English drops "he" in answer to a question about him, or in notes on his health.

        Chinese drops it whenever he is the topic.
        """
        if clause.normalised.isascii() and not (slot.type in _OF_HEALTH and not clause.head.verb):
            return bool(words("another_party").search(self._question))
        return self._others_in_view

    @cached_property
    def _question(self) -> str:
        """The assistant's last turn, if it asked something."""
        last = self._before[-1] if self._before else None
        text = normalise(last.content[-_LONGEST_READ:]) if last and last.role == "assistant" else ""
        return text if words("prompting").search(text) else ""

    @cached_property
    def _others_in_view(self) -> bool:
        return any(words("another_party").search(normalise(turn.content[-_LONGEST_READ:])) for turn in self._before)


def _names_a_rival(clause: Clause, text: str) -> bool:
    """The clause is about someone or something else, or points at them, or opens with a name and goes on to a verb."""
    head, rest = clause.head, text[clause.head.end :]
    of_a_thing = head.who == "thing" and head.subject not in ("that", "this")
    if of_a_thing or head.who == "person" or words("another_party").search(text):
        return True
    if rest and not rest[0].isascii():  # also after 我, which may mean "my": 我家老爷子今年八十了
        first, *others = segments_of(rest)
        return first.tag[0] in "nrj" and any(words("predicate").match(rest, each.start) for each in others)
    if head.who != "unsaid" or head.verb or not rest:
        return False
    first_word, *later = rest.split()[:3]
    finite = any(not classes_of(word).isdisjoint(("past", "third_person")) for word in later)
    return finite and is_rare(first_word) and clause.text[head.end].isupper()
