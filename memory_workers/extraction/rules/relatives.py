"""The speaker's family: who a clause names, and what their facts are filed under."""

from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from memory_workers.common.text import Language
from memory_workers.extraction.claims import USER
from memory_workers.extraction.clauses import Clause
from memory_workers.extraction.lexicon import classes_of
from memory_workers.extraction.phrases import words
from memory_workers.extraction.rules.extents import still_theirs
from memory_workers.extraction.rules.statements import Finding
from memory_workers.extraction.rules.values import find_values, mention_at
from memory_workers.extraction.slots import Slots
from memory_workers.extraction.tables import entries_of
from memory_workers.extraction.value_types import Fit

RELATIVES = "relatives"
"""The slot that says who is in the family. It has many values, since a second son does not replace the first."""

_LONGEST_READ = 300


class Relative(NamedTuple):
    relation: str
    """Such as "son" or "older sister"."""
    name: str = ""
    """Where the clause gives it."""

    def subject(self, speaker: str) -> str:
        """Where several people share a memory, one's son is not another's."""
        language: Language = "en" if self.relation.isascii() else "zh"
        return self.relation if speaker == USER else Relative(self.relation).in_words(speaker, language)

    def may_be(self, pronoun: str) -> bool:
        other_sex = "male" if words("female").fullmatch(pronoun) else "female"
        return not words(other_sex).at_end(self.relation)

    def in_words(self, speaker: str, language: Language) -> str:
        if language == "zh":
            return f"{'用户' if speaker == USER else speaker}的{self.relation}{self.name}"
        return f"{'User' if speaker == USER else speaker}'s {self.relation} {self.name}".rstrip()


def relative_as_subject(clause: Clause, slots: Slots) -> Relative | None:
    """The one member of the family that the clause opens with: "my son Theo", but not "my child seat"."""
    head = clause.head
    relation = _relation(head.subject)
    if not relation or "plural" in classes_of(head.subject.rpartition(" ")[2]):
        return None
    if head.name is None:
        return Relative(relation)
    named = slots["name"].fit(mention_at(clause.normalised, clause.text, head.name)) >= Fit.PLAUSIBLE
    return Relative(relation, clause.text[slice(*head.name)]) if named else None


def relative_mentioned(text: str) -> Relative | None:
    """Whom a later "he" would mean in "a table for my son"."""
    kin = words("my_kin").search(text)
    owns_another = kin and text.startswith(("'", "的"), kin.end())
    return Relative(_relation(kin[0])) if kin and not owns_another and still_theirs(text, kin.span()) else None


def family_facts(clause: Clause, slots: Slots) -> Iterator[tuple[Relative, Finding]]:
    """What one is called, or else that there is one: "my wife Ana" and "my sons" say so wherever they stand."""
    text = clause.normalised[:_LONGEST_READ]
    for kin in words("my_kin").finditer(text):
        relative, following = Relative(_relation(kin[0])), text[kin.end() : kin.end() + 1]
        set_apart = following == " " or following.isascii() != kin[0].isascii()
        name = set_apart and find_values(slots["name"], clause, (kin.end(), len(text)), known_only=True)
        if name and name.values[0].sure:
            span = name.values[0].span
            yield relative, as_a_name(Finding(RELATIVES, "mentions", clause.text[slice(*span)], span), clause)
        elif (noun := words("not_everyones").at_end(kin[0])) and still_theirs(text, kin.span()):
            mine = words("me_or_my").match(kin[0])
            value = clause.text[kin.start() + (mine.end() if mine else 0) : kin.end()].strip()
            if value.isascii() and "plural" not in classes_of(noun[0]):
                value = f"{'an' if value[0] in 'aeiou' else 'a'} {value}"
            yield relative, Finding(RELATIVES, "presumes", value, kin.span())


def as_a_name(finding: Finding, clause: Clause) -> Finding:
    english = clause.normalised[: finding.span[0]].isascii()
    return finding._replace(slot=RELATIVES, wording="{subject} is called {value}" if english else "{subject}叫{value}")


def usual_relation(word: str) -> str:
    """ "mother" for "mum". Any other word stays as it is."""
    return _usual_spellings().get(word, word)


@cache
def _usual_spellings() -> dict[str, str]:
    groups = [entry.strip("()").split("|") for entry in entries_of("kin")]
    return {spelling: group[0] for group in groups for spelling in group}


def _relation(phrase: str) -> str:
    """ "older son" for "our older sons", and "" for whoever is not the speaker's family."""
    kin = words("kin").at_end(phrase.removesuffix("s").removesuffix("ren"))
    if kin is None or not words("my_kin").fullmatch(phrase):
        return ""
    which, usual = words("which_kin").at_end(phrase[: kin.start()].rstrip()), usual_relation(kin[0])
    return f"{which[0]}{' ' if usual.isascii() else ''}{usual}" if which else usual
