"""The embedded servers of one home."""

from contextlib import ExitStack
from typing import Self

from memory_workers.local.home import Home
from memory_workers.local.postgres import Postgres
from memory_workers.local.programs import programs_folder
from memory_workers.local.redis import EmbeddedRedis
from memory_workers.local.server import Server
from memory_workers.settings import Settings


class EmbeddedServers:
    """Inside `with`, the home is this process's alone, and each server whose URL is not set is running."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.home = Home(settings.home_path)
        self.started: dict[str, Server] = {}

    @property
    def postgres(self) -> Server:
        return self.started["postgres"]

    @property
    def redis(self) -> Server:
        return self.started["redis"]

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            stack.enter_context(self.home.claimed())
            for kind, own_url in ((Postgres, self.settings.database_url), (EmbeddedRedis, self.settings.redis_url)):
                if not own_url:
                    server = kind(self.home, programs_folder(self.settings))
                    stack.callback(server.stop, patience=4)
                    server.start()
                    self.started[server.name] = server
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()
