"""`search()`, `context()` and `profile()`."""

import threading
import uuid
from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime
from itertools import islice, zip_longest

from memory_workers.backend import Backend
from memory_workers.common.metadata import Where
from memory_workers.common.text import Language, language_of
from memory_workers.common.users import User, check_id
from memory_workers.errors import InvalidInput
from memory_workers.extraction.slots import load_slots
from memory_workers.providers.tokens import count_tokens
from memory_workers.recall.budget import pack
from memory_workers.recall.cache import Memories, View
from memory_workers.recall.composing import knowledge_items, pause_items
from memory_workers.recall.explaining import account_for_the_rest
from memory_workers.recall.filters import Filters
from memory_workers.recall.gathering import Gathered, Gatherer
from memory_workers.recall.index import FactList, UserIndex
from memory_workers.recall.items import Item
from memory_workers.recall.offers import fitted_profile, make_offer
from memory_workers.recall.profile import Portrait
from memory_workers.recall.queries import bounded
from memory_workers.recall.ranking import Part, Ranking
from memory_workers.recall.rendering import Renderer
from memory_workers.recall.routing import Route, route
from memory_workers.recall.store import Owner
from memory_workers.recall.traces import Tracer
from memory_workers.recall.turn_log import TurnLog
from memory_workers.results import Context, Hit

MOST_HITS = 1000
LARGEST_BUDGET = 1_000_000

_MOST_IN_PROMPT = 1_000_000
_SPARE_ROWS = 25
"""Rows weighed beyond those wanted, since some drop out and the rest change places."""


class Recaller:
    """Safe to share between threads."""

    def __init__(self, backend: Backend) -> None:
        self._settings = backend.settings
        self._slots = load_slots(backend.settings.slots_file)
        self._backend = backend
        self._nobody = Memories(Owner(0, 0, 0, 0, {}, None), UserIndex(TurnLog(), FactList([])), self._slots)
        self._single = frozenset(name for name, slot in self._slots.items() if slot.single)
        self._gatherer = Gatherer(backend, self._slots)
        self._tracer = Tracer(backend)
        self._warming, self._warm = threading.Lock(), False

    def search(
        self,
        user: User,
        query: str,
        *,
        limit: int = 10,
        kind: str | None = None,
        slot: str | None = None,
        since: datetime | None = None,
        until: datetime | None = None,
        session_id: str | None = None,
        where: Where | None = None,
    ) -> list[Hit]:
        _check_arguments(session_id, "limit", limit, MOST_HITS)
        narrowed = (kind, slot, since, until, session_id) != (None,) * 5
        filters = Filters(kind=kind, slot=slot, since=since, until=until, session_id=session_id) if narrowed else None
        gathered = self._gatherer.gather(View(user, where), bounded(query), None, for_search=True)
        if gathered.small_talk:
            return []
        ranked = self._ranking(gathered, session_id, filters).run(2 * limit + _SPARE_ROWS)
        return list(islice((item.hit for item in ranked if isinstance(item, Item)), limit))

    def context(
        self,
        user: User,
        query: str,
        *,
        session_id: str | None = None,
        budget: int | None = None,
        knowledge: Sequence[str] = (),
        where: Where | None = None,
        in_prompt: int = 0,
        explain: bool = False,
        debug: bool = False,
    ) -> Context:
        budget = self._settings.context_budget if budget is None else budget
        _check_arguments(session_id, "budget", budget, LARGEST_BUDGET)
        _check_arguments(None, "in_prompt", in_prompt, _MOST_IN_PROMPT)
        passages = knowledge_items(knowledge, budget)
        self.warm_up()
        gathered = self._gatherer.gather(
            View(user, where), bounded(query), session_id, for_search=False, prepare=self._draw
        )
        ranking = self._ranking(gathered, session_id)
        portrait = (gathered.memories or self._nobody).portrait(ranking.now.astimezone(ranking.index.zone).date())
        renderer = Renderer(_language(gathered, portrait), debug, portrait.sketches.line_tokens)
        offer, omitted = make_offer(gathered, ranking, portrait, renderer, budget, in_prompt)
        first = pause_items(gathered.discretion.note(renderer.language)) + offer.tasks
        packed = pack(replace(offer, knowledge=passages, tasks=first), budget, renderer, self._settings)
        shown = {item.key for item in packed.items}
        omitted = (
            [each for each in omitted + packed.omitted if (each.hit.kind, each.hit.id) not in shown] if explain else []
        )
        if explain and "postgres" not in gathered.degraded:
            omitted += account_for_the_rest(self._backend, where, gathered.memories, ranking, packed.items, omitted)
        context = Context(
            id=str(uuid.uuid4()),
            text=packed.text,
            tokens=packed.tokens,
            items=[item.hit for item in packed.items],
            degraded=sorted(gathered.degraded),
            omitted=sorted(omitted, key=lambda omission: -omission.hit.score),
        )
        # An explanation is for a person, and reaches no prompt.
        if gathered.memories and not (explain or gathered.discretion.hides_query):
            relevant = (item.hit for item in packed.items if item.relevance >= self._settings.relevance_floor)
            used = [hit.id for hit in relevant if hit.kind == "fact"]
            self._tracer.record(gathered.memories.owner, gathered.query.text, context, used)
        return context

    def profile(self, user: User, budget: int | None = None, where: Where | None = None) -> Context:
        """With no query, nothing is searched."""
        return self.context(user, "", budget=budget, where=where)

    def warm_up(self) -> None:
        """Before any deadline starts: loading the tokenizer holds up every thread, and others would miss theirs."""
        with self._warming:
            if self._warm:
                return
            self._gatherer.warm_up()
            for words in ("hello", "你好"):  # each script has patterns of its own
                self._slots.named_by(words)
                route(words, today=datetime.now(UTC).date())
                count_tokens(words)
            self._warm = True

    def close(self) -> None:
        """Writes the traces that are still waiting."""
        self._tracer.flush()

    def _draw(self, memories: Memories) -> None:
        portrait = memories.portrait(datetime.now(memories.index.zone).date())
        if portrait.language:
            renderer = Renderer(portrait.language, counts=portrait.sketches.line_tokens)
            fitted_profile(portrait, renderer, self._settings.profile_tokens)

    def _ranking(self, gathered: Gathered, session_id: str | None, filters: Filters | None = None) -> Ranking:
        memories, now = gathered.memories or self._nobody, datetime.now(UTC)
        routes = [self._route(part, gathered, memories.index, now) for part in gathered.query.parts]
        if named := frozenset().union(*(each.speakers for each in routes)):
            routes = [replace(each, speakers=each.speakers or named) for each in routes]
        return Ranking(
            index=memories.index,
            staleness=memories.staleness,
            parts=[Part(*pair) for pair in zip_longest(routes, gathered.compared.similarities)],
            salience=gathered.compared.salience,
            settings=self._settings,
            now=now,
            single=self._single,
            session_id=session_id,
            filters=filters,
        )

    def _route(self, part: str, gathered: Gathered, index: UserIndex, now: datetime) -> Route:
        asked = route(
            "" if gathered.small_talk else part,
            today=now.astimezone(index.zone).date(),
            borrowed=gathered.query.borrowed,
            speakers=index.log.speakers,
            slots=self._slots.named_by(part) if index.facts else (),
        )
        return replace(asked, terms={}) if "keywords" in gathered.degraded else asked


def _language(gathered: Gathered, portrait: Portrait) -> Language:
    """The user's usual one, not the query's, so that the block's opening stays the same."""
    return portrait.language or language_of(
        " ".join([gathered.query.text, *(t.content[:200] for t in gathered.session.turns)])
    )


def _check_arguments(session_id: str | None, name: str, amount: object, most: int) -> None:
    if session_id is not None:
        check_id("session_id", session_id)
    if not isinstance(amount, int) or isinstance(amount, bool) or not 0 <= amount <= most:
        raise InvalidInput(f"`{name}` must be a whole number from 0 to {most:,}.")
