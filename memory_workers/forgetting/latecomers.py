"""Turns that were said before a forgetting and are read after it. The caller holds the owners' locks."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from sqlalchemy import Connection, text

from memory_workers.backend import Backend
from memory_workers.common.owners import find_owner, user_of
from memory_workers.common.turns import Turn
from memory_workers.common.users import User
from memory_workers.facts.reading import load_turns
from memory_workers.forgetting.readings import read_ahead
from memory_workers.forgetting.removal import redact_letters, rewrite_turns
from memory_workers.forgetting.snapshots import FINGERPRINT
from memory_workers.forgetting.standing import Arrived, enforce, reached, standing
from memory_workers.forgetting.statements import GAP
from memory_workers.forgetting.windows import show_turns
from memory_workers.forgetting.withholding import hide, jobs_for_withheld, put_back, waiting_replies, with_their_replies
from memory_workers.inbox.jobs import NewJob
from memory_workers.models.bulk import any_of
from memory_workers.models.inbox import DeadLetterRow
from memory_workers.models.turns import TurnRow
from memory_workers.sessions.removal import rewrite_anywhere

_SEEN_BEFORE = text(f"""
    SELECT DISTINCT ON (t.id) t.id, t.owner_id, t.event_id, o.tenant, o.user_id, coalesce(
        (SELECT content FROM withheld WHERE turn_id = f.turn_id), original.content, ''
    ) AS left
    FROM turns t JOIN fingerprints f
        ON f.owner_id = t.owner_id AND f.digest = {FINGERPRINT.format("t.content")} AND t.at <= f.until
    JOIN owners o ON o.id = t.owner_id LEFT JOIN turns original ON original.id = f.turn_id
    WHERE t.id = ANY(:ids) AND f.owner_id = ANY(:owner_ids)
""")
_WITHHOLDING = text("""
    SELECT DISTINCT owner_id FROM turns t
    WHERE id = ANY(:ids) AND EXISTS (SELECT FROM withheld WHERE owner_id = t.owner_id)
""")


class Screened(NamedTuple):
    work: list[NewJob]
    left: dict[int, str]
    """By turn id, what a window may show of those that have lost words."""


def screen(connection: Connection, backend: Backend, arrived: Sequence[Arrived]) -> Screened:
    """For turns that nobody has read yet. The late ones are read now, so that none is ever shown."""
    left = _cut_as_before(connection, backend, arrived)
    forgettings, late = reached(connection, arrived)
    if not late:
        return Screened([], left)
    work = _read_now(connection, backend, late)
    was = {turn.id: turn.content for turn in late}
    now = load_turns(connection, any_of(TurnRow.id, was))
    for owner_id, user in {forgetting.owner_id: forgetting.user for forgetting in forgettings}.items():
        theirs, held = [turn for turn in now if turn.owner_id == owner_id], set[str]()
        asked = max(each.scope.asked.at for each in forgettings if each.owner_id == owner_id)
        if any(turn.role != "user" and turn.at <= asked for turn in theirs):
            # Each has its job still to come.
            held = hide(connection, backend, owner_id, waiting_replies(connection, backend, owner_id))
        shown = {turn.event_id: GAP if turn.event_id in held else turn.content for turn in theirs}
        show_turns(backend.redis, user, shown)
        left |= {turn.id: shown[turn.event_id] for turn in theirs if shown[turn.event_id] != was[turn.id]}
    return Screened(work, left)


def release(
    connection: Connection, backend: Backend, turn_ids: Collection[int], *, at_once: bool = False
) -> list[NewJob]:
    """Puts back those of these turns that `forget` withheld, less what it covers.

    A reply goes on waiting for an unread turn before it, unless `at_once`: the caller then holds it again.
    """
    work: list[NewJob] = []
    for owner_id in connection.scalars(_WITHHOLDING, {"ids": list(turn_ids)}).all() if turn_ids else ():
        waiting = waiting_replies(connection, backend, owner_id, being_read=turn_ids)
        turns = put_back(connection, owner_id, set(turn_ids) - (set() if at_once else waiting))
        work += jobs_for_withheld(connection, owner_id, waiting)
        if not turns:
            continue
        _cut_as_before(connection, backend, turns)
        work += _read_now(connection, backend, reached(connection, turns)[1])
        left = load_turns(connection, any_of(TurnRow.id, [turn.id for turn in turns if turn.id not in waiting]))
        show_turns(backend.redis, user_of(connection, owner_id), {turn.event_id: turn.content for turn in left})
        # Their summaries were made again without them.
        chats = {turn.session_id: turn.id for turn in turns if turn.session_id}
        work += [NewJob(owner_id=owner_id, stage="summary", turn_id=id_) for id_ in chats.values()]
    return work


def screen_letters(connection: Connection, users: Collection[User], entries: Collection[str]) -> None:
    """The dead letters of these stream entries may hold what their users have had forgotten."""
    owner_ids = [id_ for user in users if (id_ := find_owner(connection, user))]
    for forgetting in standing(connection, dict.fromkeys(owner_ids)):
        if not forgetting.scope.everything:
            redact_letters(connection, forgetting, any_of(DeadLetterRow.entry, entries))


def _read_now(connection: Connection, backend: Backend, late: Sequence[Turn]) -> list[NewJob]:
    if not late:
        return []
    work = read_ahead(connection, backend.settings, late)
    with with_their_replies(connection, late) as replies:
        return work + enforce(connection, backend, [*late, *replies])


def _cut_as_before(connection: Connection, backend: Backend, arrived: Sequence[Arrived]) -> dict[int, str]:
    """The same words may be imported again under another id, even after the purge."""
    given = {"ids": [turn.id for turn in arrived], "owner_ids": list({turn.owner_id for turn in arrived})}
    for turn in (seen := connection.execute(_SEEN_BEFORE, given).all()):
        rewrite_turns(connection, turn.owner_id, {turn.id: turn.left}, {"cut": True})
        rewrite_anywhere(backend.redis, User(turn.tenant, turn.user_id), turn.event_id, turn.left)
    return {turn.id: turn.left for turn in seen}
