"""Copies of rows as they were before a forgetting, and putting them back."""

from collections.abc import Collection
from typing import Any, Literal

from sqlalchemy import Connection, text

Table = Literal["turns", "claims"]

_TAKE = """
    INSERT INTO snapshots (forgetting_id, table_name, row)
    SELECT :forgetting_id, '{table}', to_jsonb(original) FROM {table} original WHERE id = ANY(:ids)
"""
# Other forgettings' later snapshots of a row already lack this one's words. They are taken again when those
# forgettings are applied again.
_RECLAIM = text("""
    WITH earliest AS (
        SELECT DISTINCT ON (row -> 'id') id, row FROM snapshots
        WHERE forgetting_id = :forgetting_id AND table_name = :table ORDER BY row -> 'id', id
    ), overtaken AS (
        DELETE FROM snapshots later USING earliest
        WHERE later.forgetting_id IN (SELECT id FROM forgettings WHERE owner_id = :owner_id)
          AND later.table_name = :table AND later.row -> 'id' = earliest.row -> 'id' AND later.id >= earliest.id
    )
    SELECT row FROM earliest WHERE EXISTS (SELECT FROM turns WHERE id = (row ->> :turn_column)::bigint)
""")


def take(connection: Connection, forgetting_id: str, table: Table, ids: Collection[int]) -> None:
    if ids:
        connection.execute(text(_TAKE.format(table=table)), {"forgetting_id": forgetting_id, "ids": list(ids)})


def reclaim(connection: Connection, forgetting_id: str, owner_id: int, table: Table) -> list[dict[str, Any]]:
    """Removes and returns the rows as this forgetting first found them, unless retention has deleted their turn."""
    given = {"forgetting_id": forgetting_id, "owner_id": owner_id, "table": table}
    return list(connection.scalars(_RECLAIM, given | {"turn_column": "id" if table == "turns" else "turn_id"}))
