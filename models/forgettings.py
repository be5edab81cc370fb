from datetime import datetime
from typing import Any

from sqlalchemy import ForeignKey, Index
from sqlalchemy.orm import Mapped, mapped_column

from memory_workers.models.base import Base, OwnerId, Serial, Stamp, Uid


class ForgettingRow(Base):
    """A request to forget. Until the purge deletes it, it also catches what was said before it and arrives late."""

    __tablename__ = "forgettings"
    __table_args__ = (Index(None, "owner_id"), Index(None, "purge_at"))

    id: Mapped[Uid] = mapped_column(primary_key=True)
    owner_id: Mapped[OwnerId]
    actor: Mapped[str]
    scope: Mapped[dict[str, Any]]
    """What it covers: see `forgetting.scopes.Scope`."""
    reaches_until: Mapped[datetime]
    """Nothing said after this is touched."""
    created_at: Mapped[Stamp]
    purge_at: Mapped[datetime]


class SnapshotRow(Base):
    """A row as it was before a forgetting changed or removed it. Only `restore` reads these."""

    __tablename__ = "snapshots"
    __table_args__ = (Index(None, "forgetting_id"),)

    id: Mapped[Serial]
    forgetting_id: Mapped[Uid] = mapped_column(ForeignKey("forgettings.id", ondelete="CASCADE"))
    table_name: Mapped[str]
    row: Mapped[dict[str, Any]]
