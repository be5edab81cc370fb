"""Removing a user from every store, now."""

from collections import Counter
from datetime import datetime

from sqlalchemy import Connection, delete, exists, func, select, text

from memory_workers.backend import Backend
from memory_workers.common.owners import find_accounts, find_owner, guests_of, lay_tombstone, lock_owners
from memory_workers.common.users import User
from memory_workers.connections.postgres import without_time_limit
from memory_workers.errors import NotFound
from memory_workers.forgetting.backlog import events_in
from memory_workers.forgetting.snapshots import FINGERPRINT
from memory_workers.forgetting.windows import erase_sessions
from memory_workers.inbox.dead_letters import letters_of
from memory_workers.inbox.streams import entries_of, remove
from memory_workers.models import complete_metadata
from memory_workers.models.bulk import as_json
from memory_workers.models.inbox import DeadLetterRow
from memory_workers.models.owners import OwnerRow
from memory_workers.results import Receipt
from memory_workers.sessions.bars import bar
from memory_workers.sessions.keys import sessions_key

_MARK = "left(md5(:digest || event_id || words), 10)"
# A turn that has lost words was sent with those of its fingerprint.
_NOTE_LAST_EVENTS = text(f"""
    WITH last AS (SELECT id, event_id, content FROM turns WHERE owner_id = :owner_id ORDER BY id DESC LIMIT 1000),
    sent (event_id, words) AS (
        SELECT event_id, {FINGERPRINT.format("content")}
        FROM json_to_recordset(CAST(:waiting AS json)) AS waiting (event_id text, content text)
        UNION SELECT event_id, {FINGERPRINT.format("coalesce(w.content, last.content)")}
        FROM last LEFT JOIN withheld w ON w.turn_id = last.id
        UNION SELECT event_id, digest FROM last JOIN fingerprints f ON f.turn_id = last.id
    )
    UPDATE tombstones SET last_events = (ARRAY(SELECT {_MARK} FROM sent) || last_events)[1 : 5000]
    WHERE digest = :digest RETURNING ARRAY(SELECT DISTINCT event_id FROM sent)
""")
_WAS_ERASED = text(f"""
    SELECT {_MARK} = ANY(last_events)
    FROM tombstones, (SELECT CAST(:event_id AS text), {FINGERPRINT.format(":content")}) AS sent (event_id, words)
    WHERE digest = :digest
""")
# A pause that still holds stays, or erasing would undo an opt-out.
_DROP_PAST_PAUSES = text("""
    DELETE FROM switches past WHERE user_digest = :digest AND EXISTS (
        SELECT FROM switches WHERE user_digest = :digest AND chat = past.chat AND speaker IN ('', past.speaker)
        AND NOT pauses AND (at, id) >= (past.at, past.id)
    )
""")
_MOST_WAITING = 1000


def erase(backend: Backend, user: User, *, missing_ok: bool = False) -> Receipt:
    """The tombstone comes first: after it, nothing said earlier can be stored. If this fails midway, call it again."""
    if not (missing_ok or is_known(backend, user)):
        raise NotFound("There is no such user, so nothing was erased.")
    erased_at = backend.redis.now()
    with backend.connect() as connection:
        is_merged, guests = bool(find_accounts(connection, [user])), guests_of(connection, user)
    if is_merged and not missing_ok:
        raise NotFound("This user was merged into an account, so nothing was erased. Erase the account.")
    removed: Counter[str] = Counter()
    for each in [] if is_merged else [*guests, user]:
        removed.update(_erase(backend, each, user, erased_at))
    return Receipt(erased_at=erased_at, removed=dict(+removed))


def is_known(backend: Backend, user: User) -> bool:
    """Postgres is asked twice, since intake may move the user's only event there from the stream meanwhile."""
    return _has_rows(backend, user) or _is_in_redis(backend, user) or _has_rows(backend, user)


def _erase(backend: Backend, user: User, account: User, erased_at: datetime) -> dict[str, int]:
    """`account` has the user's turns: it is the user, or the one that they were merged into."""
    on_the_way = events_in([entry for batch in entries_of(backend.redis, user) for entry in batch][-_MOST_WAITING:])
    events = (event for _, event in on_the_way if event.event_id)
    waiting = [{"event_id": event.event_id, "content": backend.masker.mask(event.content)} for event in events]
    with backend.transaction() as connection:
        lay_tombstone(connection, user, erased_at)
        given = {"digest": user.digest, "owner_id": find_owner(connection, account) or 0, "waiting": as_json(waiting)}
        bar(backend.redis, user, connection.execute(_NOTE_LAST_EVENTS, given).scalar_one(), erased_at)
    entries = 0
    for batch in entries_of(backend.redis, user):
        remove(backend.redis, batch)
        entries += len(batch)
    with backend.transaction() as connection, without_time_limit(connection):
        removed = _delete_rows(connection, user)
    return removed | {"stream_entries": entries, "redis_keys": erase_sessions(backend.redis, user)}


def was_erased(connection: Connection, user: User, event_id: str, masked: str) -> bool:
    """Whether this very event was among the last of an erased user."""
    return bool(connection.scalar(_WAS_ERASED, {"digest": user.digest, "event_id": event_id, "content": masked}))


def _has_rows(backend: Backend, user: User) -> bool:
    with backend.connect() as connection:
        is_stored = find_owner(connection, user) or find_accounts(connection, [user])
        return bool(is_stored or connection.scalar(select(exists().where(letters_of(user)))))


def _is_in_redis(backend: Backend, user: User) -> bool:
    return bool(backend.redis.exists(sessions_key(user))) or any(entries_of(backend.redis, user))


def _delete_rows(connection: Connection, user: User) -> dict[str, int]:
    owner_id = find_owner(connection, user) or 0
    lock_owners(connection, [owner_id])
    removed = {
        table.name: connection.execute(select(func.count()).where(key.parent == owner_id)).scalar_one()
        for table in complete_metadata().tables.values()
        for key in table.foreign_keys
        if key.target_fullname == "owners.id" and key.ondelete == "CASCADE"
    }
    removed["dead_letters"] = connection.execute(delete(DeadLetterRow).where(letters_of(user))).rowcount
    connection.execute(_DROP_PAST_PAUSES, {"digest": user.digest})
    connection.execute(delete(OwnerRow).where(OwnerRow.id == owner_id))
    return removed
