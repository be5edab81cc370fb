"""Calls over HTTP.

libcurl makes them, for what Python's clients lack: a deadline for the whole call, which a dripping server cannot
outlast, and a small cost. With 256 in flight, a model call takes 0.6 ms of CPU on libcurl and 1.5 ms on httpx.
"""

import math
import os
import ssl
from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit
from urllib.request import getproxies_environment, proxy_bypass_environment  # type: ignore[attr-defined]

import pycurl


class Received(NamedTuple):
    status: int
    body: bytes
    head: list[bytes]

    @property
    def headers(self) -> dict[str, str]:
        fields = (line.decode("latin-1").partition(":") for line in self.head)
        return {name.lower(): value.strip() for name, colon, value in fields if colon}


class HttpPool:
    """The connections to one server. Safe to share between threads, and across a fork."""

    def __init__(self, base_url: str, largest_reply_megabytes: int) -> None:
        self._base_url, self._most_bytes = base_url, largest_reply_megabytes * 2**20
        # By process id: a forked child that used its parent's connection could read the reply to another's call.
        self._idle: dict[int, list[pycurl.Curl]] = defaultdict(list)

    def send(self, method: str, url: str, headers: Mapping[str, str], body: bytes | None, seconds: float) -> Received:
        """Raises `pycurl.error`. A redirect is not followed, since it would take the user's words along."""
        head: list[bytes] = []
        received = bytearray()

        def receive(chunk: bytes) -> int:
            received.extend(chunk)
            return len(chunk) if len(received) <= self._most_bytes else 0

        idle = self._idle[os.getpid()]
        curl = self._take(idle)
        try:
            curl.setopt(pycurl.URL, url.encode())
            curl.setopt(pycurl.CUSTOMREQUEST, method)
            # Unless `Expect` is blanked, libcurl asks leave to send a large body, and waits a second for it.
            curl.setopt(pycurl.HTTPHEADER, ["Expect:", *(f"{name}: {value}" for name, value in headers.items())])
            if body is None:
                curl.setopt(pycurl.HTTPGET, True)
            else:
                curl.setopt(pycurl.POSTFIELDS, body)
            curl.setopt(pycurl.TIMEOUT_MS, math.ceil(seconds * 1000))
            curl.setopt(pycurl.HEADERFUNCTION, head.append)
            curl.setopt(pycurl.WRITEFUNCTION, receive)
            curl.perform()
            return Received(curl.getinfo(pycurl.RESPONSE_CODE), bytes(received), head)
        finally:
            received.clear()  # the idle handle still refers to it
            idle.append(curl)

    def close(self) -> None:
        for curl in self._idle.pop(os.getpid(), []):
            curl.close()

    def _take(self, idle: list[pycurl.Curl]) -> pycurl.Curl:
        """Each handle keeps one connection alive."""
        with suppress(IndexError):
            return idle.pop()
        curl = pycurl.Curl()
        curl.setopt(pycurl.USERAGENT, "memory-workers")
        curl.setopt(pycurl.ACCEPT_ENCODING, "")
        curl.setopt(pycurl.NOSIGNAL, True)
        curl.setopt(pycurl.PATH_AS_IS, True)  # an id in a path may be ".."
        for option, value in self._from_the_environment.items():
            curl.setopt(option, value)
        return curl

    @cached_property
    def _from_the_environment(self) -> dict[int, str | None]:
        # libcurl reads the environment too, but neither HTTP_PROXY in capitals nor a port in NO_PROXY.
        url = urlsplit(self._base_url)
        proxy = "" if proxy_bypass_environment(url.netloc) else getproxies_environment().get(url.scheme)
        return {pycurl.PROXY: proxy, **_what_python_trusts()}


def _what_python_trusts() -> dict[int, str | None]:
    """A handle parses a bundle of certificates whole, into 1 MB, but takes from a hashed folder only what it needs."""
    trusted = ssl.get_default_verify_paths()
    options: dict[int, str | None] = {pycurl.CAPATH: trusted.capath} if trusted.capath else {}
    if trusted.capath and trusted.openssl_cafile_env not in os.environ and any(Path(trusted.capath).glob("*.0")):
        options[pycurl.CAINFO] = None
    elif trusted.cafile:
        options[pycurl.CAINFO] = trusted.cafile
    return options
