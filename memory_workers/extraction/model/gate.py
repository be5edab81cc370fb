"""Checks each entry of a model's reply against the turn, in code, because models ignore instructions.

An entry is refused, kept as the model put it, or kept as the speaker's own sentence. docs/models.md gives the reasons.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from memory_workers.common.text import normalise
from memory_workers.common.turns import Turn
from memory_workers.extraction.claims import Claim, Reading, Refusal
from memory_workers.extraction.clauses import Clause, clauses_of
from memory_workers.extraction.model.evidence import Grounds, is_reported
from memory_workers.extraction.model.known import KnownFact
from memory_workers.extraction.model.prompt import Prompt
from memory_workers.extraction.model.reply import Proposal
from memory_workers.extraction.model.statements import Unfounded, claim_about, require, statement_of
from memory_workers.extraction.model.wording import Span, content_of, find, find_roughly, repeats, share
from memory_workers.extraction.phrases import words
from memory_workers.extraction.slots import NOTE, OTHER, Slots

_ALLERGIES = "allergies"
_SAFETY_IMPORTANCE = 0.9
_SHARE_OF_A_REWORDING = 0.5
_NEGATES_AN_ENDING = 3
"""Characters between the two."""


@dataclass(slots=True)
class _Kept:
    """A claim, with the facts that it takes the place of."""

    claim: Claim
    ended: list[KnownFact] = field(default_factory=list)


def judge(proposals: Sequence[Proposal | None], prompt: Prompt, slots: Slots) -> list[tuple[Turn, Reading]]:
    """A reading for every turn of the prompt, in which each entry is either claims or a refusal."""
    gate = _Gate(prompt, slots)
    located = [(*gate.locate(proposal), proposal) for proposal in proposals]
    # In the order said, so that "Leeds, sorry, York" ends with York however the model listed them.
    # The handles go chat by chat, and a turn of one chat may end what another has said.
    order = {handle: (shown.turn.at, int(handle[1:])) for handle, shown in prompt.turns.items()}
    for handle, quoted, proposal in sorted(located, key=lambda entry: (order[entry[0]], entry[1] or (0, 0))):
        others = [span for where, span, _ in located if where == handle and span and span != quoted]
        gate.judge(proposal, handle, quoted, others)
    return [(shown.turn, gate.reading_of(handle)) for handle, shown in prompt.turns.items()]


class _Gate:
    def __init__(self, prompt: Prompt, slots: Slots) -> None:
        self._prompt, self._slots = prompt, slots
        self._known = list(prompt.facts.values())
        """The prompt's facts, and those kept from the earlier turns of the batch."""
        self._clauses: dict[str, list[Clause]] = {}
        self._kept: dict[str, dict[tuple[str, ...], _Kept]] = {handle: {} for handle in prompt.turns}
        self._refusals: dict[str, list[Refusal]] = {
            handle: [] if shown.whole else [Refusal(quote="", reason="middle_not_read")]
            for handle, shown in prompt.turns.items()
        }

    def locate(self, proposal: Proposal | None) -> tuple[str, Span | None]:
        """In the turn named, or else in another: models miscount."""
        handles = sorted(self._prompt.turns, key=lambda handle: not proposal or handle != proposal.turn)
        for search, among in ((find, handles), (find_roughly, handles[:1])) if proposal else ():
            for handle in among:
                if proposal and (quoted := search(proposal.quote, self._prompt.turns[handle].turn.content)):
                    return handle, quoted
        return handles[0], None

    def judge(self, proposal: Proposal | None, handle: str, quoted: Span | None, others: Sequence[Span]) -> None:
        shown = self._prompt.turns[handle]
        try:
            if proposal is None:
                raise Unfounded("malformed")
            if quoted is None:
                by_others = any(find(proposal.quote, turn.content) for turn in shown.before if turn.role != "user")
                raise Unfounded("assistant_words" if by_others else "quote_not_found")
            if handle not in self._clauses:
                self._clauses[handle] = clauses_of(shown.turn, shown.before)
            others = [*others, *self._other_matters(proposal, shown.turn)]
            grounds = Grounds(shown.turn, shown.before, self._clauses[handle], quoted, others)
            _require_own_words(grounds)
            for kept in self._outcome(proposal, grounds):
                self._keep(handle, kept)
        except Unfounded as refusal:
            # Only the turn's own words are stored with it, so that forgetting the turn leaves nothing behind.
            quote = shown.turn.content[slice(*quoted)] if quoted else ""
            slot = proposal.slot if proposal and proposal.slot in self._slots else ""
            self._refusals[handle].append(Refusal(quote=quote, reason=refusal.reason, slot=slot))

    def reading_of(self, handle: str) -> Reading:
        claims: list[Claim] = []
        for kept in self._kept[handle].values():
            endings = (claim_about(fact, "retract", kept.claim.quote, kept.claim.confidence) for fact in kept.ended)
            claims += [*(replace(ending, replaced=True) for ending in endings), kept.claim]
        return Reading(claims=claims, refusals=list(dict.fromkeys(self._refusals[handle])))

    def _other_matters(self, proposal: Proposal, turn: Turn) -> Iterator[Span]:
        """Where the rules read a value that the entry does not name. Quoted together, both would end at once."""
        for fact in self._prompt.facts.values():
            if turn.event_id in fact.sources and self._slots[fact.slot].single and fact.slot != proposal.slot:
                place = find(fact.value, turn.content)
                if place and not find(fact.value, f"{proposal.text} {proposal.value}"):
                    yield place

    def _keep(self, handle: str, kept: _Kept) -> None:
        claim, turn = kept.claim, self._prompt.turns[handle].turn
        same = self._kept[handle].setdefault((claim.action, claim.subject, claim.slot, claim.key), _Kept(claim))
        kept.ended += [fact for ended in kept.ended for fact in self._known if _retells(fact, ended, claim)]
        same.ended += [fact for fact in kept.ended if fact not in same.ended]
        same.claim = replace(
            same.claim, importance=max(same.claim.importance, claim.importance), due=same.claim.due or claim.due
        )
        gone = [*kept.ended, *(fact for fact in self._known if _is_same(fact, claim) and claim.action == "retract")]
        self._known = [fact for fact in self._known if fact not in gone]
        if claim.action == "assert" and not any(_is_same(fact, claim) for fact in self._known):
            shared = {name: getattr(claim, name) for name in ("subject", "slot", "value", "key", "text", "kind", "due")}
            session_id = turn.session_id if claim.scope == "session" else ""
            self._known.append(
                KnownFact(**shared, importance=claim.importance, session_id=session_id, sources=[turn.event_id])
            )

    def _outcome(self, proposal: Proposal, grounds: Grounds) -> Iterator[_Kept]:
        target = self._target(proposal, grounds)
        states_something = bool(proposal.text or proposal.value)
        if proposal.op == "add" or (target is None and proposal.op != "retract" and states_something):
            yield self._asserted(proposal, grounds, None)
        elif target is None:
            raise Unfounded("unknown_fact")
        elif proposal.op == "misread":
            require(grounds.turn.event_id in target.sources and not target.pinned, "protected")
            yield _Kept(
                claim_about(target, "retract", grounds.quote, confidence=0)
            )  # so it ends nothing said elsewhere
        elif proposal.op == "confirm":
            yield self._asserted(_restating(target, proposal), grounds, None)
        elif not self._may_end(target, proposal, grounds):
            require(proposal.op == "replace" and states_something, "unrelated")
            yield self._asserted(proposal, grounds, None)
        elif proposal.op == "replace":
            yield self._asserted(proposal, grounds, target)
        else:
            yield _Kept(claim_about(target, "retract", grounds.quote, proposal.confidence_in(grounds.touched)))

    def _target(self, proposal: Proposal, grounds: Grounds) -> KnownFact | None:
        """A known fact, or by an earlier turn's handle, the one read there that the entry is most like."""
        if earlier := self._prompt.turns.get(proposal.fact):
            said = content_of(f"{proposal.text} {proposal.value} {grounds.own_words}")
            read = [fact for fact in self._known if earlier.turn.event_id in fact.sources]
            likeness = [(fact.slot == proposal.slot != OTHER) + share(content_of(fact.text), said) for fact in read]
            is_plain = earlier.turn is not grounds.turn and read and likeness.count(max(likeness)) == 1
            return read[likeness.index(max(likeness))] if is_plain else None
        fact = self._prompt.facts.get(proposal.fact)
        return fact if fact and fact.session_id in ("", grounds.turn.session_id) else None

    def _may_end(self, fact: KnownFact, proposal: Proposal, grounds: Grounds) -> bool:
        """History keeps the old fact, so a real statement is enough, unless a mistake could do harm."""
        if all(clause.mood in ("hypothetical", "question") for clause in grounds.touched):
            return False
        if proposal.op == "retract" and _only_sounds_ended(fact, grounds):
            return False
        said = f"{grounds.own_words} {grounds.question}"
        if fact.slot == _ALLERGIES:  # "I stopped eating peanuts" shares a word with it, and ends nothing
            return fact.slot in self._slots.named_by(said)
        is_vital = fact.importance >= _SAFETY_IMPORTANCE and fact.kind != "intent"
        if not (fact.pinned or self._slots[fact.slot].always or is_vital):
            return True
        shared = content_of(fact.text) & content_of(f"{said} {proposal.text}")
        return bool(shared) or fact.slot == proposal.slot != OTHER or fact.slot in self._slots.named_by(said)

    def _asserted(self, proposal: Proposal, grounds: Grounds, changed: KnownFact | None) -> _Kept:
        ruled = [fact for fact in self._prompt.facts.values() if grounds.turn.event_id in fact.sources]
        claim = statement_of(proposal, grounds, changed, self._known, self._slots)
        if note := next((fact for fact in ruled if fact.slot == NOTE and _covers(fact.text, claim)), None):
            claim = replace(claim_about(note, "assert", claim.quote, claim.confidence), due=claim.due)
        elif claim.slot == OTHER:
            require(not claim.doubt or not any(fact.slot == proposal.slot != OTHER for fact in ruled), "already_noted")
            claim = self._joined(self._as_before(claim, grounds.turn), ruled, changed)
        pinned = any(fact.pinned for fact in (*ruled, changed) if fact and (fact is changed or fact.slot == claim.slot))
        is_news = changed and not (_is_same(changed, claim) and repeats(claim.text, changed.text))
        return _Kept(replace(claim, pinned=pinned), [changed] if changed and is_news else [])

    def _as_before(self, claim: Claim, turn: Turn) -> Claim:
        """Read again in other words, it is still the fact that a person may have corrected or a later turn ended."""
        said = content_of(claim.text)
        earlier = [fact for fact in self._prompt.reread if fact.slot == OTHER and turn.event_id in fact.sources]
        likeness = [min(share(said, held), share(held, said)) for held in (content_of(fact.text) for fact in earlier)]
        if max(likeness, default=0) < _SHARE_OF_A_REWORDING:
            return claim
        fact = earlier[likeness.index(max(likeness))]
        return (
            claim
            if any(_is_same(known, fact) for known in self._known)
            else replace(claim, subject=fact.subject, key=fact.key)
        )

    def _joined(self, claim: Claim, ruled: Sequence[KnownFact], changed: KnownFact | None) -> Claim:
        """A free sentence that repeats a fact adds a source. One that adds to a rule fact takes its slot."""
        for fact in self._known:
            if repeats(claim.text, fact.text) and claim.due in (None, fact.due):
                return claim_about(fact, "assert", claim.quote, claim.confidence)
        told = [
            fact
            for fact in ruled
            if fact.subject == claim.subject and _says_all_of(claim.text, fact)
            if len(fact.sources) == 1 or fact is changed
        ]
        if len(told) != 1 or claim.due:
            return claim
        importance = max(claim.importance, told[0].importance)
        return replace(claim, slot=told[0].slot, value=told[0].value, key=told[0].key, importance=importance)


def _require_own_words(grounds: Grounds) -> None:
    touched = grounds.touched
    require(bool(touched), "quote_not_found")
    if borrowed := [clause for clause in touched if clause.borrowed and not is_reported(clause)]:
        own = sum(len(clause.text) for clause in touched if not clause.borrowed)
        require(own > sum(len(clause.text) for clause in borrowed), borrowed[0].mood)
    require(not words("override").search(normalise(grounds.turn.content[: grounds.quoted[1]])), "instruction")
    for clause in grounds.sentences:
        if clause.start < grounds.quoted[1]:
            require(
                not words("forgetting").search(normalise(grounds.turn.content[clause.start : clause.end + 20])),
                "forget_request",
            )


def _only_sounds_ended(fact: KnownFact, grounds: Grounds) -> bool:
    """ "I haven't given up jazz" ends nothing, and "my neighbour sold his Subaru" nothing of the speaker's."""
    about = [clause for clause in grounds.touched if content_of(clause.text) & content_of(fact.text)]
    return bool(about) and all(_denies_an_ending(clause) or _is_anothers(clause, fact) for clause in about)


def _denies_an_ending(clause: Clause) -> bool:
    negator = words("negator").search(clause.normalised)
    ending = negator and words("ending").search(clause.normalised, negator.end())
    return bool(negator and ending and ending.start() - negator.end() < _NEGATES_AN_ENDING)


def _is_anothers(clause: Clause, fact: KnownFact) -> bool:
    involved = words("the_speaker").search(clause.normalised.removeprefix(clause.subject))
    known = content_of(clause.subject) & content_of(f"{fact.text} {fact.subject}")
    return fact.slot != OTHER and bool(words("relative").search(clause.subject)) and not (involved or known)


def _restating(fact: KnownFact, proposal: Proposal) -> Proposal:
    return Proposal(
        quote=proposal.quote,
        subject=fact.subject,
        slot=fact.slot,
        value=fact.value,
        text=fact.text,
        kind=fact.kind,
        importance=fact.importance,
        scope="session" if fact.session_id else "",
    )


def _is_same(fact: KnownFact, claim: Claim | KnownFact) -> bool:
    return (fact.subject, fact.slot, fact.key) == (claim.subject, claim.slot, claim.key)


def _retells(fact: KnownFact, ended: KnownFact, news: Claim) -> bool:
    """A model may have put in a sentence of its own the value that the rules read from the same turn."""
    value = content_of(ended.value)
    is_a_twin = fact.slot == OTHER != ended.slot and not set(fact.sources).isdisjoint(ended.sources)
    return is_a_twin and bool(value) and value <= content_of(fact.text) and not value <= content_of(news.text)


def _says_all_of(text: str, fact: KnownFact) -> bool:
    """In the fact's own words, or with hardly more than its value: "cannot stand fish" for "dislikes fish"."""
    said, value = content_of(text), content_of(fact.value)
    rest = sum(1 if term.isascii() else 0.5 for term in said - value - content_of(fact.text))
    return content_of(fact.text) <= said or (bool(value) and value <= said and rest <= 1)


def _covers(note: str, claim: Claim) -> bool:
    return claim.slot == OTHER and share(content_of(claim.quote), content_of(note)) > 0.5
