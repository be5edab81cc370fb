"""The replies to a message that was edited or deleted lose what they repeat of it, or other chats would recall that.

The caller holds the owner's lock, and afterwards has `hold_replies` hide again those that must go on waiting.
"""

from collections.abc import Sequence
from datetime import datetime
from itertools import dropwhile, takewhile

from sqlalchemy import Connection, text

from memory_workers.backend import Backend
from memory_workers.common.owners import touch_owners
from memory_workers.common.text import normalise
from memory_workers.common.turns import TURN_COLUMNS, Turn
from memory_workers.common.users import User
from memory_workers.facts.reading import load_turns
from memory_workers.forgetting import snapshots
from memory_workers.forgetting.latecomers import release
from memory_workers.forgetting.removal import rewrite_turns
from memory_workers.forgetting.replies import Lost, lost_between, without_echoes
from memory_workers.forgetting.statements import GAP
from memory_workers.forgetting.unsaid import Place, Unsaid, keep_unsaid
from memory_workers.forgetting.windows import summarise_again
from memory_workers.inbox.jobs import NewJob
from memory_workers.models.bulk import any_of
from memory_workers.models.turns import TurnRow
from memory_workers.sessions.removal import rewrite_anywhere

_REACH = 12
"""Tool calls and more of the user's messages may stand between a message and its reply."""
_FROM_THERE = text(f"""
    SELECT {TURN_COLUMNS} FROM turns t
    WHERE owner_id = :owner_id AND session_id = :session_id AND kind IN ('turn', 'forgotten')
    AND (at, id) >= (:at, :turn_id) ORDER BY at, id LIMIT {_REACH + 1}
""")


class Replies:
    """Of one user. Each method returns the work that follows."""

    def __init__(self, connection: Connection, backend: Backend, user: User, owner_id: int) -> None:
        self._connection, self._backend, self._user, self._owner_id = connection, backend, user, owner_id

    def cut_stored(self, place: Place, old: str, changed_at: datetime, still_true: Sequence[str] = ()) -> list[NewJob]:
        """The message has its new words already. `still_true`: the values of its facts that were said elsewhere too."""
        prompts, ids = self._exchange(place)
        left = _left_of(prompts, still_true)
        lost = lost_between(old, left, deleted=_is_deleted(place, prompts))
        if lost.giveaways or lost.whole:
            keep_unsaid(self._backend.redis, self._user, Unsaid.of(place, changed_at, lost))
        replies, work = self._load(ids)
        for reply in replies:
            snapshots.discard(self._connection, self._owner_id, reply.id)
            work += self._cut(reply, without_echoes(reply.content, lost, left), _is_deleted(place, prompts))
        return work

    def cut_late(self, unsaid: Unsaid, turn_id: int) -> list[NewJob]:
        """Cuts a turn that has just arrived, if it is a reply to that message."""
        prompts, ids = self._exchange(unsaid.place)
        replies, work = self._load([turn_id] if turn_id in ids else [])
        left = _left_of(prompts)
        for reply in replies:
            # One that was written since may well react to the words that are there now.
            reacts = unsaid.whole and (reply.at <= unsaid.changed_at or not left.strip())
            rest = without_echoes(reply.content, Lost(unsaid.found_in(reply.content), reacts), left)
            if rest != reply.content:
                snapshots.discard(self._connection, self._owner_id, reply.id)
                work += self._cut(reply, rest, _is_deleted(unsaid.place, prompts))
        return work

    def _exchange(self, place: Place) -> tuple[list[Turn], list[int]]:
        """The user's messages from that place on, and the ids of the replies to them."""
        given = {"owner_id": self._owner_id, "session_id": place.session_id, "at": place.at, "turn_id": place.turn_id}
        chat = [Turn.from_row(row) for row in self._connection.execute(_FROM_THERE, given)]
        answers = takewhile(lambda each: not _is_users(each), dropwhile(_is_users, chat))
        return list(takewhile(_is_users, chat)), [each.id for each in answers if each.role == "assistant"]

    def _load(self, ids: Sequence[int]) -> tuple[list[Turn], list[NewJob]]:
        work = release(self._connection, self._backend, ids, at_once=True)
        return load_turns(self._connection, any_of(TurnRow.id, ids)) if ids else [], work

    def _cut(self, reply: Turn, rest: str, deleted: bool) -> list[NewJob]:
        if rest == reply.content:
            return []
        rest = rest or ("" if deleted else GAP)  # an edit of the reply may follow, and a blank turn takes none
        work = rewrite_turns(self._connection, self._owner_id, {reply.id: rest}, {"cut": True})
        touch_owners(self._connection, [self._owner_id], "rewrite")
        rewrite_anywhere(self._backend.redis, self._user, reply.event_id, rest)
        return work + summarise_again(self._backend.redis, self._user, self._owner_id, reply.session_id)


def _is_users(turn: Turn) -> bool:
    return turn.role == "user"


def _is_deleted(place: Place, prompts: Sequence[Turn]) -> bool:
    return not any(turn.id == place.turn_id and turn.content for turn in prompts)


def _left_of(prompts: Sequence[Turn], still_true: Sequence[str] = ()) -> str:
    return normalise("\n".join([*(turn.content for turn in prompts), *still_true]))
