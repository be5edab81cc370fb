"""The pool's health, for callers who need an answer in time and may ask often."""

import asyncio
import time

from memory_workers.backend import Backend
from memory_workers.errors import Unavailable
from memory_workers.operations.health import Health, check_health

_FRESH_SECONDS = 0.25
_PATIENCE_SECONDS = 3


class Pulse:
    """One check at a time serves all callers, so a frozen server costs one thread however often it is probed."""

    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self._check: asyncio.Task[Health] | None = None
        self._began = 0.0

    async def read(self) -> Health:
        if self._check is None or (self._check.done() and time.monotonic() - self._began > _FRESH_SECONDS):
            self._check = asyncio.create_task(asyncio.to_thread(check_health, self._backend))
            self._began = time.monotonic()
        try:
            return await asyncio.wait_for(asyncio.shield(self._check), _PATIENCE_SECONDS)
        except TimeoutError:
            raise Unavailable(f"Postgres or Redis did not answer within {_PATIENCE_SECONDS} s.") from None
