"""Large stores, seeded by SQL. Each product copies the view `seed` into its own tables."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from pgvector.psycopg import register_vector

from benchmarks.conversations import POSSESSIONS, Possession, first_possession, possession
from benchmarks.rig import Connection

Embed = Callable[[Sequence[str]], NDArray[np.float32]]

# Ten memories at a time from each user in turn, so that one user's rows lie scattered, as chats leave them.
_SEED = f"""
    CREATE TEMP TABLE plan AS
    SELECT row_number() OVER (ORDER BY place / 10 * 10.0 / memories, name, place) AS position, name, place,
           (first + place) % {len(POSSESSIONS)} AS number, now() - (memories - place) * interval '1 minute' AS at
    FROM people, generate_series(0, memories - 1) AS place ORDER BY 1;
    CREATE TEMP VIEW seed AS SELECT * FROM plan JOIN corpus USING (number);
    ANALYZE plan, corpus, people
"""


@dataclass(frozen=True)
class Person:
    number: int
    memories: int

    @property
    def name(self) -> str:
        return f"seeded-{self.number}"

    def owns(self, place: int) -> Possession:
        return possession(self.number, place % self.memories)


def population(rows: int, sizes: Sequence[int], first: int = 0) -> list[Person]:
    """Users of each size, who hold an equal share of the rows."""
    memories = [size for size in sizes for _ in range(rows // len(sizes) // size)]
    return [Person(number, size) for number, size in enumerate(memories, first)]


@contextmanager
def seeding(sql: Connection, people: Sequence[Person], embed: Embed) -> Iterator[None]:
    """Afterwards the tables are vacuumed and on disk, so that none of that work falls into a timing."""
    _copy_corpus(sql, embed)
    sql.execute("CREATE TEMP TABLE people (name text, first int, memories int)")
    with sql.cursor().copy("COPY people FROM STDIN") as copy:
        for person in people:
            copy.write_row((person.name, first_possession(person.number), person.memories))
    sql.execute("SET work_mem = '256MB'; SET enable_mergejoin = off; SET session_replication_role = replica")
    sql.execute(_SEED)
    yield
    sql.execute("DISCARD TEMP; RESET ALL")
    sql.execute("VACUUM ANALYZE")
    sql.execute("CHECKPOINT")


def _copy_corpus(sql: Connection, embed: Embed) -> None:
    register_vector(sql)
    sql.execute("CREATE TEMP TABLE corpus (number int, thing text, statement text, fact text, embedding vector)")
    vectors = embed([owned.statement for owned in POSSESSIONS])
    with sql.cursor().copy("COPY corpus FROM STDIN (FORMAT binary)") as copy:
        copy.set_types(["int4", "text", "text", "text", "vector"])
        for number, (owned, vector) in enumerate(zip(POSSESSIONS, vectors, strict=True)):
            copy.write_row((number, owned.thing, owned.statement, owned.fact, vector))
