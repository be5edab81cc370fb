"""The stage that gives turns and facts their vectors."""

from pgvector import HalfVector
from sqlalchemy import Connection, text

from memory_workers.backend import Backend
from memory_workers.inbox.jobs import Owed
from memory_workers.inbox.leases import Batch, Limits
from memory_workers.owners import touch_owners
from memory_workers.providers.passages import fact_passage, turn_passage
from memory_workers.settings import Settings
from memory_workers.stages.stage import Outcome, Stage

_FACTS = text("SELECT id::text, owner_id, text FROM facts WHERE id = ANY(CAST(:ids AS uuid[]))")
_DROP_OLD = text("DELETE FROM vectors WHERE turn_id = ANY(:turn_ids) OR fact_id = ANY(CAST(:fact_ids AS uuid[]))")
# A fact may have been refolded away while it was being embedded.
_INSERT = text("""
    INSERT INTO vectors (owner_id, turn_id, fact_id, model, embedding)
    SELECT owner_id, turn_id, fact_id, :model, embedding
    FROM unnest(
        CAST(:owner_ids AS bigint[]), CAST(:turn_ids AS bigint[]), CAST(:fact_ids AS uuid[]),
        CAST(:embeddings AS halfvec[])
    ) AS given (owner_id, turn_id, fact_id, embedding)
    WHERE fact_id IS NULL OR (SELECT true FROM facts WHERE id = given.fact_id)
""")


def _limits(settings: Settings) -> Limits:
    """A batch takes the local model well under a second, so that a live turn never waits long behind one."""
    jobs = 256 if settings.embedding_base_url else 64
    return Limits(users=jobs // 4, jobs=jobs, tokens=20_000)


def _prepare(backend: Backend, batch: Batch) -> Outcome:
    facts = []
    if fact_ids := [job.fact_id for job in batch.jobs if job.fact_id]:
        with backend.connect() as connection:
            facts = list(connection.execute(_FACTS, {"ids": fact_ids}))
    turns = [turn for turn in batch.turns if turn.searchable]
    passages = [*map(turn_passage, turns), *(fact_passage(fact.text) for fact in facts)]
    if not passages:
        return Outcome(lambda _: [])
    given = {
        "owner_ids": [turn.owner_id for turn in turns] + [fact.owner_id for fact in facts],
        "turn_ids": [turn.id for turn in turns] + [None] * len(facts),
        "fact_ids": [None] * len(turns) + [fact.id for fact in facts],
        "embeddings": [HalfVector(vector) for vector in backend.embedder.embed(passages)],
        "model": backend.embedder.model_id,
    }

    def write(connection: Connection) -> list[Owed]:
        connection.execute(_DROP_OLD, given)
        connection.execute(_INSERT, given)
        touch_owners(connection, batch.fences, "vectors")
        return []

    return Outcome(write)


EMBED = Stage(_limits, _prepare)
