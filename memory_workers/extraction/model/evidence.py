"""What a quote rests on: its sentences, whole, and the words around them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date

from memory_workers.common.text import normalise
from memory_workers.common.turns import Turn
from memory_workers.extraction.clauses import Clause
from memory_workers.extraction.model.wording import Span, content_of, share
from memory_workers.extraction.phrases import words
from memory_workers.providers.tokens import within_tokens

LONGEST_FACT_TOKENS = 100
_SENTENCE_TOKENS = 40
_MOST_CLAUSES_AROUND = 4
_LONGEST_ANSWER_BYTES = 60
_LOOK_BACK = 1000
_MOSTLY_STATED = 0.25
_LONGEST_QUESTION = 200
_QUESTION = re.compile(r"[^.!?。！？\n]+[?？]")


def is_reported(clause: Clause) -> bool:
    """As in "the letter says I've been accepted": the speaker's own words, of what someone else has said."""
    return clause.mood == "quoted" and clause.text[:1].isalnum()


@dataclass(frozen=True, slots=True)
class Grounds:
    turn: Turn
    before: Sequence[Turn]
    clauses: Sequence[Clause]
    """All of the turn's."""
    quoted: Span
    others: Sequence[Span] = ()
    """What the reply's other entries quote of this turn, and what the rules read there of other matters."""

    @property
    def day(self) -> date:
        return self.turn.at.date()

    @property
    def touched(self) -> list[Clause]:
        return [clause for clause in self.clauses if clause.start < self.quoted[1] and self.quoted[0] < clause.end]

    @property
    def quote(self) -> str:
        """Whole clauses, since a model may cut "if" or "not" off."""
        return self._text_of(self.touched)

    @property
    def sentences(self) -> list[Clause]:
        """The quoted clauses with the rest of their sentence. Of a ramble, only what is near and no other entry's."""
        own = self.touched
        first, last = self.clauses.index(own[0]), self.clauses.index(own[-1])
        for clause in reversed(self.clauses[max(first - _MOST_CLAUSES_AROUND, 0) : first]):
            governs = is_reported(own[0]) or clause.mood == own[0].mood == "hypothetical"
            if clause.sentence != own[0].sentence or not (governs or self._has_room(clause, [clause, *own])):
                break
            own.insert(0, clause)
        for clause in self.clauses[last + 1 : last + 1 + _MOST_CLAUSES_AROUND]:
            if (
                clause.sentence != own[-1].sentence
                or clause.mood == "question"
                or not self._has_room(clause, [*own, clause])
            ):
                break
            own.append(clause)
        return own

    @property
    def own_words(self) -> str:
        return self._text_of(self.sentences)

    @property
    def question(self) -> str:
        """The other side's last question, if the quote is a short answer to them."""
        if not self.before or (self.before[-1].role, self.before[-1].speaker) == (self.turn.role, self.turn.speaker):
            return ""
        ending = self.before[-1].content[-_LONGEST_QUESTION:]
        if not (asked := _QUESTION.findall(ending[: max(map(ending.rfind, "?？")) + 1])):
            return ""
        opens = self.touched[0].sentence == self.clauses[0].sentence
        short = len(self.quote.encode()) <= _LONGEST_ANSWER_BYTES or self.agrees
        return asked[-1].strip() if opens and short else ""

    @property
    def agrees(self) -> bool:
        return bool(words("agreement").match(normalise(self.turn.content[:20]).lstrip()))

    @property
    def surroundings(self) -> str:
        """All that a pronoun or a short answer may draw on."""
        earlier = [turn.content[-_LOOK_BACK:] for turn in self.before]
        near = self.turn.content[max(self.quoted[0] - _LOOK_BACK, 0) : self.quoted[1] + _LOOK_BACK]
        return "\n".join([*earlier, near, *{turn.speaker or "" for turn in (*self.before, self.turn)}])

    @property
    def in_their_own_words(self) -> str:
        """What the speaker said here and just before, and what they answer or agree to."""
        own = [turn for turn in self.before if (turn.role, turn.speaker) == (self.turn.role, self.turn.speaker)]
        return replace(self, before=self.before if self.agrees else own).surroundings + f"\n{self.question}"

    def without_trailing_question(self, claimed: str) -> "Grounds":
        """Small models quote the whole turn. What it goes on to ask is no part of the fact, if the rest states it."""
        told = self.touched
        while len(told) > 1 and told[-1].mood == "question":
            told.pop()
        stated = share(content_of(claimed), content_of(self._text_of(told))) >= _MOSTLY_STATED
        stated &= self.touched[0] is self.clauses[0]
        return replace(self, quoted=(self.quoted[0], told[-1].end)) if stated else self

    def holding(self, claimed: str) -> list[Clause]:
        """Of the quoted clauses, the fewest that hold the claimed words."""
        if len(touched := self.touched) == 1:
            return touched
        wanted, chosen = content_of(claimed), []
        held = [(clause, wanted & content_of(clause.text)) for clause in touched]
        for clause, terms in sorted(held, key=lambda pair: (-len(pair[1]), pair[0].mood != "statement")):
            if terms & wanted:
                chosen.append(clause)
                wanted -= terms
        return sorted(chosen, key=lambda clause: clause.start) or touched

    def _has_room(self, clause: Clause, together: Sequence[Clause]) -> bool:
        taken = any(clause.start < end and start < clause.end for start, end in self.others)
        return not taken and within_tokens(self._text_of(together), _SENTENCE_TOKENS)

    def _text_of(self, clauses: Sequence[Clause]) -> str:
        return self.turn.content[clauses[0].start : clauses[-1].end]
