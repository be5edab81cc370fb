"""Splits a turn into clauses, and says of each whose it is and whether it states anything."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, get_args

from memory_workers.common.text import HAN, normalise
from memory_workers.common.turns import Turn
from memory_workers.extraction.claims import USER
from memory_workers.extraction.frames import Borrowed
from memory_workers.extraction.heads import Head, Who, read_head
from memory_workers.extraction.lexicon import between_words
from memory_workers.extraction.passages import borrowed_passages, unwrapped
from memory_workers.extraction.phrases import words

Mood = Literal["statement", "question", "hypothetical", "hearsay", "plan", "past", "today_only", "venting"] | Borrowed

_SENTENCE = re.compile(
    r"""(?>(?: [^.!?。;\n]++
          | (?<=\w)\.(?=[a-z0-9])(?!i\ |im\ |i'|my\ )  # node.js, 3.5
          | (?<=\b(?:st|mr|ms|dr))\. | (?<=\be\.g)\.
          | (?<=\bno)\.(?=\ ?[a-z-]{0,4}\d) | (?<=\ )\.(?=net)
        )+) [.!?。;\n]*""",
    re.VERBOSE,
)
_PAUSE = re.compile(
    rf"""(?: (?!(?<=\d)[,:]\d) [,:~…—()|\t\U0001f300-\U0001faff\u2600-\u27bf] | \ [-–]\ (?!\d)
           | (?<=[{HAN}])(?<![是叫在为到对和号])\ (?=[{HAN}]) | (?<=[{HAN}])\ (?=\ )
         )+""",
    re.VERBOSE,
)
_WORD = re.compile(r"\w")
_BORROWED = frozenset(get_args(Borrowed))
_LONGEST_READ = 400
_NO_HEAD = Head("unsaid", "", frozenset(), "", 0)


@dataclass(frozen=True, slots=True, kw_only=True)
class Clause:
    start: int
    end: int
    text: str
    """As typed: `turn.content[start:end]`."""
    normalised: str
    sentence: int
    """Clauses of one sentence share this number."""
    who: Who
    """As said, or carried over from the clause before. `head.who` is only what was said."""
    subject: str
    """"user" or the turn's speaker, unless the clause is about another person: then the words for that person."""
    mood: Mood
    head: Head

    @property
    def borrowed(self) -> bool:
        """The words are not the speaker's own."""
        return self.mood in _BORROWED

    @property
    def negated(self) -> bool:
        return "negation" in self.head.marks

    @property
    def hedged(self) -> bool:
        return "hedge" in self.head.marks or bool(words("hedge_after").search(self.normalised[-40:]))

    @property
    def session_only(self) -> bool:
        return bool(words("for_now").search(self.normalised[:_LONGEST_READ]))

    @property
    def refusal(self) -> str:
        """Why the clause states no present, lasting fact, or "". Its subject and negation are judged apart."""
        return "" if self.mood == "statement" else self.mood


def clauses_of(turn: Turn, before: Sequence[Turn] = ()) -> list[Clause]:
    """The clauses of a turn, in order. A quoted or pasted passage is one clause."""
    normalised = normalise(turn.content).replace("\r", " ")
    passages = borrowed_passages(normalised, turn, before)
    own = unwrapped(normalised, turn.speaker)
    speaker = turn.speaker or USER
    clauses: list[Clause] = []
    position = 0
    for start, end, kind in [*passages, (len(normalised), len(normalised), None)]:
        for sentence in _SENTENCE.finditer(own, position, start):
            _add_sentence(clauses, sentence, turn.content, speaker)
        if kind and start < end:
            text, number = turn.content[start:end], len(clauses)
            clauses.append(
                Clause(
                    start=start,
                    end=end,
                    text=text,
                    normalised=normalised[start:end],
                    sentence=number,
                    who="unsaid",
                    subject=speaker,
                    mood=kind,
                    head=_NO_HEAD,
                )
            )
        position = end
    return clauses


def clause_starts(text: str) -> list[int]:
    """For a text whose clauses need only be told apart."""
    sentences = _SENTENCE.finditer(normalise(text))
    return [start for sentence in sentences for start, _ in _spans(sentence[0], sentence.start())]


def _add_sentence(clauses: list[Clause], sentence: re.Match[str], content: str, speaker: str) -> None:
    normalised, number = sentence.string, len(clauses)
    body = sentence[0].rstrip(".!?。;\n")
    spans = list(_spans(body, sentence.start()))
    for start, end in spans:
        text = normalised[start : min(end, start + _LONGEST_READ)]
        previous = clauses[-1] if clauses else None
        same_sentence = previous is not None and previous.sentence == number
        head = read_head(text, of_another=same_sentence and clauses[-1].who == "person")
        who, subject = _subject(head, text, previous, same_sentence, speaker)
        asked = end == spans[-1][1] and "?" in sentence[0][len(body) :]
        cited = previous is not None and same_sentence and _cites(previous, normalised[previous.end : start], text)
        mood = _mood(head, text, asked, cited, previous if same_sentence else None)
        if previous and previous.mood == "venting" and mood == "statement" and words("hating").match(text, head.end):
            mood = "venting"
        clauses.append(
            Clause(
                start=start,
                end=end,
                text=content[start:end],
                normalised=normalised[start:end],
                sentence=number,
                who=who,
                subject=subject,
                mood=mood,
                head=head,
            )
        )


def _spans(sentence: str, offset: int) -> Iterator[tuple[int, int]]:
    position = 0
    for left, right in [*(pause.span() for pause in _PAUSE.finditer(sentence)), (len(sentence), len(sentence))]:
        part = sentence[position:left]
        cuts = _cuts(part)
        for start, end in zip(cuts, [*cuts[1:], len(part)], strict=True):
            piece = part[start:end]
            if _WORD.search(piece):
                base = offset + position + start
                yield base + len(piece) - len(piece.lstrip()), base + len(piece.rstrip())
        position = right


def _cuts(part: str) -> list[int]:
    """Where a new clause starts with no punctuation before it."""
    cuts = [0]
    for opening in words("opens_clause").finditer(part):
        earlier = part[max(cuts[-1], opening.start() - 60) : opening.start()].rstrip()
        if not earlier or words("governs").at_end(earlier.removesuffix(" that")):
            continue
        in_a_title = earlier.count("《") > earlier.count("》")
        if (
            in_a_title
            or not between_words(part, opening.start())
            or words("topic_comment").match(part, opening.start())
        ):
            continue
        head = read_head(earlier)
        if head.end < len(earlier):
            cuts.append(opening.start())
    return cuts


def _subject(head: Head, text: str, previous: Clause | None, same_sentence: bool, speaker: str) -> tuple[Who, str]:
    if head.who == "person":
        return "person", head.subject.strip()
    if head.who != "unsaid" or previous is None:
        return head.who, speaker
    if previous.who == "person" and (same_sentence or not text.isascii()):
        return "person", previous.subject
    if not same_sentence:
        return "unsaid", speaker
    if not text.startswith(("and ", "but ")):
        earlier = previous.normalised[previous.head.end : _LONGEST_READ]
        if (named := words("somebody").search(earlier)) and not words("together").search(earlier):
            return "person", named[0]
    no_antecedent = previous.who == "assistant" or previous.head.subject == "that"
    return ("unsaid" if no_antecedent else previous.who), speaker


def _mood(head: Head, text: str, asked: bool, cited: bool, previous: Clause | None) -> Mood:
    predicate = head.verb + text[head.end :]
    if words("echo").match(text.lstrip("-*• ")):
        return "memory_echo"
    if "condition" in head.marks or words("wishful").search(text) or _continues(previous, "hypothetical", head, text):
        return "hypothetical"
    if _reports(head, text) or _continues(previous, "hearsay", head, text) or cited:
        return "hearsay"
    if "polite" not in head.marks and (asked or _is_question(head, text)):
        return "question"
    if "future" in head.marks or ("standing" not in head.marks and words("future_time").search(text)):
        return "plan"
    if "past" in head.marks or words("past_time").search(text):
        return "past"
    for_today = "today" in head.marks or words("today_time").search(text)
    if (for_today and not words("since_today").search(text)) or words("passing").match(predicate):
        return "today_only"
    if words("venting").match(predicate):
        return "venting"
    carried: tuple[Mood, ...] = ("plan", "past", "today_only")
    return next((mood for mood in carried if _continues(previous, mood, head, text)), "statement")


def _reports(head: Head, text: str) -> bool:
    """ "The ad claims I'm a winner". What a doctor says of the speaker is taken as said by them."""
    report = words("reported").search(text, head.end - len(head.verb))
    if report is None:
        return False
    own = head.who == "speaker" and head.subject != "my" and report.start() == head.end
    return not own and not words("authority").search(text[: report.start()])


def _cites(clause: Clause, pause: str, following: str) -> bool:
    """Whether the clause gives what follows as someone else's words: "a guest posted on our page I hate it here"."""
    if following.startswith(("and ", "but ", "so ", "because ")):
        return False
    text = clause.normalised[-_LONGEST_READ:]
    saying = clause.who != "speaker" and words("saying").search(text)
    if not pause.strip() and clause.head.who == "person" and clause.head.verb not in ("am ", "have ", "my "):
        # Whatever the verb, a clause that follows it at once is its object.
        saying = saying or words("verb_alone").match(text, clause.head.end)
    if not saying or words("authority").search(text) or words("idiom").match(text):
        return False
    return saying.end() == len(text) if pause.strip() else clause.head.who != "assistant"


def _is_question(head: Head, text: str) -> bool:
    if head.who == "unsaid" and words("inversion").match(text, 0):
        return True
    return bool((head.who == "unsaid" and words("asking").match(text, head.end)) or words("asks").search(text))


def _continues(previous: Clause | None, mood: Mood, head: Head, text: str) -> bool:
    """Whether the mood of the clause before, in the same sentence, holds for this one too."""
    if previous is None or previous.mood != mood or words("turns_to_now").search(text[: head.end + 12]):
        return False
    if mood in ("hypothetical", "hearsay"):
        return not words("aside").search(previous.normalised[:_LONGEST_READ])
    if previous.head.end >= len(previous.normalised) or words("sets_time").match(previous.normalised):
        return True
    earlier = previous.normalised[:_LONGEST_READ]
    marked = not previous.head.marks.isdisjoint(("past", "future", "today")) or words("travelling").search(earlier)
    return head.who == "unsaid" and not head.verb and bool(marked)
