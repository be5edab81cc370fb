"""The row that stands for a user in Postgres. Locking it puts all of that user's writers in single file."""

from collections.abc import Collection
from datetime import datetime
from typing import Literal, NamedTuple

from sqlalchemy import Connection, text

from memory_workers.common.users import User
from memory_workers.errors import Conflict

Change = Literal["turns", "vectors", "facts", "rewrite"]

_FIND = text("SELECT id FROM owners WHERE tenant = :tenant AND user_id = :user_id")
_USER = text("SELECT tenant, user_id FROM owners WHERE id = :id")
_LOCK = text("SELECT id, epoch FROM owners WHERE id = ANY(:ids) ORDER BY tenant, user_id FOR NO KEY UPDATE")
_ENSURE = text("""
    INSERT INTO owners (tenant, user_id)
    SELECT * FROM unnest(CAST(:tenants AS text[]), CAST(:user_ids AS text[])) AS given (tenant, user_id)
    ORDER BY tenant, user_id
    ON CONFLICT (tenant, user_id) DO UPDATE SET revision = owners.revision + 1, changed_at = statement_timestamp()
    RETURNING id, tenant, user_id
""")
_ACCOUNTS = text("""
    SELECT digest, o.tenant, o.user_id, merged_at FROM guests JOIN owners o ON o.id = owner_id
    WHERE digest = ANY(:digests)
""")
_GUESTS = text("""
    SELECT g.user_id FROM guests g JOIN owners o ON o.id = owner_id WHERE o.tenant = :tenant AND o.user_id = :user_id
""")
_HOSTS = text("""
    SELECT tenant, user_id FROM unnest(CAST(:tenants AS text[]), CAST(:user_ids AS text[])) AS given (tenant, user_id)
    WHERE EXISTS (
        SELECT FROM guests
        WHERE owner_id = (SELECT id FROM owners WHERE tenant = given.tenant AND user_id = given.user_id)
    )
""")
_TOUCH = text("""
    UPDATE owners
    SET revision = revision + 1, facts_revision = facts_revision + :facts, epoch = epoch + :epoch,
        changed_at = CASE WHEN :spoken THEN statement_timestamp() ELSE changed_at END
    WHERE id = ANY(:ids)
""")
_HOLD_OFF_ERASURES = text("SELECT pg_advisory_xact_lock_shared(hashtext('memory-workers tombstones'))")
_AWAIT_WRITERS = text("SELECT pg_advisory_xact_lock(hashtext('memory-workers tombstones'))")
_TOMBSTONES = text("SELECT digest, erased_at FROM tombstones WHERE digest = ANY(:digests)")
_LAY_TOMBSTONE = text("""
    INSERT INTO tombstones (digest, erased_at) VALUES (:digest, :at)
    ON CONFLICT (digest) DO UPDATE SET erased_at = excluded.erased_at
""")


class AlreadyMerged(Conflict):
    """The id is a guest's who was merged into an account, so nothing can be stored under it."""


class Link(NamedTuple):
    account: User
    merged_at: datetime


def find_owner(connection: Connection, user: User) -> int | None:
    owner_id: int | None = connection.scalar(_FIND, {"tenant": user.tenant, "user_id": user.user_id})
    return owner_id


def user_of(connection: Connection, owner_id: int) -> User:
    return User(*connection.execute(_USER, {"id": owner_id}).one())


def lock_owners(connection: Connection, owner_ids: Collection[int]) -> dict[int, int]:
    """Returns the epoch of each that still exists. The order is `ensure_owners`' too, which rules out deadlock."""
    return {row.id: row.epoch for row in connection.execute(_LOCK, {"ids": list(owner_ids)})}


def ensure_owners(connection: Connection, users: Collection[User]) -> dict[User, int]:
    """Creates the missing ones, and locks and touches all."""
    owners = {User(row.tenant, row.user_id): row.id for row in connection.execute(_ENSURE, _as_columns(users))}
    if find_accounts(connection, owners):  # only now, since a merge may have held the lock
        raise AlreadyMerged("This user was merged into an account. Use the account's id.")
    return owners


def find_accounts(connection: Connection, users: Collection[User]) -> dict[User, Link]:
    """Of those who were merged into one."""
    by_digest = {user.digest: user for user in users}
    rows = connection.execute(_ACCOUNTS, {"digests": list(by_digest)})
    return {by_digest[row.digest]: Link(User(row.tenant, row.user_id), row.merged_at) for row in rows}


def guests_of(connection: Connection, user: User) -> list[User]:
    """Those who were merged into this account."""
    names = connection.scalars(_GUESTS, {"tenant": user.tenant, "user_id": user.user_id})
    return [User(user.tenant, name) for name in names]


def find_hosts(connection: Connection, users: Collection[User]) -> set[User]:
    """Those into whom a guest was merged."""
    return {User(*row) for row in connection.execute(_HOSTS, _as_columns(users))}


def touch_owners(connection: Connection, owner_ids: Collection[int], change: Change) -> None:
    """Tells readers' caches what changed. A `rewrite` also voids the work in flight. The caller holds the locks."""
    if owner_ids:
        steps = {"facts": int(change in ("facts", "rewrite")), "epoch": int(change == "rewrite")}
        connection.execute(_TOUCH, {"ids": list(owner_ids), "spoken": change != "vectors", **steps})


def erasure_times(connection: Connection, users: Collection[User]) -> dict[User, datetime]:
    """When each erased one was erased. No other erasure can begin until this transaction ends."""
    connection.execute(_HOLD_OFF_ERASURES)
    by_digest = {user.digest: user for user in users}
    rows = connection.execute(_TOMBSTONES, {"digests": list(by_digest)})
    return {by_digest[row.digest]: row.erased_at for row in rows}


def lay_tombstone(connection: Connection, user: User, at: datetime) -> None:
    connection.execute(_AWAIT_WRITERS)
    connection.execute(_LAY_TOMBSTONE, {"digest": user.digest, "at": at})


def _as_columns(users: Collection[User]) -> dict[str, list[str]]:
    distinct = set(users)
    return {"tenants": [user.tenant for user in distinct], "user_ids": [user.user_id for user in distinct]}
