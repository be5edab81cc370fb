"""What the scheduled jobs keep: ids and counts, never words, so forgetting has nothing to scrub here."""

from datetime import date, datetime
from typing import Any

from sqlalchemy import ForeignKey, Index, UniqueConstraint, text
from sqlalchemy.orm import Mapped, mapped_column

from memory_workers.models.base import Base, Counter, OwnerId, Serial, Stamp, Uid
from memory_workers.models.facts import FactRow
from memory_workers.models.turns import TurnRow

Index("facts_pending", FactRow.owner_id, postgresql_where=text("state = 'pending'"))
Index("turns_feedback", TurnRow.owner_id, postgresql_where=text("kind = 'feedback'"))


class ReportRow(Base):
    """One run of a job. For a scheduled run it is also the claim on that night."""

    __tablename__ = "reports"
    __table_args__ = (UniqueConstraint("job", "night"),)

    id: Mapped[Serial]
    job: Mapped[str]
    night: Mapped[date | None]
    attempts: Mapped[Counter]
    """Also the fence: a worker that was taken over holds a lower number."""
    counts: Mapped[dict[str, Any]] = mapped_column(server_default="{}")
    error: Mapped[str | None]
    started_at: Mapped[Stamp]
    progressed_at: Mapped[Stamp]
    finished_at: Mapped[datetime | None]


class VisitRow(Base):
    """How far one step of a job has seen a user."""

    __tablename__ = "visits"

    owner_id: Mapped[OwnerId] = mapped_column(primary_key=True)
    step: Mapped[str] = mapped_column(primary_key=True)
    facts_revision: Mapped[int]
    last_turn_id: Mapped[int]


class SuspectRow(Base):
    """A fact that seems to contradict another."""

    __tablename__ = "suspects"
    __table_args__ = (UniqueConstraint("fact_id", "against_id"), Index(None, "against_id"), Index(None, "owner_id"))

    id: Mapped[Uid] = mapped_column(primary_key=True)
    owner_id: Mapped[OwnerId]
    fact_id: Mapped[Uid] = mapped_column(ForeignKey("facts.id", ondelete="CASCADE"))
    against_id: Mapped[Uid] = mapped_column(ForeignKey("facts.id", ondelete="CASCADE"))
    created_at: Mapped[Stamp]
    accepted_at: Mapped[datetime | None]
    """An accepted pair stays, so that it is not raised again."""


class TraceReviewRow(Base):
    """A context that was sampled for review, or has been marked."""

    __tablename__ = "trace_reviews"
    __table_args__ = (Index(None, "owner_id"),)

    trace_id: Mapped[Uid] = mapped_column(ForeignKey("traces.id", ondelete="CASCADE"), primary_key=True)
    owner_id: Mapped[OwnerId]
    mark: Mapped[str | None]
