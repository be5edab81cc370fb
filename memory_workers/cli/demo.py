import signal
import sys
import tempfile
from pathlib import Path

import click
from rich.console import Console

from memory_workers.client import Memory
from memory_workers.demo.conversations import show_memory
from memory_workers.errors import Unavailable
from memory_workers.local.supervisor import Supervisor
from memory_workers.returns_example.story import STEP_MODULE, show_resumed_run
from memory_workers.settings import Settings


@click.command()
def demo() -> None:
    """Start the whole system on scratch data, play a Chinese and an English conversation through it, and stop.

    It needs no API key, and leaves your own data, servers and chat model alone.
    """
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))  # so that the servers are stopped and the data deleted
    console, yours = Console(markup=False, highlight=False), Settings.load()
    with tempfile.TemporaryDirectory(prefix="memory-workers-demo-") as scratch:
        folder = Path(scratch)
        folder.chmod(0o711)  # under root, Postgres runs as another user
        settings = Settings(
            home=str(folder / "home"),
            cache_dir=yours.cache_dir,
            embedding_base_url=yours.embedding_base_url,
            embedding_model=yours.embedding_model,
            embedding_api_key=yours.embedding_api_key,
            http_port=0,
            step_modules=STEP_MODULE,
            stale_after_seconds=2,
        )
        console.print("Starting Postgres, Redis, intake, the Celery workers and beat.")
        with Supervisor(settings, folder / "log") as system, Memory(settings=system.settings) as memory:
            if not system.wait_until_serving():
                raise Unavailable(f"The system did not start:\n{(folder / 'log').read_text()[-2000:]}")
            show_memory(memory, console)
            show_resumed_run(memory, console)
    console.print("Stopped, and the scratch data is deleted. `memory-workers up` runs it for real.")
