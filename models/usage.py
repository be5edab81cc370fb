from typing import Any

from sqlalchemy import ForeignKey, Index
from sqlalchemy.orm import Mapped, mapped_column

from memory_workers.models.base import Base, Counter, OwnerId, Serial, Stamp, Uid


class TraceRow(Base):
    """What one context held: ids and scores, and the masked query."""

    __tablename__ = "traces"
    __table_args__ = (Index(None, "owner_id"), Index(None, "at"))

    id: Mapped[Uid] = mapped_column(primary_key=True)
    owner_id: Mapped[OwnerId]
    query: Mapped[str]
    items: Mapped[list[dict[str, Any]]]
    tokens: Mapped[Counter]
    at: Mapped[Stamp]


class ModelCallRow(Base):
    """The tokens that one call to the chat model used."""

    __tablename__ = "model_calls"
    __table_args__ = (Index(None, "owner_id"), Index(None, "at"))

    id: Mapped[Serial]
    owner_id: Mapped[int | None] = mapped_column(ForeignKey("owners.id", ondelete="SET NULL"))
    purpose: Mapped[str]
    model: Mapped[str]
    turns: Mapped[Counter]
    prompt_tokens: Mapped[Counter]
    cached_tokens: Mapped[Counter]
    completion_tokens: Mapped[Counter]
    at: Mapped[Stamp]
