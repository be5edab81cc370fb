"""A whole system on data that is deleted afterwards."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from memory_workers.errors import Unavailable
from memory_workers.local.supervisor import Supervisor
from memory_workers.settings import Settings

_BORROWED = ("cache_dir", "conda_channel", "embedding_base_url", "embedding_model", "embedding_api_key")


@contextmanager
def scratch_system(**chosen: Any) -> Iterator[Settings]:
    """Gives its settings once it serves. Of the operator's own, it takes only the downloads and the embedding model."""
    yours = Settings.load()
    with tempfile.TemporaryDirectory(prefix="memory-workers-demo-") as name:
        folder = Path(name)
        folder.chmod(0o711)  # under root, Postgres runs as another user
        given = {setting: getattr(yours, setting) for setting in _BORROWED} | chosen
        with Supervisor(Settings(home=str(folder / "home"), http_port=0, **given), folder / "log") as system:
            if not system.wait_until_serving():
                raise Unavailable(f"The system did not start:\n{(folder / 'log').read_text()[-2000:]}")
            yield system.settings
