"""The outside services of a return, on a loopback port: orders, pickups, refunds and notices.

`POST /refunds/ID` pays every time it is called, as a careless service would. `GET /refunds/ID` says whether it has.
"""

import json
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from http import HTTPStatus
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from typing import Any, NamedTuple

from memory_workers import Settings

_HOST = "127.0.0.1"
_ORDERS = {"7731": {"item": "blue kettle", "amount": "59.00", "currency": "GBP"}}


class Effect(NamedTuple):
    service: str
    request_id: str
    receipt: dict[str, Any]


@contextmanager
def open_shop(settings: Settings) -> Iterator[list[Effect]]:
    """Serves the workers that share this home, and gives the ledger of all that they make the shop do."""
    with _Shop((_HOST, 0), _Handler) as shop:
        shop.ledger = []
        settings.home_path.mkdir(parents=True, exist_ok=True)
        _port_file(settings).write_text(str(shop.server_port))
        threading.Thread(target=shop.serve_forever, args=[0.05], daemon=True).start()
        try:
            yield shop.ledger
        finally:
            _port_file(settings).unlink()
            shop.shutdown()


def get(path: str) -> Any:
    """None if the shop knows of no such thing. Raises if it does not answer."""
    return _request("GET", path, None)


def post(path: str, body: dict[str, Any]) -> Any:
    return _request("POST", path, json.dumps(body))


def _request(method: str, path: str, body: str | None) -> Any:
    port = int(_port_file(Settings.load()).read_text())
    with closing(HTTPConnection(_HOST, port, timeout=5)) as connection:
        connection.request(method, path, body)
        return json.load(connection.getresponse())


def _port_file(settings: Settings) -> Path:
    return settings.home_path / "example-shop.port"


class _Shop(HTTPServer):
    ledger: list[Effect]

    def find(self, service: str, wanted: str) -> dict[str, Any] | None:
        if service == "orders":
            return _ORDERS.get(wanted)
        return next((done.receipt for done in self.ledger if done[:2] == (service, wanted)), None)

    def carry_out(self, service: str, request_id: str, body: dict[str, Any]) -> dict[str, Any]:
        """Only the notice service ignores a request that it has seen."""
        if service == "notices" and (sent := self.find(service, request_id)):
            return sent
        receipt = body | {"reference": f"{service[0].upper()}-{len(self.ledger) + 1}"}
        self.ledger.append(Effect(service, request_id, receipt))
        return receipt


class _Handler(BaseHTTPRequestHandler):
    server: _Shop

    def do_GET(self) -> None:
        self._reply(self.server.find(*self._target()))

    def do_POST(self) -> None:
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self._reply(self.server.carry_out(*self._target(), body))

    def log_message(self, *_: Any) -> None:
        """The ledger is the log."""

    def _target(self) -> tuple[str, str]:
        service, _, name = self.path.removeprefix("/").partition("/")
        return service, name

    def _reply(self, found: dict[str, Any] | None) -> None:
        self.send_response(HTTPStatus.OK if found else HTTPStatus.NOT_FOUND)
        self.end_headers()
        self.wfile.write(json.dumps(found).encode())
