import click

from memory_workers.backend import Backend
from memory_workers.cli.options import json_option, listing_group
from memory_workers.cli.output import print_json, print_table
from memory_workers.inbox import dead_letters
from memory_workers.settings import Settings

_PAYLOAD_CHARACTERS = 80

_ids = click.argument("ids", nargs=-1, type=click.IntRange(1, 2**63 - 1))
_everything = click.option("--all", "everything", is_flag=True, help="Every dead letter.")


group = listing_group("dead-letters", "Events that were invalid, and jobs that kept failing, of all tenants.")


@group.command("list")
@click.option("--limit", type=click.IntRange(1, 100_000), default=50, show_default=True)
@json_option
def list_(limit: int, as_json: bool) -> None:
    """List the newest, each with its reason."""
    with Backend(Settings.load()) as backend, backend.connect() as connection:
        letters = dead_letters.list_dead_letters(connection, limit=limit)
    if as_json:
        print_json(letters)
        return
    rows = [
        (x.id, x.created_at, x.stage, x.reason, x.user_id, x.event_id or (x.payload or "")[:_PAYLOAD_CHARACTERS])
        for x in letters
    ]
    print_table(["id", "when", "stage", "reason", "user", "event"], rows, empty="No dead letters.")


@group.command()
@_ids
@_everything
def replay(ids: tuple[int, ...], everything: bool) -> None:
    """Try failed jobs again. An invalid event cannot be replayed: publish a corrected one."""
    with Backend(Settings.load()) as backend:
        replayed = dead_letters.replay(backend, _chosen(ids, everything))
    click.echo(f"Replayed {replayed:,}.")
    if replayed < len(set(ids)):
        raise click.ClickException("The other ids are unknown, or invalid events: publish those again, corrected.")


@group.command()
@_ids
@_everything
def discard(ids: tuple[int, ...], everything: bool) -> None:
    """Delete dead letters."""
    with Backend(Settings.load()) as backend:
        click.echo(f"Discarded {dead_letters.discard(backend, _chosen(ids, everything)):,}.")


@group.command()
def shelve() -> None:
    """Make dead letters of the turns that wait for a chat model, after it has been removed."""
    with Backend(Settings.load()) as backend:
        click.echo(f"Shelved {dead_letters.shelve_model_work(backend):,}.")


def _chosen(ids: tuple[int, ...], everything: bool) -> tuple[int, ...] | None:
    if bool(ids) == everything:
        raise click.UsageError("Give either ids or --all.")
    return ids or None
