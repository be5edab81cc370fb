"""Takes forgotten words out of all that task runs show.

The inputs and outputs that an unfinished run's steps work with are left as they are; they go when the run closes.
"""

from typing import Any

from sqlalchemy import ColumnElement, Connection, Table, func, select, update

from memory_workers.forgetting.words import Scrubber
from memory_workers.models.base import Base
from memory_workers.models.bulk import any_of
from memory_workers.models.forgettings import ForgettingRow
from memory_workers.models.owners import OwnerRow
from memory_workers.models.runs import RunEventRow, RunRow, StepRow

_SHOWN: dict[type[Base], tuple[str, ...]] = {
    RunRow: ("goal", "masked_inputs", "masked_question", "error"),
    StepRow: ("masked_output",),
    RunEventRow: ("detail",),
}


def forgotten_since_start(connection: Connection, owner_id: int, run_id: str) -> set[str]:
    """A run's worker still has these words in memory, and must not write them back."""
    started = select(RunRow.created_at).where(RunRow.id == run_id).scalar_subquery()
    words = select(func.jsonb_array_elements_text(ForgettingRow.scope["words"]))
    return set(connection.scalars(words.where(ForgettingRow.owner_id == owner_id, ForgettingRow.created_at >= started)))


def scrub_runs(connection: Connection, owner_id: int, scrubber: Scrubber, chosen: ColumnElement[bool]) -> None:
    """`chosen` picks among the user's runs."""
    run_ids = connection.scalars(select(RunRow.id).where(RunRow.owner_id == owner_id, chosen)).all()
    if not run_ids:
        return
    for model, columns in _SHOWN.items():
        table = Base.metadata.tables[model.__tablename__]
        _scrub_rows(connection, table, columns, any_of(table.c.get("run_id", table.c.get("id")), run_ids), scrubber)
    mine = OwnerRow.id == owner_id
    lines = connection.execute(select(OwnerRow.open_runs).where(mine)).scalar_one()
    lines |= {id_: line | {"text": scrubber.scrub(line["text"])} for id_, line in lines.items() if id_ in run_ids}
    connection.execute(update(OwnerRow).where(mine).values(open_runs=lines, revision=OwnerRow.revision + 1))


def _scrub_rows(
    connection: Connection, table: Table, columns: tuple[str, ...], chosen: ColumnElement[bool], scrubber: Scrubber
) -> None:
    for row in connection.execute(select(*table.primary_key, *table.c[columns]).where(chosen)).mappings().all():
        if changed := {name: left for name in columns if (left := _scrubbed(row[name], scrubber)) != row[name]}:
            connection.execute(
                update(table).where(*(key == row[key.name] for key in table.primary_key)).values(changed)
            )


def _scrubbed(value: Any, scrubber: Scrubber) -> Any:
    match value:
        case dict():
            return {name: _scrubbed(item, scrubber) for name, item in value.items()}
        case list():
            return [_scrubbed(item, scrubber) for item in value]
        case str() | int() | float() if scrubber.finds(str(value)):
            return scrubber.scrub(str(value))
        case _:
            return value
