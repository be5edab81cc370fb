"""One kept-alive loopback connection. The standard library's client adds the least to what is timed."""

import socket
from collections.abc import Mapping
from http.client import HTTPConnection
from typing import Any

import msgspec

from benchmarks.results import require
from memory_workers.local.home import LOOPBACK


class Http:
    def __init__(self, port: int, headers: Mapping[str, str] | None = None) -> None:
        self.headers = {"Content-Type": "application/json", **(headers or {})}
        self._connection = HTTPConnection(LOOPBACK, port, timeout=300)

    def accepts(self) -> bool:
        with socket.socket() as probe:
            return probe.connect_ex((LOOPBACK, self._connection.port)) == 0

    def send(self, method: str, path: str, body: bytes | None = None) -> bytes:
        self._connection.request(method, path, body, self.headers)
        response = self._connection.getresponse()
        content = response.read()
        require(response.status < 400, f"{method} {path} gave {response.status}: {content[:300]!r}")
        if cookie := response.getheader("Set-Cookie"):
            self.headers["Cookie"] = cookie.partition(";")[0]
        return content

    def json(self, method: str, path: str, body: object = None) -> Any:
        return msgspec.json.decode(self.send(method, path, None if body is None else msgspec.json.encode(body)))

    def close(self) -> None:
        """For after a pause, in which the server may have hung up. The next request connects again."""
        self._connection.close()
