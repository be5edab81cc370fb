"""Chooses the items that fit a token budget."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from memory_workers.providers.tokens import count_tokens, truncate_tokens
from memory_workers.recall.items import Item, Section
from memory_workers.recall.rendering import Renderer
from memory_workers.results import Omission
from memory_workers.settings.recall import RecallSettings

_NO_ROOM = "no room in the budget"
_WEIGHTS = {"knowledge": 0.5, "memory": 0.3, "intent": 0.2}
_WEIGHTS_FOR_OWN_PAST = {"knowledge": 0.3, "memory": 0.5, "intent": 0.2}
_RISE_FOR_OWN_PAST = 0.5
"""A question about the user's own past has its answer in memory, however weakly it matches."""
_SHORTEST_CUT = 12


@dataclass(frozen=True, slots=True, kw_only=True)
class Offer:
    """What could go into a context. Each list has its best or most urgent item first."""

    tasks: list[Item] = field(default_factory=list)
    recalled: list[Item] = field(default_factory=list)
    knowledge: list[Item] = field(default_factory=list)
    summary: list[Item] = field(default_factory=list)
    session: list[Item] = field(default_factory=list)
    own_past: bool = False
    """The question is about the user's own past."""


@dataclass(frozen=True, slots=True)
class Packed:
    text: str
    tokens: int
    items: list[Item]
    omitted: list[Omission]


def pack(offer: Offer, budget: int, renderer: Renderer, settings: RecallSettings) -> Packed:
    """Tasks and standing facts go first, then each section up to its share, then the best of the rest."""
    page = _Page(renderer, budget)
    recalled, omitted = _worth_their_tokens(offer, page, settings)
    for item in offer.tasks + [item for item in recalled if item.always]:
        page.add(item)
    ranked = _merged([item for item in recalled if not item.always], offer)
    for shares in (_shares(page.room, offer, settings), {}):
        _add_live(page, offer, shares.get("session"))
        for item in ranked:
            page.add(item, shares.get(item.section))
    while True:
        # Tokens can merge across lines, so only the count of the whole is certain.
        items = page.chosen([*offer.tasks, *(item for item in recalled if item.always), *ranked, *offer.summary])
        items += page.chosen(reversed(offer.session))
        text = renderer.block(items)
        if (tokens := count_tokens(text)) <= budget:
            break
        page.items.popitem()
    offered = [*offer.tasks, *recalled, *offer.knowledge, *offer.summary, *offer.session]
    omitted += [Omission(hit=item.hit, reason=_NO_ROOM) for item in offered if _key(item) not in page.items]
    return Packed(text, tokens, items, omitted)


class _Page:
    def __init__(self, renderer: Renderer, budget: int) -> None:
        self.items: dict[tuple[str, str], Item] = {}
        self.room = budget - count_tokens(renderer.frame())
        self._renderer = renderer
        self._spent: Counter[str] = Counter()
        self._headings: set[str] = set()
        self._counts: dict[str, int] = {}

    def add(self, item: Item, share: int | None = None, cut: bool = False) -> bool:
        """Whether the item is on the page now. With `cut`, its start will do."""
        if _key(item) in self.items:
            return True
        account = "session" if item.section == "summary" else item.section
        room = self.room if share is None else min(self.room, share - self._spent[account])
        headings = [line for line in self._renderer.headings(item) if line not in self._headings]
        cost = sum(map(self._count, headings)) + self.cost(item)
        if cost > room:
            kept = count_tokens(item.hit.text) - (cost - room) - 2 if cut else 0
            return kept >= _SHORTEST_CUT and self.add(_cut(item, kept), share)
        self.items[_key(item)] = item
        self._headings.update(headings)
        self._spent[account] += cost
        self.room -= cost
        return True

    def cost(self, item: Item) -> int:
        return self._count(self._renderer.line(item))

    def chosen(self, offered: Iterable[Item]) -> list[Item]:
        placed = ((item, self.items.get(_key(item))) for item in offered)
        return [shown for item, shown in placed if shown and shown.section == item.section]

    def _count(self, line: str) -> int:
        if line not in self._counts:
            self._counts[line] = count_tokens(f"{line}\n")
        return self._counts[line]


def _key(item: Item) -> tuple[str, str]:
    return item.hit.kind, item.hit.id


def _cut(item: Item, tokens: int) -> Item:
    return replace(item, hit=replace(item.hit, text=f"{truncate_tokens(item.hit.text, tokens)}…"))


def _worth_their_tokens(offer: Offer, page: _Page, settings: RecallSettings) -> tuple[list[Item], list[Omission]]:
    """The floor rises with the tokens spent, so a request that memory knows little about brings little."""
    kept, omitted = [], []
    spent, counts = 0, Counter[Section]()
    rise = max(settings.strong_relevance - settings.relevance_floor, 0)
    rise *= _RISE_FOR_OWN_PAST if offer.own_past else 1
    for item in offer.recalled:
        floor = settings.relevance_floor + rise * min(spent / settings.weak_match_tokens, 1)
        if item.always:
            kept.append(item)
        elif item.relevance < floor:
            omitted.append(Omission(hit=item.hit, reason="too weak to follow the better matches"))
        elif item.section == "facts" and counts["facts"] >= settings.context_facts:
            omitted.append(Omission(hit=item.hit, reason="beyond the limit on facts"))
        else:
            kept.append(item)
            counts[item.section] += 1
            spent += page.cost(item) if spent < settings.weak_match_tokens else 0
    return kept, omitted


def _merged(recalled: list[Item], offer: Offer) -> list[Item]:
    """Scores of memories and of passages are on different scales, so each is taken relative to its best."""
    if not offer.knowledge:
        return recalled
    weights = _WEIGHTS_FOR_OWN_PAST if offer.own_past else _WEIGHTS
    best = max([item.hit.score for item in recalled] + [1e-9])
    weighted = [(weights["knowledge"] * item.hit.score, item) for item in offer.knowledge]
    weighted += [(weights["intent" if item.intent else "memory"] * item.hit.score / best, item) for item in recalled]
    return [item for _, item in sorted(weighted, key=lambda pair: -pair[0])]


def _shares(room: int, offer: Offer, settings: RecallSettings) -> dict[Section, int]:
    lowered = _WEIGHTS_FOR_OWN_PAST["knowledge"] / _WEIGHTS["knowledge"] if offer.own_past else 1
    knowledge = room * settings.knowledge_share * lowered if offer.knowledge else 0
    rest = room - knowledge
    return {
        "knowledge": int(knowledge),
        "session": int(rest * settings.session_share),
        "episodes": int(rest * settings.episodes_share),
        "facts": int(rest * settings.facts_share),
        "preferences": int(rest * settings.preferences_share),
    }


def _add_live(page: _Page, offer: Offer, share: int | None) -> None:
    """The latest turn, then what stands for the turns that are gone, then backwards from there with no gap."""
    for item in offer.session[:1]:
        page.add(item, share, cut=share is None)
    for item in offer.summary:
        page.add(item, share)
    for item in offer.session:
        if not page.add(item, share):
            break
