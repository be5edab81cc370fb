"""Writes any number of rows in one statement, which Postgres can prepare once."""

from collections.abc import Collection, Mapping, Sequence
from functools import cache
from typing import Any

import msgspec
from sqlalchemy import ARRAY, ColumnElement, Connection, Row, TextClause, any_, literal, text

from memory_workers.models.base import Base


def as_json(value: object) -> str:
    return msgspec.json.encode(value).decode()


def any_of(column: Any, values: Collection[object]) -> ColumnElement[bool]:
    """Like `in_`, but with one parameter, since a statement may have only 65,535."""
    matches: ColumnElement[bool] = column == any_(literal(list(values), ARRAY(column.type)))
    return matches


def insert_rows(
    connection: Connection, model: type[Base], rows: Sequence[Mapping[str, Any]], clause: str = ""
) -> Sequence[Row[*tuple[Any, ...]]]:
    """Inserts in the order given. All rows have the same keys; `clause` is an ON CONFLICT, a RETURNING or both."""
    if not rows:
        return []
    result = connection.execute(_insertion(model.__tablename__, tuple(rows[0]), clause), {"rows": as_json(rows)})
    return result.all() if result.returns_rows else []


def upsert_rows(connection: Connection, model: type[Base], rows: Sequence[Mapping[str, Any]]) -> None:
    """Inserts the rows, overwriting the given columns of those whose id exists."""
    if rows:
        overwrite = ", ".join(f'"{column}" = excluded."{column}"' for column in rows[0] if column != "id")
        insert_rows(connection, model, rows, f"ON CONFLICT (id) DO UPDATE SET {overwrite}")


def update_rows(connection: Connection, model: type[Base], rows: Sequence[Mapping[str, Any]]) -> None:
    """Sets the given columns of the rows with these ids."""
    if rows:
        given = {"rows": as_json(rows), "ids": [row["id"] for row in rows]}
        connection.execute(_update(model.__tablename__, tuple(rows[0])), given)


@cache
def _insertion(table: str, columns: tuple[str, ...], clause: str) -> TextClause:
    names = ", ".join(f'"{column}"' for column in columns)
    return text(f"INSERT INTO {table} ({names}) SELECT {names} FROM {_given(table)} {clause}")


@cache
def _update(table: str, columns: tuple[str, ...]) -> TextClause:
    changes = ", ".join(f'"{column}" = given."{column}"' for column in columns if column != "id")
    # The list of ids tells the planner how few rows there are; it cannot see into the JSON.
    chosen = f"{table}.id = given.id AND {table}.id = ANY(:ids)"
    return text(f"UPDATE {table} SET {changes} FROM {_given(table)} given WHERE {chosen}")


def _given(table: str) -> str:
    return f"json_populate_recordset(NULL::{table}, CAST(:rows AS json))"
