"""Whether a model's statement holds up against what was said: its dates, numbers, names, polarity and person.

A doubt refuses nothing. It only puts the speaker's own sentence in the place of the model's.
"""

import re
from collections.abc import Iterator, Sequence
from datetime import date
from itertools import takewhile

from memory_workers.common.numbers import numbers_in
from memory_workers.common.periods import NamedTime, Period, due_date, durations, mentions, without_periods
from memory_workers.common.text import HAN, language_of, normalise
from memory_workers.extraction.clauses import Clause
from memory_workers.extraction.model.evidence import Grounds, is_reported
from memory_workers.extraction.model.known import KnownFact
from memory_workers.extraction.model.wording import content_of, plain_terms, share, terms_in_order, tokens
from memory_workers.extraction.phrases import words

_NAME = re.compile(r"(?<![A-Za-z])(?<!^)(?<![.!?] )[A-Z][A-Za-z]+")
_HAN_CHARACTER = re.compile(f"[{HAN}]")
_I = ("i", "我")
_HOWEVER = re.compile("不过(?![敏期])")
_INSTEAD = re.compile(r",|\bbut\b|(?<=.)是")
_PASSIVE = re.compile(r"\b(?:by|from|with)\b|[被和跟]")
_FEW_TERMS = {"en": 3, "zh": 5}
_SOON_DAYS = 90
_SAID_AT_LEAST = 0.5
"""The share of a statement's words that must have been said. With fewer, it is an inference and no rewording."""
_THEIRS_AT_LEAST = 0.3
"""And by the speaker: "sounds good" does not make the assistant's suggestion a habit."""
_NEGATES_WITHIN, _DENIES_WITHIN = 3, 200
_CANCELS_WITHIN = 12
"""Characters from a negator to the aversion that it cancels."""


def doubt_of(text: str, claimed: str, grounds: Grounds, changed: KnownFact | None, known: str) -> str:
    """Why the statement cannot be confirmed, or "".

    `claimed` is the part of it that the model wrote, `changed` the fact that it replaces, and `known` all that the
    prompt showed besides.
    """
    near = f"{grounds.surroundings}\n{changed.text if changed else ''}"
    dates = list(mentions(normalise(claimed), grounds.day))
    undated = without_periods(normalise(claimed), grounds.day) if dates else normalise(claimed)
    clauses = grounds.holding(claimed)
    if is_translated(claimed, grounds):
        return "translated"
    if not all(_follows(mention.readings, grounds, changed) for mention in dates):
        return "date"
    if (numbers := numbers_in(undated) - {1}) and not numbers <= numbers_in(normalise(near)):
        return "number"
    names = content_of(" ".join(name for name in _NAME.findall(claimed) if name.lower() in undated))
    stated = {term for term in content_of(undated) if not term.isdigit()}
    if not names | stated <= content_of(grounds.quote):  # or nothing around the quote need be read
        if not names <= (shown := content_of(f"{near}\n{known}")):
            return "name"
        own = content_of(f"{grounds.in_their_own_words}\n{changed.text if changed else ''}\n{known}")
        if stated and (share(stated, shown) < _SAID_AT_LEAST or share(stated, own) < _THEIRS_AT_LEAST):
            return "not_said"
    said = _without_protest(_said(clauses, grounds), text, changed.text) if changed else _said(clauses, grounds)
    if _flips(normalise(text), said, is_news=changed is not None):
        return "negation"
    if claimed == text and _drops_the_verb(text, clauses[0], grounds):
        return "partial"
    return _dropped_qualifier(normalise(text), clauses, grounds) or _mistaken_person(text, clauses, grounds)


def is_translated(text: str, grounds: Grounds) -> bool:
    if _HAN_CHARACTER.search(text):
        return not _HAN_CHARACTER.search(grounds.surroundings)
    return language_of(grounds.own_words) == "zh" and share(content_of(text), content_of(grounds.own_words)) < 0.5


def checked_due(given: str, grounds: Grounds, changed: KnownFact | None) -> date | None:
    """The model's date if the words lead to it, or else the day ahead that they name. A past day is not due."""
    for mention in mentions(normalise(given), grounds.day):
        if (day := mention.ahead(grounds.day).last) != grounds.day and _follows(mention.readings, grounds, changed):
            return day if day > grounds.day else None
    return due_date(normalise(grounds.quote), grounds.day) or due_date(normalise(grounds.own_words), grounds.day)


def _follows(readings: Sequence[Period], grounds: Grounds, changed: KnownFact | None) -> bool:
    return any(
        said.first <= period.last and period.first <= said.last
        for said in _periods_said(grounds, changed)
        for period in readings
    )


def _periods_said(grounds: Grounds, changed: KnownFact | None) -> Iterator[Period]:
    """The days named, and those a named stretch away: "put back a week", "for three years"."""
    said = normalise(grounds.surroundings)
    named = [
        period
        for mention in mentions(f"{said}\n{normalise(changed.text) if changed else ''}", grounds.day)
        for period in mention.readings
        if not period.any_year or period in _likely_years(mention, grounds)
    ]
    if changed and changed.due:
        named.append(Period(changed.due, changed.due))
    today, stretches = Period(grounds.day, grounds.day), durations(normalise(grounds.own_words))
    # A model that cannot work a date out gives the day of the chat.
    yield from named if due_date(normalise(grounds.quote), grounds.day) else (*named, today)
    for start in (*named, today):
        yield from (Period(start.first + step, start.last + step) for each in stretches for step in (each, -each))


def _likely_years(mention: NamedTime, grounds: Grounds) -> tuple[Period, ...]:
    """In December, "16 January" is next month's, unless the words are of the past."""
    behind, ahead = mention.behind(grounds.day), mention.ahead(grounds.day)
    is_soon = (ahead.first - grounds.day).days < _SOON_DAYS < (grounds.day - behind.last).days
    return (ahead,) if is_soon and all(clause.mood != "past" for clause in grounds.touched) else (behind, ahead)


def _said(clauses: Sequence[Clause], grounds: Grounds) -> str:
    """A "yes" says what was asked, and a bare topic, as in 香菜，我不吃, what the comment on it does."""
    if grounds.agrees and grounds.question and len(tokens(grounds.quote)) <= 2:
        return normalise(grounds.question)
    following = [clause for clause in grounds.sentences if clause.start > clauses[-1].start][:1]
    bare = len(tokens(clauses[-1].text)) <= 3 and clauses[-1].who == "unsaid"
    return normalise(" , ".join(clause.text for clause in (*clauses, *(following if bare else ()))))


def _without_protest(said: str, new: str, old: str) -> str:
    """A correction says no to the old fact, and not to the new: "wait no it's Thursdays", "York, not Leeds"."""
    now, was = content_of(new), content_of(old)
    if not (news := now - was) or not news <= content_of(said):
        return said

    def unless_of_the_old(negator: re.Match[str]) -> str:
        denied = content_of(_INSTEAD.split(negator.string[negator.end() :][:_DENIES_WITHIN], maxsplit=1)[0])
        return " " if denied & (was - now) and denied.isdisjoint(news) else negator[0]

    said = words("protest").regex_for(said).sub(" ", said)
    return words("negator").regex_for(said).sub(unless_of_the_old, said)


def _flips(stated: str, said: str, is_news: bool) -> bool:
    """ "Can't eat nuts" and "is allergic to nuts" point the same way, and "not allergic" points the other."""
    spoken, written = _opposition(said), _opposition(stated)
    if spoken and not written:
        return not words("ending").search(stated) and _governs(said, stated)
    if written and not spoken and not is_news and not words("ending").search(said):
        # "Nuts give me hives" takes no side in so many words, which leaves only an added "not" to catch.
        takes_a_side = words("fondness").search(said) or words("aversion").search(said)
        return bool(takes_a_side or words("negator").search(stated))
    return False


def _governs(said: str, stated: str) -> bool:
    """不 is in many a set phrase, such as 累得不行, so it counts only before a word of the statement."""
    negators = list(words("negator").finditer(said))
    if said.isascii() or not negators or words("fondness").search(stated) or words("aversion").search(said):
        return True
    return any(
        negator[0].isascii() or set(said[negator.end() :][:_NEGATES_WITHIN]) & set(stated) for negator in negators
    )


def _opposition(text: str) -> bool:
    text = _HOWEVER.sub("但是", text)
    negators, aversions = (list(words(kind).finditer(text)) for kind in ("negator", "aversion"))
    cancelled = sum(
        any(0 <= gap < _CANCELS_WITHIN and "," not in text[negator.end() : negator.end() + gap] for gap in gaps)
        for negator in negators
        if (gaps := [aversion.start() - negator.end() for aversion in aversions])
    )
    return len(negators) + len(aversions) > 2 * cancelled


def _drops_the_verb(text: str, clause: Clause, grounds: Grounds) -> bool:
    """Words that were all said can be picked so that they lie: "User has cancer" of "I'm scared of getting cancer"."""
    stated = content_of(text) - content_of(grounds.turn.speaker or "")
    plain = plain_terms(clause.text)
    said = [term for term in terms_in_order(clause.text) if term in plain]
    dropped = list(takewhile(lambda term: term not in stated, said))
    is_a_word = len(dropped) > (0 if clause.text.isascii() else 1)
    return is_a_word and len(stated) <= _FEW_TERMS[language_of(text)] and stated <= set(said)


def _dropped_qualifier(stated: str, clauses: Sequence[Clause], grounds: Grounds) -> str:
    """ "I dream of owning a boat" holds every word of "User owns a boat"."""
    said = normalise(" , ".join(clause.text for clause in clauses))
    if any(clause.mood == "question" for clause in clauses):
        return "question"
    if any(map(is_reported, clauses)):
        return "reported"
    unreal = any(clause.mood == "hypothetical" for clause in clauses) or words("unreal").search(said)
    if unreal and not (words("unreal").search(stated) or words("intending").search(stated)):
        return "hypothetical"
    if words("ending").search(said) and not (words("ending").search(stated) or _opposition(stated)):
        return "past"
    is_a_plan = words("intending").search(stated) or due_date(stated, grounds.day)
    return "plan" if words("intending").search(said) and not is_a_plan else ""


def _mistaken_person(text: str, clauses: Sequence[Clause], grounds: Grounds) -> str:
    """What is said of "my sister", "he" or "you" may not be stated of the speaker alone."""
    speaker = re.escape(grounds.turn.speaker or "user")
    of_the_speaker = re.match(rf"(?:the )?(?:{speaker} |用户(?![的和跟与]))", text, re.IGNORECASE)
    asked = normalise(grounds.question) if of_the_speaker and clauses[0].who == "unsaid" else ""
    if (relative := words("relative").search(asked)) and relative[0] not in normalise(text):
        return "other_person"
    is_the_object = re.search(rf"(?<=.)(?:\b{speaker}\b(?!'s)|用户(?!的))", text.removeprefix("The "), re.IGNORECASE)
    if is_the_object and not of_the_speaker and all(clause.head.subject in _I for clause in clauses):
        return "other_person"
    others = {turn.speaker for turn in grounds.before} - {grounds.turn.speaker}
    if clauses[0].who == "speaker" and any(other and text.startswith(f"{other} ") for other in others):
        return "other_person"
    for clause in clauses if of_the_speaker else ():
        involved = words("the_speaker").search(normalise(clause.text).removeprefix(clause.subject))
        named = content_of(clause.subject) & content_of(text)
        is_turned_round = involved and named and content_of(text) <= content_of(f"{clause.text} {grounds.turn.speaker}")
        if clause.who == "person" and (not (involved or named) or (is_turned_round and not _PASSIVE.search(text))):
            return "other_person"
    return ""
