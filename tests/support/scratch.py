"""Folders and settings that keep the tests apart from the developer's own system."""

import os
import tempfile
from contextlib import contextmanager
from pathlib import Path

from dotenv import dotenv_values

from memory_workers.settings import PREFIX


@contextmanager
def scratch_folder():
    """Unlike pytest's own, one that Postgres can reach when the tests run as root."""
    with tempfile.TemporaryDirectory(prefix="memory-workers-test-") as folder:
        Path(folder).chmod(0o711)
        yield Path(folder)


def ignore_developer_settings():
    """An empty variable hides the same name in `.env`, and counts as unset."""
    for name in [*os.environ, *dotenv_values(".env", encoding="utf-8-sig")]:
        if name.upper().startswith(PREFIX):
            os.environ[name] = ""
    os.environ[f"{PREFIX}HOME"] = f"{os.devnull}/no-home"
