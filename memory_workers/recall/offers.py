"""Everything that could go into one context."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import date
from functools import partial

from memory_workers.recall.budget import Offer, fitting
from memory_workers.recall.composing import summary_items, task_items, window_item
from memory_workers.recall.gathering import Gathered
from memory_workers.recall.items import Item, Standing, fact_item
from memory_workers.recall.profile import Portrait
from memory_workers.recall.ranking import OUTDATED, Ranking
from memory_workers.recall.rendering import Renderer
from memory_workers.results import Fact, Omission

_MOST_ROWS, _SPARE_ROWS, _TOKENS_A_ROW = 1000, 25, 30
_ASKED_ABOUT = 0.3


def make_offer(
    gathered: Gathered, ranking: Ranking, portrait: Portrait, renderer: Renderer, budget: int, in_prompt: int
) -> tuple[Offer, list[Omission]]:
    """With what is ruled out before the budget has a say."""
    routes = [part.route for part in ranking.parts]
    asks_for_all = any(route.asks_for_all for route in routes)
    pointed = all(route.is_pointed for route in routes)
    live = frozenset(turn.event_id for turn in gathered.session.turns)
    admitted = partial(_is_admitted, ranking)
    # A turn of the live window is shown there, as typed.
    standing = [
        replace(item, changes=tuple(change for change in item.changes if change.hit.id not in live))
        for item in _standing(ranking, portrait, renderer, budget if asks_for_all else None)
        if item.hit.id not in live
    ]
    rows = {item.key: row for item in standing if (row := _row_of(item, ranking)) is not None}
    ranking.live, ranking.standing = live, set(rows.values())
    ranked = list(ranking.run(0 if gathered.small_talk else min(budget // _TOKENS_A_ROW, _MOST_ROWS) + _SPARE_ROWS))
    held = _in_the_prompt(gathered, ranking, in_prompt)
    ranked = [item for item in ranked if item.hit.kind != "turn" or item.hit.id not in held]
    window = list(_window(gathered, ranking))[in_prompt:]
    recalled = [portrait.with_changes(item, admitted, surely=pointed) for item in ranked if isinstance(item, Item)]
    in_the_profile = {each.key: each for item in standing for each in (item, *item.changes)}
    # A pointed question gets the whole of a turn that the profile only quotes from.
    whole = {item.key for item in recalled if pointed and item.hit.kind == "turn"}
    kept = rows.keys() - whole
    standing = [item.scored(ranking.candidates[rows[item.key]]) for item in standing if item.key in kept]
    offer = Offer(
        standing=standing,
        profile_tokens=sum(map(renderer.cost, in_the_profile.values())),
        tasks=task_items(gathered.memories.owner.open_runs) if gathered.memories else [],
        recalled=sorted([*recalled, *_solved_problems(ranking, portrait, standing)], key=lambda item: -item.hit.score),
        summary=summary_items(gathered.session, ranking.staleness.of_text),
        session=[item for item in window if isinstance(item, Item)],
        own_past=any(route.recollects for route in routes),
        pointed=pointed,
        asks_ahead=any(route.asks_ahead for route in routes),
        asks_for_all=asks_for_all,
        asks_for_a_list=any(route.asks_for_a_list for route in routes),
    )
    return offer, [omission for omission in ranked + window if isinstance(omission, Omission)]


def fitted_profile(portrait: Portrait, renderer: Renderer, tokens: int) -> list[Item]:
    if portrait.fitted is None:
        portrait.fitted = fitting(portrait.items(lambda _: True), renderer, tokens)
    return portrait.fitted


def _in_the_prompt(gathered: Gathered, ranking: Ranking, count: int) -> set[str]:
    """The event ids of the chat's last `count` turns."""
    live, log = gathered.session.turns, ranking.index.log
    ids = [turn.event_id for turn in live]
    if live and ranking.session_id and count > len(live):
        earlier = log.chat_before(ranking.session_id, live[0].at.timestamp())[-count:]
        ids = list(dict.fromkeys([*(log.turns[row].event_id for row in earlier), *ids]))
    return set(ids[::-1][:count])


def _standing(ranking: Ranking, portrait: Portrait, renderer: Renderer, all_within: int | None) -> list[Item]:
    """What holds in this chat only comes first, and what it sets aside is left out."""
    admitted = partial(_is_admitted, ranking)
    renderer, tokens = replace(renderer, debug=False), ranking.settings.profile_tokens
    if all_within is not None:
        items = fitting(portrait.items(admitted), renderer, all_within)
    else:
        items = list(filter(admitted, fitted_profile(portrait, renderer, tokens)))
    return [*_for_this_chat(ranking, portrait.today), *items]


def _for_this_chat(ranking: Ranking, today: date) -> Iterator[Item]:
    for fact in ranking.index.known.confined:
        if ranking.holds_here(fact):
            yield replace(fact_item(fact, today), section="profile", standing=Standing("profile", 1, leads=True))


def _solved_problems(ranking: Ranking, portrait: Portrait, standing: list[Item]) -> Iterator[Item]:
    """ "It is fixed now" says little without what was wrong, so that is shown too, marked and with its ending."""
    index, shown = ranking.index, {item.hit.id: item for item in standing}
    for row, candidate in ranking.candidates.items():
        old = index.entry(row)
        if isinstance(old, Fact) and portrait.was_open(old) and candidate.relevance >= _ASKED_ABOUT:
            heir = index.known.heir_of(old)
            if heir is not None and not candidate.matches.route.history:
                ending = shown.get(index.facts[heir].id) or fact_item(index.facts[heir], portrait.today)
                yield replace(fact_item(old, portrait.today, candidate), changes=(ending,))


def _is_admitted(ranking: Ranking, item: Item) -> bool:
    row = _row_of(item, ranking)
    return row is not None and ranking.admits(row)


def _row_of(item: Item, ranking: Ranking) -> int | None:
    index = ranking.index
    if item.hit.kind != "fact":
        return index.log.row_of(item.hit.id)
    return None if (number := index.known.number_of.get(item.hit.id)) is None else len(index.turns) + number


def _window(gathered: Gathered, ranking: Ranking) -> Iterator[Item | Omission]:
    """The live turns, latest first."""
    about_the_past = any(part.route.history for part in ranking.parts)
    turns, live_since = gathered.session.turns, gathered.session.live_since
    resumed = bool(turns) and (live_since is None or turns[0].at < live_since)
    for turn in reversed(turns):
        row = ranking.index.log.row_of(turn.event_id)
        old = None if row is None else ranking.staleness.of_row(row)
        item = window_item(turn, outdated=old is not None, resumed=resumed)
        if row is None or not (old and old.stated) or about_the_past:
            yield item
        elif rest := ranking.staleness.rest_of(row, turn.content):
            yield window_item(replace(turn, content=f"… {rest}"), outdated=False, resumed=resumed)
        else:
            yield Omission(hit=item.hit, reason=OUTDATED)
