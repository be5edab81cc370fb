"""What a request to forget is about."""

import re
from dataclasses import replace
from datetime import UTC, datetime

from memory_workers.extraction.claims import Topic
from memory_workers.extraction.clauses import Clause, clauses_of
from memory_workers.extraction.phrases import words
from memory_workers.extraction.rules.statements import findings_in
from memory_workers.extraction.slots import Slots
from memory_workers.text import fold
from memory_workers.turns import Turn

LABELS = ("phone", "email", "national_id", "bank_card", "password", "key", "address")
_LONGEST_REQUEST = 200
_OBJECT_FIRST = re.compile("(?:[帮给替]我)?(?:可以|能)?[把将]?")
_UNDATED = datetime.min.replace(tzinfo=UTC)


def topic_of(phrase: str, slots: Slots) -> Topic:
    """What `forget(about=phrase)` means: slots, masking labels, or else a value to look for."""
    text = fold(phrase).strip(" .!?。")[:_LONGEST_REQUEST]
    if text.replace(" ", "_") in slots:
        return Topic(slots=(text.replace(" ", "_"),))
    topics = _topics(text, slots, owned=True)
    if len(topics) > 1 and not any(topic.value for topic in topics):
        return Topic(slots=sum((t.slots for t in topics), ()), labels=sum((t.labels for t in topics), ()))
    if len(topics) == 1:
        return topics[0]
    return Topic(value=phrase.strip())


def topics_to_forget(clause: Clause, slots: Slots) -> list[Topic]:
    """Only an outright request to the assistant counts, and only when all of its object is understood."""
    text = clause.folded
    if len(text) > _LONGEST_REQUEST or clause.mood in ("hypothetical", "question") or clause.head.who == "person":
        return []
    wanted = _object(clause)
    return [replace(topic, subject=clause.subject) for topic in _topics(wanted, slots)] if wanted else []


def _object(clause: Clause) -> str:
    text, head = clause.folded, clause.head
    to_assistant = head.who in ("assistant", "unsaid") and not head.verb and head.marks.isdisjoint(("past", "hedge"))
    if clause.negated:
        verb = words("keep").match(text, head.end)
        wishes = verb is not None and ("you" in verb[0] or "你" in verb[0])
        return (
            text[verb.end() :]
            if verb and (wishes or (to_assistant and words("prohibition").search(text[: verb.end()])))
            else ""
        )
    if to_assistant and (verb := words("forget").match(text, head.end)):
        return "" if words("lapse").search(text) else text[verb.end() :]
    verb = words("forget_after").search(text, head.end)
    lead = _OBJECT_FIRST.match(text, head.end)
    if verb and lead and not _trim(text[verb.end() :]):
        fronted = to_assistant and lead[0].endswith(("把", "将"))
        if fronted or words("command").search(text, verb.start()):
            return ("我的" if head.who == "speaker" else "") + text[lead.end() : verb.start()]
    return ""


def _topics(text: str, slots: Slots, owned: bool = False) -> list[Topic]:
    text = text.strip()
    if words("everything").fullmatch(_trim(text)) and _trim(text) != "me":
        return [Topic(slots=tuple(slots), labels=LABELS)]
    lead = words("topic_lead").match(text)
    text = text[lead.end() :].strip() if lead else text
    if whole := _named(text, slots, owned or lead is not None) or _stated(_trim(text), slots):
        parts = words("and").regex_for(text).split(text)
        if len(parts) == 1 or whole[0].value or not whole[0].slots:
            return whole
    parts = words("and").regex_for(text).split(text)
    first = _named(parts[0], slots, owned or lead is not None)
    if first:
        return first + [topic for part in parts[1:] for topic in _named(part, slots, True)]
    recalled = lead is not None and _trim(text) and not words("vague").search(_trim(text))
    return whole or ([Topic(value=_trim(text))] if recalled else [])


def _named(text: str, slots: Slots, owned: bool) -> list[Topic]:
    """A slot or a label by its name, perhaps with a value: "my employer", "my peanut allergy"."""
    text = text.strip()
    own = words("topic_own").match(text)
    if not (own or owned or words("about_me").search(text)):
        return []
    for phrase in dict.fromkeys((text[own.end() :].strip() if own else text, text)):
        present = words("present").match(phrase)
        for name in (phrase, _trim(phrase), _trim(phrase[present.end() :].lstrip(" 的")) if present else ""):
            labels = tuple(label for label in LABELS if words(f"label_{label}").fullmatch(name))
            called = slots.called(name) or (("job", "employer") if words("work").fullmatch(name) else ())
            if labels or called:
                return [Topic(slots=called, labels=labels)]
    return []


def _stated(text: str, slots: Slots) -> list[Topic]:
    """A fact said again: "that I live in Leeds"."""
    if not words("about_me").search(text):
        return []
    clauses = clauses_of(Turn(content=text, at=_UNDATED))
    if len(clauses) != 1 or clauses[0].who != "speaker":
        return []
    return [Topic(slots=(found.slot,), value=found.value) for found in findings_in(clauses[0], slots) if found.value]


def _trim(text: str) -> str:
    text = text.strip()
    tails = words("topic_tail")
    while tail := next((m for at in range(len(text)) if (m := tails.match(text, at)) and m.end() == len(text)), None):
        text = text[: tail.start()].rstrip()
    return text
