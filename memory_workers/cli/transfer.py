from typing import IO

import click
import msgspec

from memory_workers.cli.options import json_option, pass_memory
from memory_workers.cli.output import counted, print_json
from memory_workers.client import Memory
from memory_workers.maintenance.transfer import export_memory, import_memory, read_export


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
@click.argument("file", type=click.File("rb"))
@json_option
@pass_memory
def import_(memory: Memory, file: IO[bytes], as_json: bool) -> None:
    """Read an export into the tenant. What is there already stays, so after an error, just run it again."""
    done = import_memory(memory.backend, memory.tenant, counted("Importing", read_export(file)))
    if as_json:
        print_json(done)
        return
    click.echo(f"Imported {done.events:,} events and {done.facts:,} facts, of {done.users:,} users.")
    if done.already_stored or done.erased:
        click.echo(f"Left out {done.already_stored:,} events already stored, and {done.erased:,} of erased users.")
