"""Postgres, pgvector and Redis from conda-forge, installed once into the cache."""

import subprocess
import sys
from pathlib import Path

from memory_workers.errors import Unavailable
from memory_workers.local.account import make_folder
from memory_workers.settings import PREFIX, Settings

POSTGRES_MAJOR = "18"
PACKAGES = (f"postgresql {POSTGRES_MAJOR}.*", "pgvector >=0.8.1,<1", "redis-server >=8.4,<9")


def programs_folder(settings: Settings) -> Path:
    """The folder with `postgres`, `initdb` and `redis-server` in it."""
    prefix = settings.cache_path / f"postgres-{POSTGRES_MAJOR}-redis-8"
    if not prefix.exists():
        make_folder(settings.cache_path, "CACHE_DIR")
        # A process of its own gives back the solver's memory, and its umask lets `nobody` run the result.
        command = [sys.executable, "-m", f"{__package__}.installer", str(prefix), settings.conda_channel, *PACKAGES]
        installer = subprocess.run(command, stdout=subprocess.PIPE, text=True, umask=0o022)
        if installer.returncode:
            raise Unavailable(
                f"Could not install Postgres and Redis ({installer.stdout.strip()}). Check the network, set "
                f"{PREFIX}CONDA_CHANNEL to a mirror of conda-forge, or set {PREFIX}DATABASE_URL and {PREFIX}REDIS_URL."
            )
    return prefix / "bin"
