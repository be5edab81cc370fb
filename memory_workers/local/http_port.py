"""The port of the HTTP API."""

import socket
from urllib.parse import urlsplit

from memory_workers.errors import Misconfigured
from memory_workers.local.home import LOOPBACK, Home, free_port, is_free
from memory_workers.local.process import wait_until
from memory_workers.settings import PREFIX, Settings


def choose_http_port(settings: Settings, home: Home) -> int:
    """Port 0 stands for the home's last port if that is still free, and else for any free one."""
    host, port = settings.http_host, settings.http_port
    if not port:
        last = urlsplit(home.address("http_url") or "").port
        port = last if last and is_free(last, host) else free_port()
    if not wait_until(lambda: is_free(port, host), 1):
        raise Misconfigured(
            f"Cannot listen on {host} port {port}. Stop the program that has it, or set {PREFIX}HTTP_PORT "
            f"(0 takes a free one) or {PREFIX}HTTP_HOST."
        )
    return port


def http_url(settings: Settings) -> str:
    host = _reachable(settings.http_host)
    return f"http://[{host}]:{settings.http_port}" if ":" in host else f"http://{host}:{settings.http_port}"


def http_accepts(settings: Settings) -> bool:
    try:
        socket.create_connection((_reachable(settings.http_host), settings.http_port), timeout=1).close()
    except OSError:
        return False
    return True


def _reachable(host: str) -> str:
    return {"0.0.0.0": LOOPBACK, "::": "::1"}.get(host, host)
