"""Starts a whole system on scratch data, and plays a return whose worker is killed just after the refund."""

import tempfile
from pathlib import Path

from rich.console import Console

from memory_workers import Memory, Settings
from memory_workers.local.supervisor import Supervisor
from memory_workers.returns_example.story import STEP_MODULE, show_resumed_run


def main() -> None:
    with tempfile.TemporaryDirectory(prefix="memory-workers-returns-") as name:
        folder = Path(name)
        folder.chmod(0o711)  # under root, Postgres runs as another user
        scratch = {"home": str(folder / "home"), "database_url": "", "redis_url": "", "http_port": 0, "llm_model": ""}
        settings = Settings.load(**scratch, step_modules=STEP_MODULE, stale_after_seconds=2)
        with Supervisor(settings, folder / "system.log") as system, Memory(settings=system.settings) as memory:
            system.wait_until_serving()
            show_resumed_run(memory, Console())


if __name__ == "__main__":
    main()
