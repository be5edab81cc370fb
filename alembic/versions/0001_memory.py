"""Users, turns, the inbox, facts and vectors"""

from datetime import datetime

import sqlalchemy as sa
from alembic import op
from pgvector.sqlalchemy import HALFVEC
from sqlalchemy.dialects import postgresql

revision = "0001"
down_revision = None


def _serial() -> sa.Column[int]:
    return sa.Column("id", sa.BigInteger(), sa.Identity(), nullable=False)


def _stamp(name: str) -> sa.Column[datetime]:
    return sa.Column(name, sa.DateTime(timezone=True), server_default=sa.text("statement_timestamp()"), nullable=False)


def upgrade() -> None:
    op.execute("CREATE EXTENSION IF NOT EXISTS vector")
    op.execute("CREATE SEQUENCE fences")
    op.create_table(
        "owners",
        _serial(),
        sa.Column("tenant", sa.Text(), nullable=False),
        sa.Column("user_id", sa.Text(), nullable=False),
        sa.Column("revision", sa.BigInteger(), server_default="0", nullable=False),
        sa.Column("facts_revision", sa.BigInteger(), server_default="0", nullable=False),
        sa.Column("epoch", sa.BigInteger(), server_default="0", nullable=False),
        sa.Column("open_runs", postgresql.JSONB(), server_default="{}", nullable=False),
        _stamp("changed_at"),
        sa.PrimaryKeyConstraint("id"),
        sa.UniqueConstraint("tenant", "user_id"),
    )
    op.create_table(
        "tombstones",
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("erased_at", sa.DateTime(timezone=True), nullable=False),
        sa.PrimaryKeyConstraint("digest"),
    )
    op.create_table(
        "audit_log",
        _serial(),
        sa.Column("owner_id", sa.BigInteger(), nullable=False),
        sa.Column("fact_id", sa.Uuid(as_uuid=False), nullable=True),
        sa.Column("action", sa.Text(), nullable=False),
        sa.Column("actor", sa.Text(), nullable=False),
        sa.Column("event_id", sa.Text(), nullable=True),
        _stamp("at"),
        sa.ForeignKeyConstraint(["owner_id"], ["owners.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("audit_log_owner_id_fact_id_idx", "audit_log", ["owner_id", "fact_id"])
    op.create_table(
        "dead_letters",
        _serial(),
        sa.Column("stage", sa.Text(), nullable=False),
        sa.Column("reason", sa.Text(), nullable=False),
        sa.Column("tenant", sa.Text(), nullable=True),
        sa.Column("user_digest", sa.Text(), nullable=True),
        sa.Column("entry", sa.Text(), nullable=True),
        sa.Column("payload", sa.Text(), nullable=True),
        sa.Column("owner_id", sa.BigInteger(), nullable=True),
        sa.Column("turn_id", sa.BigInteger(), nullable=True),
        sa.Column("fact_id", sa.Uuid(as_uuid=False), nullable=True),
        _stamp("created_at"),
        sa.ForeignKeyConstraint(["owner_id"], ["owners.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("id"),
        sa.UniqueConstraint("entry"),
    )
    op.create_index("dead_letters_created_at_idx", "dead_letters", ["created_at"])
    op.create_index("dead_letters_owner_id_idx", "dead_letters", ["owner_id"])
    op.create_index("dead_letters_user_digest_idx", "dead_letters", ["user_digest"])
    op.create_table(
        "facts",
        sa.Column("id", sa.Uuid(as_uuid=False), nullable=False),
        sa.Column("owner_id", sa.BigInteger(), nullable=False),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("sources", postgresql.ARRAY(sa.Text()), nullable=False),
        sa.Column("superseded_by", sa.Uuid(as_uuid=False), nullable=True),
        sa.Column("valid_from", sa.DateTime(timezone=True), nullable=False),
        sa.Column("valid_to", sa.DateTime(timezone=True), nullable=True),
        sa.Column("last_mentioned_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("uses", sa.BigInteger(), server_default="0", nullable=False),
        sa.Column("last_used_at", sa.DateTime(timezone=True), nullable=True),
        _stamp("created_at"),
        sa.Column("subject", sa.Text(), nullable=False),
        sa.Column("slot", sa.Text(), nullable=False),
        sa.Column("family", sa.Text(), nullable=False),
        sa.Column("single", sa.Boolean(), nullable=False),
        sa.Column("session_id", sa.Text(), nullable=False),
        sa.Column("value", sa.Text(), nullable=False),
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("text", sa.Text(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("confidence", sa.Double(), nullable=False),
        sa.Column("importance", sa.Double(), nullable=False),
        sa.Column("pinned", sa.Boolean(), nullable=False),
        sa.ForeignKeyConstraint(["owner_id"], ["owners.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index(
        "facts_one_row_a_value",
        "facts",
        ["owner_id", "subject", "slot", "session_id", sa.literal_column("md5(key)")],
        unique=True,
        postgresql_where=sa.text("state <> 'superseded'"),
    )
    op.create_index(
        "facts_one_value_a_slot",
        "facts",
        ["owner_id", "subject", "family", "session_id"],
        unique=True,
        postgresql_where=sa.text("single AND state IN ('active', 'expired', 'archived')"),
    )
    op.create_index("facts_owner_id_family_idx", "facts", ["owner_id", "family"])
    op.create_table(
        "forgettings",
        sa.Column("id", sa.Uuid(as_uuid=False), nullable=False),
        sa.Column("owner_id", sa.BigInteger(), nullable=False),
        sa.Column("actor", sa.Text(), nullable=False),
        sa.Column("scope", postgresql.JSONB(), nullable=False),
        sa.Column("reaches_until", sa.DateTime(timezone=True), nullable=False),
        _stamp("created_at"),
        sa.Column("purge_at", sa.DateTime(timezone=True), nullable=False),
        sa.ForeignKeyConstraint(["owner_id"], ["owners.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("forgettings_owner_id_idx", "forgettings", ["owner_id"])
    op.create_index("forgettings_purge_at_idx", "forgettings", ["purge_at"])
    op.create_table(
        "inbox",
        _serial(),
        sa.Column("owner_id", sa.BigInteger(), nullable=False),
        sa.Column("stage", sa.Text(), nullable=False),
        sa.Column("turn_id", sa.BigInteger(), nullable=True),
        sa.Column("fact_id", sa.Uuid(as_uuid=False), nullable=True),
        sa.Column("tokens", sa.BigInteger(), nullable=False),
        sa.Column("bulk", sa.Boolean(), nullable=False),
        sa.Column("again", sa.Boolean(), server_default="false", nullable=False),
        _stamp("queued_at"),
        sa.ForeignKeyConstraint(["owner_id"], ["owners.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("inbox_owner_id_stage_bulk_id_idx", "inbox", ["owner_id", "stage", "bulk", "id"])
    op.create_index("inbox_stage_queued_at_idx", "inbox", ["stage", "queued_at"])
    op.create_table(
        "leases",
        sa.Column("owner_id", sa.BigInteger(), nullable=False),
        sa.Column("stage", sa.Text(), nullable=False),
        sa.Column("bulk", sa.Boolean(), nullable=False),
        sa.Column("due_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("fence", sa.BigInteger(), nullable=True),
        sa.Column("attempts", sa.BigInteger(), server_default="0", nullable=False),
        sa.Column("error", sa.Text(), nullable=True),
        sa.ForeignKeyConstraint(["owner_id"], ["owners.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("owner_id", "stage"),
    )
    op.create_index("leases_stage_bulk_due_at_idx", "leases", ["stage", "bulk", "due_at"])
    op.create_table(
        "model_calls",
        _serial(),
        sa.Column("owner_id", sa.BigInteger(), nullable=True),
        sa.Column("purpose", sa.Text(), nullable=False),
        sa.Column("model", sa.Text(), nullable=False),
        sa.Column("turns", sa.BigInteger(), server_default="0", nullable=False),
        sa.Column("prompt_tokens", sa.BigInteger(), server_default="0", nullable=False),
        sa.Column("cached_tokens", sa.BigInteger(), server_default="0", nullable=False),
        sa.Column("completion_tokens", sa.BigInteger(), server_default="0", nullable=False),
        _stamp("at"),
        sa.ForeignKeyConstraint(["owner_id"], ["owners.id"], ondelete="SET NULL"),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("model_calls_at_idx", "model_calls", ["at"])
    op.create_index("model_calls_owner_id_idx", "model_calls", ["owner_id"])
    op.create_table(
        "traces",
        sa.Column("id", sa.Uuid(as_uuid=False), nullable=False),
        sa.Column("owner_id", sa.BigInteger(), nullable=False),
        sa.Column("query", sa.Text(), nullable=False),
        sa.Column("items", postgresql.JSONB(), nullable=False),
        sa.Column("tokens", sa.BigInteger(), server_default="0", nullable=False),
        _stamp("at"),
        sa.ForeignKeyConstraint(["owner_id"], ["owners.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("traces_at_idx", "traces", ["at"])
    op.create_index("traces_owner_id_idx", "traces", ["owner_id"])
    op.create_table(
        "turns",
        _serial(),
        sa.Column("owner_id", sa.BigInteger(), nullable=False),
        sa.Column("event_id", sa.Text(), nullable=False),
        sa.Column("session_id", sa.Text(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("role", sa.Text(), nullable=False),
        sa.Column("speaker", sa.Text(), nullable=True),
        sa.Column("content", sa.Text(), nullable=False),
        sa.Column("details", postgresql.JSONB(), nullable=True),
        sa.Column("at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("utc_offset", sa.Integer(), server_default="0", nullable=False),
        _stamp("received_at"),
        sa.ForeignKeyConstraint(["owner_id"], ["owners.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("id"),
        sa.UniqueConstraint("owner_id", "event_id"),
    )
    op.create_index("turns_owner_id_id_idx", "turns", ["owner_id", "id"])
    op.create_index("turns_owner_id_session_id_at_id_idx", "turns", ["owner_id", "session_id", "at", "id"])
    op.create_table(
        "claims",
        _serial(),
        sa.Column("owner_id", sa.BigInteger(), nullable=False),
        sa.Column("turn_id", sa.BigInteger(), nullable=False),
        sa.Column("event_id", sa.Text(), nullable=False),
        sa.Column("at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("position", sa.BigInteger(), nullable=False),
        sa.Column("extractor", sa.Text(), nullable=False),
        sa.Column("action", sa.Text(), nullable=False),
        sa.Column("quote", sa.Text(), nullable=False),
        sa.Column("explicit", sa.Boolean(), nullable=False),
        sa.Column("fact_id", sa.Uuid(as_uuid=False), nullable=True),
        sa.Column("subject", sa.Text(), nullable=False),
        sa.Column("slot", sa.Text(), nullable=False),
        sa.Column("family", sa.Text(), nullable=False),
        sa.Column("single", sa.Boolean(), nullable=False),
        sa.Column("session_id", sa.Text(), nullable=False),
        sa.Column("value", sa.Text(), nullable=False),
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("text", sa.Text(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("confidence", sa.Double(), nullable=False),
        sa.Column("importance", sa.Double(), nullable=False),
        sa.Column("pinned", sa.Boolean(), nullable=False),
        sa.ForeignKeyConstraint(["owner_id"], ["owners.id"], ondelete="CASCADE"),
        sa.ForeignKeyConstraint(["turn_id"], ["turns.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("claims_owner_id_family_idx", "claims", ["owner_id", "family"])
    op.create_index("claims_turn_id_idx", "claims", ["turn_id"])
    op.create_table(
        "refusals",
        _serial(),
        sa.Column("owner_id", sa.BigInteger(), nullable=False),
        sa.Column("turn_id", sa.BigInteger(), nullable=False),
        sa.Column("extractor", sa.Text(), nullable=False),
        sa.Column("slot", sa.Text(), nullable=False),
        sa.Column("quote", sa.Text(), nullable=False),
        sa.Column("reason", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["owner_id"], ["owners.id"], ondelete="CASCADE"),
        sa.ForeignKeyConstraint(["turn_id"], ["turns.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("refusals_owner_id_idx", "refusals", ["owner_id"])
    op.create_index("refusals_turn_id_idx", "refusals", ["turn_id"])
    op.create_table(
        "snapshots",
        _serial(),
        sa.Column("forgetting_id", sa.Uuid(as_uuid=False), nullable=False),
        sa.Column("table_name", sa.Text(), nullable=False),
        sa.Column("row", postgresql.JSONB(), nullable=False),
        sa.ForeignKeyConstraint(["forgetting_id"], ["forgettings.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("snapshots_forgetting_id_idx", "snapshots", ["forgetting_id"])
    op.create_table(
        "vectors",
        _serial(),
        sa.Column("owner_id", sa.BigInteger(), nullable=False),
        sa.Column("turn_id", sa.BigInteger(), nullable=True),
        sa.Column("fact_id", sa.Uuid(as_uuid=False), nullable=True),
        sa.Column("model", sa.Text(), nullable=False),
        sa.Column("embedding", HALFVEC(), nullable=False),
        sa.ForeignKeyConstraint(["fact_id"], ["facts.id"], ondelete="CASCADE"),
        sa.ForeignKeyConstraint(["owner_id"], ["owners.id"], ondelete="CASCADE"),
        sa.ForeignKeyConstraint(["turn_id"], ["turns.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index(
        "vectors_fact_id_idx", "vectors", ["fact_id"], unique=True, postgresql_where=sa.text("fact_id IS NOT NULL")
    )
    op.create_index("vectors_owner_id_id_idx", "vectors", ["owner_id", "id"])
    op.create_index(
        "vectors_turn_id_idx", "vectors", ["turn_id"], unique=True, postgresql_where=sa.text("turn_id IS NOT NULL")
    )

    # A vector that is moved out of its row is 2.5 times slower to search.
    op.execute("ALTER TABLE vectors ALTER embedding SET STORAGE MAIN")
    op.execute("ALTER TABLE owners SET (fillfactor = 70)")
    for queue in ("inbox", "leases"):
        # Every row here is soon deleted. Truncating would lock the table, and leave plans made for an empty one.
        op.execute(f"ALTER TABLE {queue} SET (autovacuum_vacuum_scale_factor = 0.02, vacuum_truncate = off)")
