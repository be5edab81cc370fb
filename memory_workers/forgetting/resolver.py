"""The one resolver: from a scope and what was said, to the words and claims that go. Pure.

The statements of a topic go, with the facts that rest on them. Everywhere else only the value goes, and only where it
means the same thing.
"""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from memory_workers.common.text import normalise
from memory_workers.common.turns import Turn
from memory_workers.extraction.claims import USER
from memory_workers.facts.fold import PlacedClaim
from memory_workers.forgetting.intent import SECRETS
from memory_workers.forgetting.matching import Matcher
from memory_workers.forgetting.redaction import Redactor, places_of_text, statements_with
from memory_workers.forgetting.replies import (
    echoing_sentences,
    glosses,
    places_giving_away,
    reactions,
    stands_aside,
    until_the_subject_changes,
)
from memory_workers.forgetting.rewording import Rewording
from memory_workers.forgetting.scopes import Excerpt, Gist, Scope
from memory_workers.forgetting.senses import names_the_speaker, senses_at
from memory_workers.forgetting.statements import (
    ends_in_a_question,
    overlap,
    says_nothing,
    sentence_around,
    statements_at,
    statements_of,
    trimmed,
    without,
)
from memory_workers.forgetting.transcripts import FREE, Transcript, is_of_a_relative, is_own, moment_of
from memory_workers.forgetting.values import ForgottenValue, echoes, names_given, occurrences, values_of
from memory_workers.forgetting.vocabulary import (
    Stretch,
    content_words,
    is_a_name,
    is_noun,
    is_telling,
    listed,
    places_of,
)

_MOST_GIVEAWAYS = 200


@dataclass(slots=True)
class Cuts:
    contents: dict[int, str] = field(default_factory=dict)
    """What is left of each turn that changes; "" if it goes whole."""
    dropped: list[PlacedClaim] = field(default_factory=list)
    reworded: list[PlacedClaim] = field(default_factory=list)


def resolve(scope: Scope, said: Transcript) -> Cuts:
    """Adds what it finds to the scope."""
    return _Resolver(scope, said).cuts()


class _Resolver:
    def __init__(self, scope: Scope, said: Transcript) -> None:
        self._scope, self._said = scope, said
        self._turns = [turn for turn in said.turns if turn.content and scope.reaches(turn)]
        self._claims = [claim for claim in said.claims if self._is_reached(claim)]
        self._whole = {turn.id for turn in said.turns if self._goes_whole(turn)}
        self._gone: dict[int, PlacedClaim] = {}
        self._statements: dict[int, set[Stretch]] = defaultdict(set)
        """By turn, those that go."""
        self._words: dict[int, set[Stretch]] = defaultdict(set)
        """By turn, what goes from the statements that stay."""
        self._redactor = Redactor(scope)

    def cuts(self) -> Cuts:
        scope = self._scope
        self._match_request()
        size = -1
        while size != scope.size:
            size, self._redactor = scope.size, Redactor(scope)
            self._statements.clear()
            self._words.clear()
            self._drop_claims()
            self._cut_excerpts()
            self._cut_gists_and_labels()
            self._cut_behind_claims()
        cut = self._whole | {id_ for cuts in (self._statements, self._words) for id_ in cuts if cuts[id_]}
        scope.matched |= bool(self._gone) or any(is_own(self._said.by_id[id_]) for id_ in cut)
        self._cut_echoes()
        contents = {turn.id: left for turn in self._said.turns if (left := self._left_of(turn)) != turn.content}
        scope.echoed |= not all(is_own(self._said.by_id[id_]) for id_ in contents)
        rewording = Rewording(self._said, self._redactor, self._statements, self._words, self._whole)
        spared = list(rewording.of([claim for claim in self._claims if claim.id not in self._gone]))
        dropped = [*self._gone.values(), *(old for old, new in spared if new is None)]
        return Cuts(contents, dropped, [new for old, new in spared if new and new != old])

    # What the request names

    def _is_reached(self, claim: PlacedClaim) -> bool:
        turn = self._said.by_id.get(claim.turn_id)
        if turn and self._scope.is_request(turn):
            return any(start < len(turn.content) - self._scope.rest for start, _ in self._said.quoted(claim)[:1])
        return moment_of(claim) <= self._scope.asked

    def _goes_whole(self, turn: Turn) -> bool:
        scope = self._scope
        if turn.event_id in scope.event_ids or turn.id in scope.turn_ids:
            return True
        asker = turn if turn.role == "user" else self._said.before.get(turn.id, turn)
        theirs = scope.speaker is None or asker.speaker == scope.speaker
        return scope.precedes(turn) and theirs and (scope.everything or turn.session_id == scope.session_id)

    def _match_request(self) -> None:
        scope = self._scope
        earlier = [turn for turn in self._turns if scope.precedes(turn) and self._is_theirs(turn)]
        matcher = Matcher(scope, self._said, self._claims, earlier)
        scope.topics = [topic for topic in scope.topics if not matcher.match(topic)]
        for claim in self._claims:
            turn = self._said.by_id.get(claim.turn_id)
            if (claim.fact_id in scope.fact_ids and claim.action == "assert") or claim.event_id in scope.event_ids:
                self._aim(claim)
            elif turn and (scope.everything or turn.session_id == scope.session_id) and self._is_theirs(turn):
                self._gone[claim.id] = claim
                if not scope.everything and not self._is_said_elsewhere(claim):
                    self._aim(claim)
        for turn in self._turns:
            if turn.event_id in scope.event_ids and turn.role == "user":
                self._note_source(turn, self._said.texts[turn.id])

    def _is_theirs(self, turn: Turn) -> bool:
        return turn.role != "user" or self._scope.speaker in (None, turn.speaker)

    def _is_said_elsewhere(self, claim: PlacedClaim) -> bool:
        span = self._said.span_of(claim)
        if span is None or claim is span.retraction:
            return span is None
        return any(other.turn_id not in self._whole and other.turn_id != claim.turn_id for other in span.support)

    def _aim(self, claim: PlacedClaim) -> None:
        self._gone[claim.id] = claim
        if claim.action == "assert" or self._said.span_of(claim):
            self._scope.targets.update(self._said.targets_for(claim, self._scope.asked))

    # The statements that go

    def _drop_claims(self) -> None:
        scope, until = self._scope, defaultdict(list)
        for target in scope.targets:
            for slot in target.slots:
                until[target.subject, slot, target.key].append(target.until)
        for claim in self._claims:
            limits = (limit for key in (claim.key, "") for limit in until.get((claim.subject, claim.slot, key), ()))
            covered = any(limit == scope.asked or moment_of(claim) <= limit for limit in limits)
            if covered:
                self._gone[claim.id] = claim
            if claim.action == "assert" and claim.id in self._gone and (covered or scope.everything):
                self._learn(claim)

    def _learn(self, claim: PlacedClaim) -> None:
        """What the claim's echoes look like."""
        if claim.slot not in FREE:
            self._scope.values.update(values_of(claim, self._said.slots.get(claim.slot), self._said.has_chinese))
            return
        text = normalise(claim.value)
        self._scope.values.update(
            ForgottenValue(code) for code in re.findall(r"\b(?=[a-z-]*\d{3})(?!(?:19|20)\d\d\b)[a-z\d-]{4,}", text)
        )
        if len(words := content_words(text)) > 1 or (words and not listed("somebody").search(text)):
            self._scope.gists.add(Gist(words, own=not listed("somebody").search(text) and claim.subject == USER))

    def _cut_excerpts(self) -> None:
        for excerpt in list(self._scope.excerpts):
            if turn := self._said.by_id.get(excerpt.turn_id):
                for place in places_of_text(excerpt.text, self._said.texts[turn.id]):
                    self._statements[turn.id].add(place)
                    for claim in self._standing_in(turn):
                        if not _all_within(self._said.statements_behind(claim), place):
                            continue
                        self._gone[claim.id] = claim
                        # "I owe my brother money" is not all that is known of the brother.
                        in_passing = not all(places_of(w, normalise(claim.text)) for w in content_words(excerpt.text))
                        if not (in_passing and (self._is_said_elsewhere(claim) or is_of_a_relative(claim))):
                            self._aim(claim)

    def _cut_gists_and_labels(self) -> None:
        if not (self._scope.gists or self._scope.labels):
            return
        for claim in self._claims:
            text = normalise(claim.text)
            found = claim.slot in FREE and self._redactor.may_find(text)
            is_one_statement = found and len(statements_of(normalise(claim.value))) == 1
            if is_one_statement and (any(self._redactor.gists(text)) or self._labels(claim.turn_id, text)):
                self._aim(claim)
        for turn in self._turns:
            text = self._said.texts[turn.id]
            if turn.id in self._whole or not self._redactor.may_find(text) or self._answers_news(turn):
                continue
            own = self._own_wording(turn)
            for gist, statement, places in self._redactor.gists(text) if self._is_theirs(turn) else ():
                if self._is_another_use(gist, turn, statement, places):
                    continue
                for claim in self._standing_in(turn):
                    behind = self._said.statements_behind(claim)
                    if statement in behind and (_is_about(claim, gist) or (claim.slot in FREE and len(behind) == 1)):
                        self._aim(claim)
                if not any(overlap(statement, place) for place in own):
                    self._scope.matters.update([turn.id] if turn.role == "user" else [])
                    self._cut(turn, statement, self._around_other_facts(turn, statement, places))
            for place in self._labels(turn.id, text):
                if turn.role != "user" or any(overlap(place, wording) for wording in own):
                    self._words[turn.id].add(place)
                    continue
                for statement in self._with_its_hints(text, place):
                    self._cut(turn, statement, [place])

    def _is_another_use(self, gist: Gist, turn: Turn, statement: Stretch, places: list[Stretch]) -> bool:
        """What the user tells is taken for their own, and so is what answers that."""
        word, text, sources = gist.words[0], self._said.texts[turn.id], self._scope.sources
        if len(gist.words) > 1 or not (gist.personal or gist.own) or is_telling(word) or is_a_name(word):
            return False
        senses = senses_at(text, statement, places, self._scope.giveaways)
        if is_own(turn):
            asks = any(each.asks for each in statements_of(text) if each[:2] == statement)
            return asks and senses == {"another"} and not names_the_speaker(text, statement)
        if "theirs" in senses or any(prompt.id in sources for prompt in self._said.prompts.get(turn.id, ())):
            return False
        told = (source for id_ in sources if (source := self._said.by_id.get(id_)))
        return "open" not in senses or not any(s.session_id == turn.session_id and s.at <= turn.at for s in told)

    def _around_other_facts(self, turn: Turn, statement: Stretch, places: list[Stretch]) -> list[Stretch]:
        """Each place, widened up to the values of the facts that stay: "my husband owes a debt" keeps the husband."""
        text, (start, end) = self._said.texts[turn.id], statement
        values = (normalise(claim.value) for claim in self._standing_in(turn) if claim.slot not in FREE and claim.value)
        kept = sorted(p for value in values for p in places_of_text(value, text) if overlap(p, statement))
        edges = [start, *(edge for place in kept for edge in place), end]
        between = [trimmed(text, each) for each in zip(edges[::2], edges[1::2], strict=True) if each[0] < each[1]]
        return [each for each in between if kept and any(overlap(each, place) for place in places)] or places

    def _labels(self, turn_id: int, text: str) -> list[Stretch]:
        had_it = not self._scope.labelled_in or turn_id in self._scope.labelled_in
        return self._redactor.labels(text) if had_it else []

    def _own_wording(self, turn: Turn) -> list[Stretch]:
        asked = self._scope.wording if self._scope.is_request(turn) else ()
        return [place for words in asked for place in places_of_text(words, self._said.texts[turn.id])]

    def _with_its_hints(self, text: str, label: Stretch) -> list[Stretch]:
        if text[label[0] + 1 : label[1] - 1] not in SECRETS:
            return statements_at(text, [label])
        hints = [hint.span() for hint in listed("secret_hint").regex_for(text).finditer(text)]
        return statements_at(text, [label, *hints])

    def _cut_behind_claims(self) -> None:
        for claim in list(self._gone.values()):
            turn = self._said.by_id.get(claim.turn_id)
            if turn is None or turn.id in self._whole:
                continue
            text = self._said.texts[turn.id]
            values = self._redactor.values_in(text)
            places = [place for value in values for place in occurrences(value, text)]
            places = sorted(places + (places_of_text(normalise(claim.value), text) if claim.value else []))
            slot = self._said.slots.get(claim.slot)
            for statement in self._said.statements_behind(claim):
                if slot and slot.key == "companion" and not self._standing_in(turn):
                    self._scope.values.update(names_given(turn.content[slice(*statement)]))
                inside = places[bisect_left(places, statement[:1]) : bisect_left(places, statement[1:])]
                self._cut(turn, statement, inside, claim.slot in FREE)
            self._scope.matters.update([turn.id] if claim.slot in FREE else [])
            if claim.action == "assert" and not places and (question := self._said.before.get(turn.id)):
                self._scope.sources.add(question.id)  # "Are you 34?" "Yes."

    def _cut(self, turn: Turn, statement: Stretch, places: list[Stretch], free: bool = True) -> None:
        """A statement that also gives another fact loses only these places."""
        there = [claim for claim in self._standing_in(turn) if statement in self._said.statements_behind(claim)]
        words = self._said.texts[turn.id][slice(*statement)]
        if turn.role == "user":
            self._note_source(turn, words if free else "")
        if any(claim.action == "assert" and self._is_apart(claim, words) for claim in there):
            text, kept = self._said.texts[turn.id], " ".join(normalise(c.value) for c in there if c.action == "assert")
            self._words[turn.id].update([p for p in places if text[slice(*p)] not in kept] or places)
            there = [claim for claim in there if claim.action == "retract" and self._ends_for(claim)]
        else:
            self._statements[turn.id].add(statement)
            if not free:
                self._scope.excerpts.add(Excerpt(turn.id, words))
        for claim in there:
            if claim.action == "retract":  # without it, what it ended would hold again
                self._aim(claim)

    def _ends_for(self, retraction: PlacedClaim) -> bool:
        """Whether what it made way for is forgotten."""
        successors = [c for c in self._said.claims_in[retraction.turn_id] if c.action == "assert"]
        return (
            retraction.has_successor
            and all(c.id in self._gone for c in successors if c.quote == retraction.quote)
            and any(c.id in self._gone for c in successors)
        )

    def _is_apart(self, claim: PlacedClaim, statement: str) -> bool:
        if claim.slot not in FREE:
            return True
        text = normalise(claim.value)
        if self._redactor.values_in(text) or any(self._redactor.gists(text)) or self._redactor.labels(text):
            return False
        cues = {cue for value in self._scope.values for cue in value.cues}
        return any(
            places_of(word, statement) and not any(places_of(c, word) for c in cues) for word in content_words(text)
        )

    def _standing_in(self, turn: Turn) -> list[PlacedClaim]:
        return [claim for claim in self._said.claims_in.get(turn.id, ()) if claim.id not in self._gone]

    def _note_source(self, turn: Turn, words: str) -> None:
        self._scope.sources.add(turn.id)
        if words and len(self._scope.giveaways) < _MOST_GIVEAWAYS:
            kept = " ".join(normalise(c.value) for c in self._standing_in(turn) if c.slot not in FREE)
            told = [word for word in content_words(words[:1000]) if len(word) > 1 and not places_of(word, kept)]
            self._scope.giveaways.update([word for word in told if is_noun(word) or not word.isascii()] or told)
            self._scope.giveaways.update(word for gist in self._scope.gists for word in gist.words if word in told)

    # Echoes

    def _answers_news(self, turn: Turn) -> bool:
        """Whether it replies to the user's saying the same again, after the request."""
        prompt = self._said.before.get(turn.id) if turn.role != "user" else None
        return bool(prompt and not self._scope.reaches(prompt) and self._redactor.may_find(self._said.texts[prompt.id]))

    def _cut_echoes(self) -> None:
        scope = self._scope
        for turn in self._turns:
            text = self._said.texts[turn.id]
            if scope.is_request(turn):
                self._words[turn.id].update(self._own_wording(turn))
            prompts = self._said.prompts.get(turn.id, ())
            answers_a_source = any(prompt.id in scope.sources for prompt in prompts)
            replies = answers_a_source or any(map(scope.is_request, prompts))
            if turn.id in self._whole or not (replies or self._redactor.may_find(text)) or self._answers_news(turn):
                continue
            left = normalise("\n".join(map(self._left_of, prompts)))
            asides: set[Stretch] = set()
            for value in self._redactor.values_in(text):
                # A use that the user's turn was left with is another one, and so is the reply's.
                spared = bool(occurrences(value, left))
                tied = not spared and (replies or (turn.role != "user" and turn.id in scope.sources))
                found = echoes(value, turn.content, by_user=turn.role == "user" or spared, tied=tied)
                found = [place for place in found if not self._is_another_fact(value, turn, place, spared)]
                self._words[turn.id].update(found)
                asides.update(p for p in found if answers_a_source and stands_aside(text, p, not value.own))
                if turn.role == "assistant" and not spared:
                    self._statements[turn.id].update(glosses(text, found))
            giveaways = {word for word in scope.giveaways if not places_of(word, left)} if replies else set()
            if answers_a_source and turn.role == "assistant":
                self._cut_reply(turn, giveaways, self._words[turn.id] - asides, left)
            else:
                self._statements[turn.id].update(statements_with(giveaways, text))

    def _cut_reply(self, turn: Turn, giveaways: set[str], values: set[Stretch], left: str) -> None:
        """`left` is what stays of the turns that it answers."""
        text, prompts = self._said.texts[turn.id], self._said.prompts[turn.id]
        is_a_matter = any(prompt.id in self._scope.matters for prompt in prompts)
        # After a question of its own, the assistant goes back to what it needed the answer for.
        question = self._said.before.get(prompts[0].id)
        resumes = bool(question and ends_in_a_question(normalise(self._left_of(question))))
        if is_a_matter and not (left.strip() or resumes):
            self._statements[turn.id].add(until_the_subject_changes(text))
        stated = [*self._statements[turn.id], *places_giving_away(giveaways, text, left)]
        stated += reactions(text, left) if is_a_matter else []
        self._statements[turn.id] = set(echoing_sentences(text, stated, values, left))

    def _is_another_fact(self, value: ForgottenValue, turn: Turn, place: Stretch, spared: bool) -> bool:
        """As Reading is in "I work at Reading Glassworks", and in the reply to that."""
        tellers = self._said.prompts[turn.id] if spared else [turn]
        text = self._said.texts[turn.id]
        for claim in (claim for teller in tellers for claim in self._standing_in(teller)):
            if claim.action == "assert" and claim.slot not in FREE and occurrences(value, normalise(claim.value)):
                sentence = sentence_around(text, place)
                if spared or any(overlap(sentence, other) for other in self._said.statements_behind(claim)):
                    return True
        return False

    def _left_of(self, turn: Turn) -> str:
        if turn.id in self._whole:
            return ""
        if not (cuts := {*self._statements.get(turn.id, ()), *self._words.get(turn.id, ())}):
            return turn.content
        left = without(turn.content, cuts)
        return "" if says_nothing(left) else left


def _is_about(claim: PlacedClaim, gist: Gist) -> bool:
    """Of a claim that was read in a statement of the gist, and may be worded otherwise."""
    if all(places_of(word, normalise(claim.text)) for word in gist.words):
        return True
    value, head = normalise(claim.value), gist.words[-1]
    return claim.slot not in FREE and bool(value) and bool(places_of(head, value) or value in head)


def _all_within(statements: Iterable[Stretch], place: Stretch) -> bool:
    inside = [overlap(statement, place) for statement in statements]
    return bool(inside) and all(inside)
