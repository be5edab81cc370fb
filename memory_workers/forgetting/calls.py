"""Forgetting and restoring on an application's or an operator's word."""

from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy import ColumnElement, Connection, exists, func, select, text

from memory_workers.backend import Backend
from memory_workers.common.owners import ensure_owners, find_owner, lock_owners
from memory_workers.common.text import checked_text
from memory_workers.common.users import User, check_id
from memory_workers.errors import InvalidInput, NotFound
from memory_workers.extraction.slots import load_slots
from memory_workers.facts.queries import get_fact, has_id, list_facts, owner_of
from memory_workers.forgetting.backlog import Waiting, await_pool, is_behind, withhold
from memory_workers.forgetting.literals import clear_literal, scope_of_literal
from memory_workers.forgetting.meaning import named_by_meaning, note_open_phrases
from memory_workers.forgetting.pointing import scope_about
from memory_workers.forgetting.removal import Removal, carry_out, load_transcript
from memory_workers.forgetting.resolver import resolve
from memory_workers.forgetting.scopes import Moment, Scope, SecondLook, load_scope
from memory_workers.forgetting.standing import open_forgetting, undo
from memory_workers.forgetting.withholding import hold_replies
from memory_workers.inbox.jobs import announce, owe
from memory_workers.models.forgettings import ForgettingRow
from memory_workers.models.turns import TurnRow
from memory_workers.results import Fact, Forgotten, Restorable

MAX_TOPIC_CHARACTERS = 500

_LAST = 2**63 - 1
_GONE_WHOLE = text("""
    SELECT DISTINCT t.id, t.event_id FROM snapshots s JOIN turns t ON t.id = (s.row ->> 'id')::bigint
    WHERE s.forgetting_id = :id AND s.table_name = 'turns' AND t.kind = 'forgotten' ORDER BY t.id
""")


@dataclass(frozen=True, slots=True, kw_only=True)
class Naming:
    """Exactly one of these says what to forget."""

    fact_id: str | None = None
    event_id: str | None = None
    session_id: str | None = None
    about: str | None = None

    def __post_init__(self) -> None:
        if sum(given is not None for given in (self.fact_id, self.event_id, self.session_id, self.about)) != 1:
            raise InvalidInput(
                "Give exactly one of `fact_id`, `event_id`, `session_id` and `about`. To remove a user, use `erase`."
            )
        for name, given in (("event_id", self.event_id), ("session_id", self.session_id)):
            if given is not None:
                check_id(name, given)
        if self.about is not None:
            object.__setattr__(self, "about", checked_text("about", self.about, MAX_TOPIC_CHARACTERS))


def forget(backend: Backend, user: User, naming: Naming, preview: bool) -> Forgotten:
    waiting = await_pool(backend, user)
    unread = bool(waiting) or is_behind(backend, user)
    scope = _scope(backend, user, naming, waiting, unread)
    with backend.transaction() as connection:
        if not preview:  # the request must stand even if all that it covers is still to arrive
            ensure_owners(connection, [user])
        if (owner_id := find_owner(connection, user)) is None:
            return Forgotten(unread=unread)
        # Facts that a person edited are dated by another clock.
        latest = select(func.greatest(func.max(TurnRow.at), backend.redis.now())).where(TurnRow.owner_id == owner_id)
        scope.asked = Moment(connection.execute(latest).scalar_one(), _LAST, _LAST)
        before = list_facts(connection, user, history=True)
        if preview:
            said, forgetting_id = load_transcript(connection, backend.settings, owner_id), None
            removal = Removal.of(resolve(scope, said), said)
        else:
            scope.awaited = withhold(connection, backend, user, owner_id, waiting)
            if naming.about and (scope.labelled_in or backend.masker.mask(naming.about) != naming.about):
                clear_literal(connection, backend, user, owner_id, naming.about, scope)
            forgetting = open_forgetting(connection, backend.settings, owner_id, scope, "person", naming.event_id)
            removal, forgetting_id = carry_out(connection, backend, forgetting), forgetting.id
            # Only now: a reply may show which of the stored turns the topic means.
            removal.work += hold_replies(connection, backend, owner_id)
            owe(connection, removal.work)
    announce(backend, removal.work)
    return Forgotten(
        id=forgetting_id,
        facts=[fact for fact in before if fact.id in removal.fact_ids],
        event_ids=removal.event_ids,
        echoes=len(removal.echo_ids),
        echo_ids=removal.echo_ids,
        unread=unread,
    )


def list_restorable(backend: Backend, user: User) -> list[Restorable]:
    row = ForgettingRow
    query = select(row.id, row.actor, row.scope, row.created_at, row.purge_at).order_by(row.created_at)
    with backend.connect() as connection:
        found = connection.execute(query.where(row.owner_id == owner_of(user), _in_grace())).all()
        return [
            Restorable(
                id=id_,
                actor=actor,
                slots=sorted({target.slots[0] for target in scope.targets} | set(scope.labels)),
                event_ids=[turn.event_id for turn in connection.execute(_GONE_WHOLE, {"id": id_})],
                created_at=created_at,
                purge_at=purge_at,
            )
            for id_, actor, stored, created_at, purge_at in found
            if not (look := (scope := load_scope(stored)).second_look) or not look.if_meant
        ]


def restore(backend: Backend, user: User, forgetting_id: str) -> list[Fact]:
    with backend.transaction() as connection:
        owner_id = find_owner(connection, user) or 0
        lock_owners(connection, [owner_id])
        chosen = select(ForgettingRow.id).where(
            has_id(ForgettingRow.id, forgetting_id), ForgettingRow.owner_id == owner_id
        )
        if not (found := connection.scalar(chosen.where(_in_grace()).with_for_update())):
            raise NotFound("This user has no such forgetting, or its grace period is over.")
        before = {fact.id for fact in list_facts(connection, user, history=True)}
        owe(connection, work := undo(connection, backend, owner_id, found))
        owe(connection, looking := hold_replies(connection, backend, owner_id))
        restored = [fact for fact in list_facts(connection, user, history=True) if fact.id not in before]
    announce(backend, work + looking)
    return restored


def _scope(backend: Backend, user: User, naming: Naming, waiting: Sequence[Waiting], unread: bool) -> Scope:
    asked = Moment(backend.redis.now(), _LAST, _LAST)
    if naming.about is not None:
        return _scope_about(backend, user, naming.about, asked, unread)
    with backend.connect() as connection:
        if naming.fact_id is not None:
            return Scope(asked=asked, fact_ids={get_fact(connection, user, naming.fact_id).id})
        name = "event_id" if naming.event_id is not None else "session_id"
        if not _is_known(connection, user, name, getattr(naming, name), waiting):
            raise NotFound(
                "This user has no event with that id." if naming.event_id else "This user has no chat with that id."
            )
    return Scope(asked=asked, session_id=naming.session_id, event_ids=set(filter(None, [naming.event_id])))


def _is_known(connection: Connection, user: User, name: str, id_: str, waiting: Sequence[Waiting]) -> bool:
    stored = exists().where(TurnRow.owner_id == owner_of(user), getattr(TurnRow, name) == id_)
    return any(getattr(event, name) == id_ for _, event in waiting) or bool(connection.scalar(select(stored)))


def _scope_about(backend: Backend, user: User, about: str, asked: Moment, unread: bool) -> Scope:
    """Whatever is slow is done here, before the user is locked."""
    with backend.connect() as connection:  # which also brings the pool's slots and masking
        owner_id = find_owner(connection, user)
    masked, slots = backend.masker.mask(about), load_slots(backend.settings.slots_file)
    scope, trial = scope_about(masked, asked, slots), scope_about(masked, asked, slots)
    if owner_id is None or (masked == about and not any(topic.words for topic in scope.topics)):
        return scope
    with backend.connect() as connection:
        said = load_transcript(connection, backend.settings, owner_id)
    resolve(trial, said)
    may_be_a_value = not unread and (masked != about or not trial.matched)  # unread turns may hold it too
    if may_be_a_value and (exact := scope_of_literal(backend, user, about, said, asked)):
        return exact
    note_open_phrases(look := SecondLook(stage="embed"), scope.topics, trial, said)
    scope.include(named_by_meaning(backend, owner_id, trial, look))
    return scope


def _in_grace() -> ColumnElement[bool]:
    return ForgettingRow.purge_at > func.statement_timestamp()
