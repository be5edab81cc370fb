"""Tells a request to forget from its look-alikes: "forget my diet, I'm having cake" only waves a topic aside. Pure."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Literal

from memory_workers.common.text import normalise
from memory_workers.common.turns import Turn
from memory_workers.extraction.clauses import clauses_of
from memory_workers.extraction.lexicon import is_rare, segments_of
from memory_workers.extraction.slots import Slots
from memory_workers.forgetting.requests import Wording, may_hold_a_request, wordings_in
from memory_workers.forgetting.statements import Piece, only_asks, pieces_of, says_nothing
from memory_workers.forgetting.topics import Topic, is_everything, topics_of
from memory_workers.forgetting.vocabulary import (
    Stretch,
    content_words,
    ending,
    is_telling,
    listed,
    without_ending,
    without_opening,
)

Aim = Literal["topics", "that", "chat", "everything"]
_Verdict = Literal["meant", "doubtful"] | None

MOST_REQUESTS = 20
"""Of one turn."""
SECRETS = ("password", "key")

_GROUNDS = ("privacy", "outdated")
_PIECES_AROUND = 3
_LOOK_BACK = 1000
_MOST_PIECES_PARSED = 200
_POINTS_BACK = re.compile(
    r"^(?:that|this)(?:'?s| is| was)|^(?:thats|it was)|\b(?:that|this|it)(?: back)?$|^[这那]|刚才"
)
_PLEASE_FOLLOWS = re.compile(r", ?(?:please|pls|plz)\b")
_IS_PRIVATE = re.compile(r" (?:is|are|was) |'s |是|属于|算|太|很|比较")
_ERRANDS = ("membership_tier", "order_number", "phone_model", "laptop_model", "belongings", "bank_card")
"""To "delete my subscription" or "wipe my phone" is an errand."""
_A_BARE_NOUN = re.compile(r"(?:my|the) (?:credit )?\w+|(?:我的)?\w\w卡?")


@dataclass(frozen=True, slots=True, kw_only=True)
class Request:
    wording: Wording
    aim: Aim
    topics: list[Topic] = field(default_factory=list)
    here: Stretch | None = None
    """What "that" means, where it stands in the same turn."""
    doubtful: bool = False
    """It more likely waves a topic aside. Only a chat model can have it carried out."""


@dataclass(frozen=True, slots=True)
class _Remark:
    text: str
    piece: Piece
    follows: bool
    same_sentence: bool


def requests_in(turn: Turn, before: Sequence[Turn], slots: Slots) -> list[Request]:
    """At most one more than `MOST_REQUESTS`. `before` holds the last turns of the chat."""
    text = normalise(turn.content)
    if turn.role != "user" or not may_hold_a_request(text):
        return []
    pieces = pieces_of(text)
    parsed = islice(
        (piece for piece in pieces if may_hold_a_request(text[piece.start : piece.end])), _MOST_PIECES_PARSED
    )
    wordings = [wording for piece in parsed for wording in wordings_in(text, piece)]
    if not wordings:
        return []
    borrowed = [(clause.start, clause.end) for clause in clauses_of(turn, before) if clause.borrowed]
    own = [w for w in wordings if not any(start <= w.start + 1 < end for start, end in borrowed)]
    reader = _Reader(turn, text, pieces, own, before, slots)
    return list(islice(filter(None, map(reader.request, own)), MOST_REQUESTS + 1))


class _Reader:
    def __init__(
        self, turn: Turn, text: str, pieces: list[Piece], wordings: list[Wording], before: Sequence[Turn], slots: Slots
    ) -> None:
        self._typed, self._text, self._pieces, self._wordings, self._slots = turn.content, text, pieces, wordings, slots
        self._earlier = [(earlier.role, normalise(earlier.content[:_LOOK_BACK])) for earlier in before[-2:]]

    def request(self, wording: Wording) -> Request | None:
        if _PLEASE_FOLLOWS.match(self._text, wording.end):
            wording = replace(wording, polite=True)
        remarks = list(self._remarks(wording))
        request = self._aimed(wording, remarks)
        if request is None:
            return None
        is_secret = any(label in SECRETS for topic in request.topics for label in topic.labels)
        if is_secret and not self._is_elsewhere(wording):
            return request  # a secret is safer gone, however lightly that is asked
        own = self._text[wording.start : wording.end]
        near = [remark.text for remark in remarks if remark.same_sentence]
        if listed("time_limit").search(own) or any(map(listed("time_limit").fullmatch, near)):
            return None
        if wording.of_memory or (request.aim == "that" and not remarks and self._has_just_recalled(wording)):
            return request
        if request.here:
            remarks = [remark for remark in remarks if not request.here[0] <= remark.piece.start < request.here[1]]
        verdict = (self._to_forget if wording.verb in ("forget", "pretend") else self._to_delete)(request, remarks)
        return replace(request, doubtful=verdict == "doubtful") if verdict else None

    def _has_just_recalled(self, wording: Wording) -> bool:
        """After "Where do I live?" "In Leeds", a bare "delete that" can only be about memory."""
        asked = self._earlier[0][1] if [role for role, _ in self._earlier] == ["user", "assistant"] else ""
        gives_up = wording.verb == "forget" and self._text[slice(*wording.object)] in ("it", "")
        return not gives_up and only_asks(asked) and bool(self._slots.named_by(asked)) and len(content_words(asked)) < 3

    def _aimed(self, wording: Wording, remarks: Sequence[_Remark]) -> Request | None:
        phrase = self._text[slice(*wording.object)]
        is_all = listed("all").fullmatch(phrase)
        if is_everything(phrase) or (is_all and wording.of_memory):
            return Request(wording=wording, aim="everything")
        if listed("this_chat").fullmatch(phrase):
            return Request(wording=wording, aim="chat")
        if not phrase or listed("that").fullmatch(phrase):
            return self._pointed(wording, remarks)
        if is_all or not (topics := topics_of(phrase, self._slots)):
            return None
        listing = [t for r in remarks if r.follows and r.same_sentence for t in self._listed_too(r.text)]
        return Request(wording=wording, aim="topics", topics=topics + listing)

    def _listed_too(self, remark: str) -> list[Topic]:
        """The rest of "forget my name, my age and my city"."""
        topics = topics_of(without_ending(without_opening(remark, "joining", "lead"), "tail"), self._slots)
        plain = len(content_words(remark)) <= 2 * len(topics) and not listed("question_word").search(remark)
        return topics if plain and all(topic.slots or topic.labels for topic in topics) else []

    def _pointed(self, wording: Wording, remarks: Sequence[_Remark]) -> Request:
        """ "That" is a topic that was just brought up, or what was just said: in this turn, or else in the last."""
        earlier = [remark for remark in remarks if not remark.follows]
        for remark in reversed(earlier):
            if topics := self._raised(remark.text):
                return Request(wording=wording, aim="topics", topics=topics)
        told = [r for r in earlier if _tells_something(r.text)]
        if told:
            sentence = [piece for piece in self._pieces if piece.sentence == told[-1].piece.sentence]
            return Request(wording=wording, aim="that", here=(sentence[0].start, told[-1].piece.end))
        told = [r for r in remarks if r.follows and _tells_something(r.text) and listed("speaker").search(r.text)]
        own = self._text[wording.start : wording.end]
        points_ahead = wording.object[0] == wording.object[1] or re.search(r"\bthis\b|这|下面", own)
        if told and points_ahead and not (told[0].piece.asks or listed("privacy").search(told[0].text)):
            return Request(wording=wording, aim="that", here=(told[0].piece.start, len(self._text)))
        return Request(wording=wording, aim="that")

    def _raised(self, remark: str) -> list[Topic]:
        text = without_ending(without_opening(remark, "lead", "joining"), "tail")
        if lead := listed("raising", "said_about").match(text):
            text = text[lead.end() :].strip()
        elif (matter := re.search("的事|这件?事", text)) and matter.start():
            text = text[: matter.start()]
        elif (verb := _IS_PRIVATE.search(text)) and listed(*_GROUNDS).search(text, verb.start()):
            text = text[: verb.start()]
        else:
            topics = topics_of(text, self._slots)
            return topics if all(topic.slots for topic in topics) and not re.search(" is |是", text) else []
        return [] if listed("that").fullmatch(text) else topics_of(text, self._slots)

    def _remarks(self, wording: Wording) -> Iterator[_Remark]:
        """What is said around a request, other than more requests and small words."""
        number = bisect_right(self._pieces, wording.start, key=lambda piece: piece.start) - 1
        own = self._pieces[number]
        for piece in self._pieces[max(number - _PIECES_AROUND, 0) : number + _PIECES_AROUND + 1]:
            inside = [w for w in self._wordings if piece.start <= w.start < piece.end]
            stretches = [(piece.start, inside[0].start), (inside[-1].end, piece.end)] if inside else [piece[:2]]
            for start, end in stretches:
                text = re.sub(r"<[^<>]*>|@\S+|\[[^\[\]]*\d\]", "", self._text[start:end][:_LOOK_BACK]).strip()
                if re.search(r"[^\W\d]", text) and not says_nothing(text) and not listed("asking").fullmatch(text):
                    part = piece._replace(start=start, end=len(self._text[:end].rstrip()))
                    yield _Remark(text, part, start >= wording.end, piece.sentence == own.sentence)

    def _to_forget(self, request: Request, remarks: Sequence[_Remark]) -> _Verdict:
        wording, phrase = request.wording, self._text[slice(*request.wording.object)]
        if self._has_grounds(request, remarks) and self._is_anchored(request, True):
            return "meant"
        said = _is_of_what_was_said(phrase)
        insists = wording.polite or said or wording.verb == "pretend"
        if not self._is_anchored(request, insists):
            # "Forget the divorce" may well be meant, and "forget the weight" be said of a suitcase.
            return "doubtful" if any(map(_is_personal, request.topics)) else None
        others = [remark for remark in remarks if not self._is_neutral(remark, request)]
        if not others:
            return "meant"
        moves_on = any(listed("moving_on").search(remark.text) for remark in others)
        return "meant" if (wording.polite or wording.verb == "pretend") and not moves_on else "doubtful"

    def _has_grounds(self, request: Request, remarks: Sequence[_Remark]) -> bool:
        names = [name for topic in request.topics for name in topic.slots if name in self._slots]
        grounds = (*_GROUNDS, "settled") if any(self._slots[name].key == "code" for name in names) else _GROUNDS
        return any(listed(*grounds).search(remark.text) for remark in remarks)

    def _is_anchored(self, request: Request, insists: bool) -> bool:
        """Whether the object is something of the speaker's. "Forget it" and "forget the salad" change the subject."""
        start, end = request.wording.object
        phrase = self._text[start:end]
        if request.aim == "that":
            return insists or (bool(re.search(r"\bi\b|message|刚", phrase)) and phrase != "what i said")
        if request.aim != "topics" or insists or listed("that").fullmatch(phrase):
            return insists or request.aim != "topics" or "吧" in self._text[end : request.wording.end]
        return _is_specific(request) or any(topic.mine for topic in request.topics) or _is_name(self._typed[start:end])

    def _is_neutral(self, remark: _Remark, request: Request) -> bool:
        addresses = not remark.follows and remark.text.isascii() and " " not in remark.text
        leads_up = not remark.follows and (self._raised(remark.text) or not _tells_something(remark.text))
        if addresses or leads_up or self._listed_too(remark.text):
            return True
        if not remark.same_sentence and (remark.piece.asks or listed("another_matter").match(remark.text)):
            return True
        # "Forget my name. Call me Kit" replaces it, and "I live in Leeds. Forget where I live" takes it back.
        slots = {slot for topic in request.topics for slot in topic.slots}
        restates = not remark.piece.asks and not slots.isdisjoint(self._slots.named_by(remark.text))
        keeps = re.search(r"\b(?:keep|remember|forget)\b|留着|保留|记着|记住", remark.text)
        return restates or bool(keeps) or (not remark.follows and not remark.same_sentence)

    def _to_delete(self, request: Request, remarks: Sequence[_Remark]) -> _Verdict:
        verb, phrase = request.wording.verb, self._text[slice(*request.wording.object)]
        if verb == "remember":  # "don't remember my name, what did I put?" has dropped its "I"
            asks = any(remark.piece.asks or remark.text.startswith("what") for remark in remarks)
            bare = not phrase and self._text[request.wording.start : request.wording.end].isascii()
            return None if (asks or bare) and phrase.isascii() and not request.wording.polite else "meant"
        if request.aim == "everything":
            personal_details = not re.search(r"\b(?:you|your|me)\b|你|关于|记忆", phrase)
            return "doubtful" if phrase == "me" or (personal_details and self._edits(request.wording)) else "meant"
        if self._is_elsewhere(request.wording):
            return None
        if self._edits(request.wording):
            return "doubtful" if _is_specific(request) or request.aim == "that" else None
        grounded = self._has_grounds(request, remarks)
        if request.aim != "topics":
            unexplained = request.here or any(not self._is_neutral(remark, request) for remark in remarks)
            if verb == "keep" or grounded:
                return "meant"
            return None if verb == "remove" else "doubtful" if unexplained else "meant"
        if not phrase or listed("that").fullmatch(phrase) or _is_of_what_was_said(phrase):
            return "meant"
        names = {name for topic in request.topics for name in topic.slots + topic.labels}
        if not names.isdisjoint(_ERRANDS) and _A_BARE_NOUN.fullmatch(phrase) and not grounded:
            return None
        own = bool(listed("speaker").search(phrase))
        # "Clear my debt" and "get rid of my anxiety" are about the thing itself.
        if own and verb != "remove" and any(map(_is_personal, request.topics)):
            return "meant"
        if _is_specific(request) and (own or grounded or not phrase.isascii()):
            return "meant"
        return "meant" if grounded and own and verb != "remove" else None

    def _is_elsewhere(self, wording: Wording) -> bool:
        """ "Take my name off the list"."""
        own = self._text[wording.start : wording.end].replace("哪里", "")
        said = listed("said_about").match(self._text, wording.object[0]) and not listed("writing").search(own)
        return wording.verb != "forget" and not (wording.of_memory or said) and bool(listed("elsewhere").search(own))

    def _edits(self, wording: Wording) -> bool:
        """Whether the two are working on a text, out of which it may be asked to be taken."""
        if listed("said_about").match(self._text, wording.object[0]):
            return False
        around = self._text[max(wording.start - _LOOK_BACK, 0) : wording.end + _LOOK_BACK]
        # "Don't save that" is about a text only if the user has brought one up.
        earlier = [text for role, text in self._earlier if role == "user" or wording.verb != "keep"]
        return any(listed("writing").search(text) or "```" in text for text in (*earlier, around))


def _is_specific(request: Request) -> bool:
    return any(topic.slots or topic.labels or topic.clause or topic.name_only for topic in request.topics)


def _is_personal(topic: Topic) -> bool:
    """By its last word: "my salary spreadsheet" is a file."""
    return bool(ending(topic.phrase, "personal")) or any(map(is_telling, topic.words[-1:]))


def _is_of_what_was_said(phrase: str) -> bool:
    """ "What I told you about my job", 我离婚这件事."""
    return bool(listed("said_about").match(phrase) or ending(phrase, "said_after"))


def _tells_something(remark: str) -> bool:
    """ "That was private" and "I shouldn't have said that" only lead up to the request."""
    text = without_ending(without_opening(remark, "lead", "joining", "courtesy"), "tail")
    comments = _POINTS_BACK.search(text) and not re.search(r"\bmy\b|我[的家]", text) and len(content_words(text)) < 3
    is_one_word = text.isascii() and " " not in text
    return bool(content_words(text)) and not (comments or is_one_word) and not listed("raising").match(text)


def _is_name(typed: str) -> bool:
    if not typed.isascii():
        return any(segment.tag.startswith("nr") for segment in segments_of(typed))
    words = content_words(typed.lower())
    return typed.istitle() or (len(words) == 1 and (is_rare(words[0]) or is_telling(words[0])))
