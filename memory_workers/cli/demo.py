import signal
import sys

import click
from rich.console import Console

from memory_workers.client import Memory
from memory_workers.demo.conversations import show_memory
from memory_workers.local.scratch import scratch_system
from memory_workers.returns_example import story


@click.command()
def demo() -> None:
    """Start the whole system on scratch data, play a Chinese and an English conversation through it, and stop.

    It needs no API key, and leaves your own data, servers and chat model alone.
    """
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))  # so that the servers are stopped and the data deleted
    console = Console(markup=False, highlight=False)
    console.print("Starting Postgres, Redis, intake, the Celery workers and beat.")
    with scratch_system(**story.SETTINGS) as settings, Memory(settings=settings) as memory:
        show_memory(memory, console)
        console.rule("A task survives its worker, and pays once")
        story.show_resumed_run(memory, console)
    console.print("Stopped, and the scratch data is deleted. `memory-workers up` runs it for real.")
