"""What a user's memory should hold after a script, worked out from the docs alone. It imports none of the product."""

from collections import defaultdict
from dataclasses import dataclass, field
from itertools import groupby

from tests.campaigns.chaos.script import Erase, Forget, Say, Start

ONE_VALUE = ("city", "employer")


@dataclass
class Life:
    said: list = field(default_factory=list)
    """Since the last erasure, in the order said."""
    blanked: set = field(default_factory=set)
    forgotten: set = field(default_factory=set)
    erased: set = field(default_factory=set)
    runs: list = field(default_factory=list)

    def apply(self, step):
        match step:
            case Say():
                self._forget(step.forgets)
                self.said.append(step)
            case Forget():
                self._forget(step.slot, step.event_id)
            case Erase():
                self.erased |= {turn.word.lower() for turn in self.said if turn.word}
                self.said, self.runs = [], []
            case Start():
                self.runs.append(step.key)

    def turns(self):
        """The text that is kept under each event id."""
        return {turn.event_id: self._kept_of(turn) for turn in self.said}

    def facts(self):
        """Each is a slot, a value, a state and the events that state it."""
        statements = defaultdict(list)
        for turn in self.said:
            if turn.slot and turn.event_id not in self.blanked:
                statements[turn.slot, "" if turn.slot in ONE_VALUE else turn.word].append(turn)
        facts = []
        for (slot, _), turns in statements.items():
            spells = [(word, sorted(t.event_id for t in same)) for word, same in groupby(turns, lambda t: t.word)]
            states = ["superseded"] * (len(spells) - 1) + ["active"]
            facts += [(slot, word.lower(), state, ids) for (word, ids), state in zip(spells, states, strict=True)]
        return sorted(facts)

    def _forget(self, slot, event_id=""):
        for turn in self.said:
            if turn.event_id == event_id or (slot and turn.slot == slot):
                self.blanked.add(turn.event_id)
                self.forgotten.add(turn.word.lower())

    def _kept_of(self, turn):
        if turn.event_id in self.blanked:
            return ""
        return turn.content.replace(turn.word, "…") if turn.word.lower() in self.forgotten else turn.content


def lives_after(script):
    lives = defaultdict(Life)
    for step in script:
        lives[step.who].apply(step)
    return lives
