"""What a forgetting covers, as it is stored until the purge. Pure."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Literal, NamedTuple

import msgspec
from msgspec.structs import replace

from memory_workers.common.turns import STATEMENT, Turn
from memory_workers.forgetting.topics import Topic
from memory_workers.forgetting.values import ForgottenValue
from memory_workers.forgetting.vocabulary import content_words

# "Done, I have forgotten that you live in Leeds" comes just after the request.
REPLY_DELAY = timedelta(minutes=10)


class Moment(NamedTuple):
    """A point in the order said."""

    at: datetime
    turn_id: int
    position: int


class Target(msgspec.Struct, frozen=True):
    """The claims of a subject on these slots up to a moment: on one value, or with no key on all."""

    subject: str
    slots: tuple[str, ...]
    key: str
    until: Moment


class Gist(msgspec.Struct, frozen=True, omit_defaults=True):
    """A statement goes if its sentence holds all of these words."""

    words: tuple[str, ...]
    own: bool = False
    """It is said of the speaker, so the same said of someone else stays."""
    mine: bool = False
    """Only after "my" or "your"."""
    personal: bool = False
    """It was asked for as the user's own, so the word stays where it means another's, or another kind."""


class Excerpt(msgspec.Struct, frozen=True):
    turn_id: int
    text: str
    """Normalised."""


class Awaited(msgspec.Struct, frozen=True):
    """The user's turns in one chat that were still on a stream at the request."""

    session_id: str
    since: datetime
    stream: str
    last_entry: str


class Named(msgspec.Struct, frozen=True):
    """What a request means beyond its words, by the embedder's or the chat model's account."""

    meant: bool = True
    phrases: Sequence[str] = ()
    """The topics for which something was found."""
    fact_ids: Sequence[str] = ()
    excerpts: Sequence[Excerpt] = ()


class Scope(msgspec.Struct, kw_only=True, omit_defaults=True):
    """A request fills the first part. The resolver adds what it finds, so that late arrivals meet the same end."""

    asked: Moment
    speaker: str | None = None
    everything: bool = False
    session_id: str | None = None
    event_ids: set[str] = set()
    fact_ids: set[str] = set()
    topics: list[Topic] = []
    """Those that nothing has matched yet."""
    labels: list[str] = []
    labelled_in: set[int] = set()
    """If the value behind the label was given: the only turns that had it."""
    excerpts: set[Excerpt] = set()
    awaited: list[Awaited] = []

    targets: set[Target] = set()
    gists: set[Gist] = set()
    values: set[ForgottenValue] = set()
    sources: set[int] = set()
    """The turns that stated it."""
    giveaways: set[str] = set()
    """Words by which the replies to those turns would give it away."""
    matters: set[int] = set()
    """The sources whose replies are about what goes, and do not merely repeat a value."""
    leads: set[int] = set()
    """The turns whose replies have a word of a topic."""
    matched: bool = False
    """Some of the user's own words or facts went."""
    echoed: bool = False
    """Some of the assistant's words went."""

    wording: list[str] = []
    """What a request in the chat gave away itself."""
    rest: int = 0
    """How many characters follow that request in its turn. What they state is new."""

    incomplete: bool = False
    """The turn held more requests than are carried out."""

    run_ids: set[str] = set()
    """The task runs that were working with it."""
    second_look: "SecondLook | None" = None

    # Release 0.1.0 stored these two.
    turn_ids: set[int] = set()
    words: set[str] = set()

    def precedes(self, turn: Turn) -> bool:
        return (turn.at, turn.id) < self.asked[:2] or (turn.id == self.asked.turn_id and self.asked.position >= 0)

    def is_request(self, turn: Turn) -> bool:
        return turn.id == self.asked.turn_id and self.asked.position < 0

    def reaches(self, turn: Turn) -> bool:
        """What the user says after asking is new, even if it is the same."""
        if turn.role in ("user", STATEMENT):
            return self.precedes(turn) or self.is_request(turn)
        return turn.at <= self.asked.at + REPLY_DELAY

    def point_at(self, excerpt: Excerpt) -> None:
        """At words of the user's, which the reply to them may repeat."""
        self.excerpts.add(excerpt)
        self.sources.add(excerpt.turn_id)
        self.matters.add(excerpt.turn_id)
        self.giveaways.update(word for word in content_words(excerpt.text[:1000]) if len(word) > 1)

    def include(self, named: Named) -> None:
        self.topics = [replace(topic, found=True) if topic.phrase in named.phrases else topic for topic in self.topics]
        self.fact_ids.update(named.fact_ids)
        for excerpt in named.excerpts:
            self.point_at(excerpt)

    @property
    def size(self) -> int:
        """Grows whenever more is covered."""
        return sum(
            len(found) for found in (self.targets, self.gists, self.values, self.excerpts, self.sources, self.giveaways)
        )


class SecondLook(msgspec.Struct, kw_only=True, omit_defaults=True):
    """A request that a stage is still to look at, by meaning or with the chat model."""

    stage: Literal["embed", "model"]
    request: str = ""
    """As it was said."""
    unmatched: list[str] = []
    """Its topics that no word has matched."""
    matched: list[str] = []
    """Those that may also have been said in the other language."""
    broad: list[str] = []
    """Those that a word has matched, and that may have been put in other words too."""
    session_id: str = ""
    if_meant: Scope | None = None
    """Of a request that may only wave a topic aside, and so has removed nothing yet."""

    @property
    def phrases(self) -> list[str]:
        return [*self.unmatched, *self.broad, *self.matched]


def load_scope(stored: object) -> Scope:
    scope = msgspec.convert(stored, Scope)
    scope.values |= {ForgottenValue(word.lower()) for word in scope.words}
    return scope
