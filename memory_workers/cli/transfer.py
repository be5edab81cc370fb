from collections.abc import Iterable, Iterator
from typing import IO, Any

import click
import msgspec

from memory_workers.cli.options import json_option, pass_memory
from memory_workers.cli.output import print_json, progress_bar
from memory_workers.client import Memory
from memory_workers.errors import InvalidInput
from memory_workers.maintenance.transfer import export_memory, import_memory

_LONGEST_LINE = 20_000_000


@click.command()
@click.argument("user", required=False)
@click.option("-o", "--output", type=click.File("wb", lazy=True), default="-", help="Instead of standard output.")
@pass_memory
def export(memory: Memory, user: str | None, output: IO[bytes]) -> None:
    """Write the memory of USER, or of the whole tenant, as JSON Lines: events, facts and their history."""
    for record in export_memory(memory.backend, memory.tenant, user):
        output.write(msgspec.json.encode(record) + b"\n")
    output.flush()  # creates the file even for a tenant with no users


@click.command("import")
@click.argument("file", type=click.File(encoding="utf-8-sig"))
@json_option
@pass_memory
def import_(memory: Memory, file: IO[str], as_json: bool) -> None:
    """Read an export into the tenant. What is there already stays, so after an error, just run it again."""
    with progress_bar("records") as show:

        def counted(records: Iterable[Any]) -> Iterator[Any]:
            for number, record in enumerate(records, 1):
                show(number, None)
                yield record

        done = import_memory(memory.backend, memory.tenant, counted(_records(file)))
    if as_json:
        print_json(done)
        return
    click.echo(f"Imported {done.events:,} events and {done.facts:,} facts, of {done.users:,} users.")
    if done.already_stored or done.erased:
        click.echo(f"Left out {done.already_stored:,} events already stored, and {done.erased:,} of erased users.")


def _records(file: IO[str]) -> Iterator[Any]:
    number = 0
    try:
        for number, line in enumerate(iter(lambda: file.readline(_LONGEST_LINE), ""), 1):
            if len(line) == _LONGEST_LINE:
                raise InvalidInput(f"Line {number} is longer than {_LONGEST_LINE:,} characters.")
            if line.strip():
                yield msgspec.json.decode(line)
    except UnicodeDecodeError:
        raise InvalidInput("The file is not UTF-8 text; save it as that, or write it with `export --output`.") from None
    except (msgspec.DecodeError, RecursionError):
        raise InvalidInput(f"Line {number} is not JSON. An export has one JSON object on each line.") from None
