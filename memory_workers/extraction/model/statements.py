"""Words the claim for one entry: as the model put it, or where that is in doubt, as the speaker did."""

import re
from collections.abc import Sequence
from functools import cache
from typing import get_args

from memory_workers.common.numbers import numbers_in
from memory_workers.common.periods import without_periods
from memory_workers.common.text import language_of, normalise
from memory_workers.extraction.claims import USER, Action, Claim
from memory_workers.extraction.model.doubts import checked_due, doubt_of, is_translated
from memory_workers.extraction.model.evidence import LONGEST_FACT_TOKENS, Grounds
from memory_workers.extraction.model.known import KnownFact
from memory_workers.extraction.model.reply import Proposal
from memory_workers.extraction.model.wording import content_of, find, plain_terms, share, shared_stretch, tokens
from memory_workers.extraction.phrases import words
from memory_workers.extraction.rules import is_trivial
from memory_workers.extraction.rules.relatives import usual_relation
from memory_workers.extraction.slots import NOTE, OTHER, Slot, Slots, word_statement
from memory_workers.extraction.value_types import Fit, Mention
from memory_workers.masking import CATEGORIES
from memory_workers.providers.tokens import within_tokens
from memory_workers.results import FactKind

_KINDS: dict[str, FactKind] = {kind: kind for kind in get_args(FactKind)}
_LABEL = re.compile(rf"\[(?:{'|'.join(CATEGORIES)})\]")
_THE_USER = re.compile(r"(?:\b[Tt]he )?\b[Uu]ser\b|该?用户")
_POSSESSIVE = re.compile("^(?:(?:my|our|(?:the )?user's) |(?:我们|我|用户)[的家]?)")
_SELF = ("", USER, "the user", "speaker", "self", "i", "me", "用户", "我")
_A_NAME_ACTS = re.compile(r"[A-Z][a-z]+ [a-z]{2,}s ")
_LONGEST_SUBJECT = 60
_SHORTEST_CODE = 3
_TAKEN_FOR_GRANTED = 0.75
_MOST_STRANGE_WORDS = 1
_OWN_WORDS = {"en": "{subject} said: “{value}”", "zh": "{subject}说：“{value}”"}
_ASKED = {"en": "Asked “{}”, ", "zh": "被问到“{}”，"}

_ABOUT = {"en": "About “{}”, ", "zh": "关于“{}”，"}


class Unfounded(Exception):
    def __init__(self, reason: str) -> None:
        self.reason = reason


def require(holds: bool, reason: str) -> None:
    if not holds:
        raise Unfounded(reason)


def statement_of(
    proposal: Proposal, grounds: Grounds, changed: KnownFact | None, known: Sequence[KnownFact], slots: Slots
) -> Claim:
    in_a_slot = proposal.slot in slots and proposal.slot not in (NOTE, OTHER) and bool(proposal.value)
    slot, speaker = slots[proposal.slot if in_a_slot else OTHER], grounds.turn.speaker
    claimed = proposal.value if in_a_slot else proposal.text or proposal.value
    claimed = _THE_USER.sub(lambda _: speaker, claimed) if speaker else claimed
    require(bool(tokens(claimed)) or changed is not None, "malformed")
    require(not _LABEL.search(claimed), "masked")
    require(changed is not None or _bears_on(claimed, slot, grounds), "unrelated")
    require(_is_stated(claimed, grounds), "question")
    shown = "\n".join(fact.text for fact in known)
    subject = _subject(proposal, claimed, grounds, shown)
    text = slot.statement(_as_worded(subject), claimed, language_of(grounds.turn.content)) if in_a_slot else claimed
    if not tokens(claimed) or not within_tokens(text, LONGEST_FACT_TOKENS):
        doubt = "wording"
    else:
        doubt = doubt_of(text, claimed, grounds, changed, shown)
    if in_a_slot and not doubt and not _fills(claimed, slot, grounds, changed, known):
        doubt = "slot"
    if doubt:
        matter = shared_stretch(changed.text, text) if changed else ""
        text = _own_sentence(grounds.without_trailing_question(claimed), claimed, matter)
    kept_in = slots[OTHER] if doubt else slot
    kind = slot.kind if in_a_slot else _KINDS.get(proposal.kind, changed.kind if changed else "business")
    dated = kept_in.name == OTHER and (proposal.when or kind == "intent")
    confidence = proposal.confidence_in(grounds.holding(claimed))
    return Claim(
        subject=subject,
        slot=kept_in.name,
        value=claimed if kept_in.name != OTHER else text,
        key=kept_in.key_of(claimed if kept_in.name != OTHER else text),
        text=text,
        quote=grounds.quote,
        kind=kind,
        confidence=confidence,
        importance=slot.importance if in_a_slot else proposal.importance,
        scope="session" if proposal.scope == "session" else "user",
        explicit=confidence > 0.5,
        due=checked_due(proposal.when or text, grounds, changed) if dated else None,
        doubt=doubt,
    )


def claim_about(fact: KnownFact, action: Action, quote: str, confidence: float) -> Claim:
    return Claim(
        action=action,
        subject=fact.subject,
        slot=fact.slot,
        value=fact.value,
        key=fact.key,
        text=fact.text,
        quote=quote,
        kind=fact.kind,
        confidence=confidence,
        importance=fact.importance,
        scope="session" if fact.session_id else "user",
        due=fact.due,
    )


def _bears_on(claimed: str, slot: Slot, grounds: Grounds) -> bool:
    """Whether the entry has anything to do with its quote. Across two languages, code cannot tell."""
    if is_trivial(grounds.quote):
        return False
    said = f"{grounds.own_words} {grounds.question}"
    about = content_of(claimed) - content_of(grounds.turn.speaker or "")
    earlier = " ".join(turn.content[-400:] for turn in grounds.before if turn.role == "user")
    if about & content_of(said) or about & content_of(earlier) or find(claimed, said):
        return True
    same_number = numbers_in(normalise(claimed)) & numbers_in(normalise(said)) - {1}
    return bool(same_number or is_translated(claimed, grounds) or slot.phrases["nouns"].search(normalise(said)))


def _is_stated(claimed: str, grounds: Grounds) -> bool:
    """A question states only what it takes for granted, as "can my coeliac son eat this?" does."""
    clauses = grounds.holding(claimed)
    if any(clause.mood != "question" for clause in clauses):
        return True
    stated = content_of(without_periods(normalise(claimed), grounds.day))
    asked = content_of(grounds.quote + " ".join(clause.text for clause in clauses))
    of_the_speaker = words("the_speaker").search(normalise(grounds.quote)) or clauses[0].who != "assistant"
    return bool(of_the_speaker and share(stated, asked) >= _TAKEN_FOR_GRANTED and asked - stated)


def _fills(value: str, slot: Slot, grounds: Grounds, changed: KnownFact | None, known: Sequence[KnownFact]) -> bool:
    """Whether the words are about this slot at all: "I invest in Nvidia" names no employer."""
    read = [fact for fact in known if grounds.turn.event_id in fact.sources]
    unsaid = {term for term in content_of(value) - content_of(grounds.in_their_own_words) if not term.isdigit()}
    if (
        slot.single
        and unsaid
        and slot.key_of(value) not in {fact.key for fact in read}
        and not _is_a_choice(value, slot)
    ):
        return False  # it would push out the one value that there is, so it must be the speaker's own, word for word
    if any(fact and fact.slot == slot.name for fact in (changed, *read)):
        return True
    if slot.key == "code":
        return bool(numbers_in(normalise(value))) and len(value) >= _SHORTEST_CODE
    if (
        slot.single
        and slot.type
        and not slot.knows(normalise(value))
        and slot.fit(Mention(normalise(value))) is Fit.NONE
    ):
        return False
    clause = grounds.holding(value)[0]
    start, end = find(value, clause.text) or (0, 0)
    lead, of_the_speaker = clause.text[:start], words("the_speaker").search(normalise(clause.text))
    if clause.mood not in ("statement", "past") or (
        (clause.who == "thing" or _A_NAME_ACTS.match(lead)) and not of_the_speaker
    ):
        return False
    if words("relative").search(normalise(lead)) and clause.who != "person" and slot.key != "companion":
        return False
    if slot.kind == "preference" and not slot.single:  # a taste that is misplaced displaces nothing
        return True
    told = content_of(" ".join([clause.subject, *(fact.value for fact in read)]))
    before, after = (plain_terms(part) - told for part in (lead, clause.text[end:]))
    if grounds.question and not (before or of_the_speaker):
        before = plain_terms(grounds.question) - content_of(value)
    usual = _vocabulary(slot)
    if not (before or after) and not slot.always:
        return True
    strange = sum(1 if term.isascii() else 0.5 for term in before - usual)
    return bool(
        (before | after) & usual or (slot.knows(normalise(value)) and after and not before)
    ) and strange <= _MOST_STRANGE_WORDS / (2 if slot.single else 1)


def _is_a_choice(value: str, slot: Slot) -> bool:
    """One of the slot's few listed values, as "short" is for "keep it brief"."""
    return not slot.type and slot.knows(normalise(value))


def _vocabulary(slot: Slot) -> set[str]:
    """The words by which the rules know the slot."""
    phrases = " ".join((*slot.topics, *slot.says, *slot.becomes, *slot.orders, *slot.asked, *slot.wording.values()))
    return _content_of_phrases(phrases)


@cache
def _content_of_phrases(phrases: str) -> set[str]:
    return content_of(re.sub(r"\{[a-z_ ]+\}", " ", phrases))


def _own_sentence(grounds: Grounds, claimed: str, matter: str) -> str:
    """`matter` names what the sentence changes, since "it went up again" does not."""
    said, language = " ".join(grounds.own_words.split()), language_of(grounds.own_words)
    require(within_tokens(said, LONGEST_FACT_TOKENS), "too_long")
    asked = grounds.question
    leans = (
        grounds.agrees
        or len(content_of(said)) < 3
        or len(content_of(claimed) & content_of(asked) - content_of(said)) > 1
    )
    lead = _ASKED[language].format(asked) if asked and leans else ""
    if matter and content_of(matter).isdisjoint(content_of(lead + said)):
        lead = _ABOUT[language].format(matter)
    return lead + word_statement(_OWN_WORDS[language], grounds.turn.speaker or USER, said, language)


def _subject(proposal: Proposal, claimed: str, grounds: Grounds, known: str) -> str:
    """The words "my sister", "User's sister" and "sister" give one subject, which is not another speaker's sister."""
    speaker = grounds.turn.speaker
    person = "" if normalise(proposal.subject) in (*_SELF, normalise(speaker or "")) else proposal.subject
    relative = _POSSESSIVE.sub("", normalise(person))
    if len(person) > _LONGEST_SUBJECT or (
        person and not content_of(relative) <= content_of(f"{grounds.surroundings}\n{known}")
    ):
        person = ""
    if not person:
        person = relative = _relative_meant(claimed, grounds)
    if not words("relative").fullmatch(relative):
        return person or speaker or USER
    relative = usual_relation(relative)
    return relative if not speaker else f"{speaker}'s {relative}" if relative.isascii() else f"{speaker}的{relative}"


def _relative_meant(claimed: str, grounds: Grounds) -> str:
    """Of an entry that names no subject: the relative that it, or else its clause, begins with."""
    clause = grounds.holding(claimed)[0]
    is_a_sentence = _THE_USER.match(claimed)
    opening = normalise(claimed) if is_a_sentence else clause.subject if clause.who == "person" else ""
    found = words("relative").match(_POSSESSIVE.sub("", opening))
    return found[0] if found else ""


def _as_worded(subject: str) -> str:
    if not words("relative").fullmatch(subject):
        return subject
    return f"User's {subject}" if subject.isascii() else f"用户的{subject}"
