"""The processes that an operator may run by themselves."""

import signal
import threading

import click

from memory_workers.backend import Backend
from memory_workers.cli.options import metadata_option, pass_memory
from memory_workers.client import Memory
from memory_workers.common.log_format import configure_logging
from memory_workers.settings import PREFIX, Settings


@click.command()
def migrate() -> None:
    """Bring the database's tables up to date. Workers may keep running."""
    from memory_workers.connections import postgres

    postgres.migrate(Settings.load())
    click.echo("The database is up to date.")


@click.command()
def intake() -> None:
    """Move events from the Redis streams into the Postgres inbox, until interrupted. Run as many as you like."""
    from memory_workers.intake.process import run_intake
    from memory_workers.local.preflight import check_settings

    settings, stop = Settings.load(), threading.Event()
    configure_logging(settings.log_level)
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop.set())
    check_settings(settings)  # they become the whole pool's
    with Backend(settings, "intake") as backend:
        run_intake(backend, stop)


@click.command()
@click.option("--user", required=True, envvar=f"{PREFIX}MCP_USER", show_envvar=True, help="Whose memory it serves.")
@metadata_option("Stored with what it remembers, and it recalls only what has it. Repeat it for more keys.")
@pass_memory
def mcp(memory: Memory, user: str, metadata: dict[str, str]) -> None:
    """Serve recall, remember and forget to an MCP client, over standard input and output."""
    from memory_workers.integrations.mcp import create_server

    configure_logging(memory.backend.settings.log_level)
    create_server(memory, user, metadata).run("stdio")
