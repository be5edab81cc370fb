"""Reports, visits and the review queue"""

from datetime import datetime

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects import postgresql

revision = "0003"
down_revision = "0002"


def _stamp(name: str) -> sa.Column[datetime]:
    return sa.Column(name, sa.DateTime(timezone=True), server_default=sa.text("statement_timestamp()"), nullable=False)


def _owner() -> sa.Column[int]:
    return sa.Column("owner_id", sa.BigInteger(), sa.ForeignKey("owners.id", ondelete="CASCADE"), nullable=False)


def _reference(name: str, target: str) -> sa.Column[str]:
    return sa.Column(name, sa.Uuid(as_uuid=False), sa.ForeignKey(target, ondelete="CASCADE"), nullable=False)


def upgrade() -> None:
    op.create_table(
        "reports",
        sa.Column("id", sa.BigInteger(), sa.Identity(), primary_key=True),
        sa.Column("job", sa.Text(), nullable=False),
        sa.Column("night", sa.Date()),
        sa.Column("attempts", sa.BigInteger(), server_default="0", nullable=False),
        sa.Column("counts", postgresql.JSONB(), server_default="{}", nullable=False),
        sa.Column("error", sa.Text()),
        _stamp("started_at"),
        _stamp("progressed_at"),
        sa.Column("finished_at", sa.DateTime(timezone=True)),
        sa.UniqueConstraint("job", "night"),
    )
    op.create_table(
        "visits",
        _owner(),
        sa.Column("step", sa.Text(), nullable=False),
        sa.Column("facts_revision", sa.BigInteger(), nullable=False),
        sa.Column("last_turn_id", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("owner_id", "step"),
    )
    op.create_table(
        "suspects",
        sa.Column("id", sa.Uuid(), primary_key=True),
        _owner(),
        _reference("fact_id", "facts.id"),
        _reference("against_id", "facts.id"),
        _stamp("created_at"),
        sa.Column("accepted_at", sa.DateTime(timezone=True)),
        sa.UniqueConstraint("fact_id", "against_id"),
    )
    op.create_table(
        "trace_reviews",
        _reference("trace_id", "traces.id"),
        _owner(),
        sa.Column("mark", sa.Text()),
        sa.PrimaryKeyConstraint("trace_id"),
    )
    op.create_index("suspects_against_id_idx", "suspects", ["against_id"])
    op.create_index("suspects_owner_id_idx", "suspects", ["owner_id"])
    op.create_index("trace_reviews_owner_id_idx", "trace_reviews", ["owner_id"])
    op.create_index("facts_pending", "facts", ["owner_id"], postgresql_where=sa.text("state = 'pending'"))
    op.create_index("turns_feedback", "turns", ["owner_id"], postgresql_where=sa.text("kind = 'feedback'"))


def downgrade() -> None:
    op.drop_index("turns_feedback")
    op.drop_index("facts_pending")
    for table in ("trace_reviews", "suspects", "visits", "reports"):
        op.drop_table(table)
