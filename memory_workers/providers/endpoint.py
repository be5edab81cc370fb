"""Posting to a model's endpoint.

libcurl does it, for what Python's clients lack: a deadline for the whole call, which a dripping server cannot outlast,
and a cost that stays small with a hundred calls in flight.
"""

import math
import ssl
from contextlib import suppress
from urllib.parse import urlsplit
from urllib.request import getproxies_environment

import pycurl

from memory_workers.errors import Misconfigured, ProviderUnavailable
from memory_workers.providers.apis import Api
from memory_workers.providers.failures import failure


class Endpoint:
    """Safe to share between threads. It connects on first use, so it may be made before a fork."""

    def __init__(self, api: Api, base_url: str, key: str) -> None:
        if not (key.isascii() and key.isprintable()):
            raise Misconfigured(f"{api.group}API_KEY holds a character that no key has; paste it again.")
        self.base_url = _checked(api, base_url.strip().rstrip("/").removesuffix(api.path))
        self._api = api
        # Unless `Expect` is blanked, libcurl asks leave to send a large body, and waits a second for it.
        self._headers = ["Content-Type: application/json", "Expect:"] + [f"Authorization: Bearer {key}"] * bool(key)
        self._idle: list[pycurl.Curl] = []

    def post(self, body: bytes, seconds: float) -> bytes:
        """The body of a successful reply. A redirect is not followed, since it would take the user's words along."""
        if seconds <= 0:
            raise self._unanswered(pycurl.E_OPERATION_TIMEDOUT)
        received, most = bytearray(), self._api.largest_reply_megabytes * 2**20

        def receive(chunk: bytes) -> int:
            received.extend(chunk)
            return len(chunk) if len(received) <= most else 0

        curl = self._take()
        try:
            curl.setopt(pycurl.POSTFIELDS, body)
            curl.setopt(pycurl.TIMEOUT_MS, math.ceil(seconds * 1000))
            curl.setopt(pycurl.WRITEFUNCTION, receive)
            curl.perform()
            if not 200 <= (status := curl.getinfo(pycurl.RESPONSE_CODE)) < 300:
                raise failure(self._api, status, bytes(received), curl.getinfo(pycurl.RETRY_AFTER) or None)
            return bytes(received)
        except pycurl.error as error:
            raise self._unanswered(int(error.args[0])) from None
        finally:
            received.clear()  # the idle handle still refers to it
            self._idle.append(curl)

    def _take(self) -> pycurl.Curl:
        """Each handle keeps one connection alive."""
        with suppress(IndexError):
            return self._idle.pop()
        curl, trusted = pycurl.Curl(), ssl.get_default_verify_paths()
        curl.setopt(pycurl.URL, (self.base_url + self._api.path).encode())
        curl.setopt(pycurl.HTTPHEADER, self._headers)
        curl.setopt(pycurl.USERAGENT, "memory-workers")
        curl.setopt(pycurl.ACCEPT_ENCODING, "")
        curl.setopt(pycurl.NOSIGNAL, True)
        # libcurl reads NO_PROXY and the like itself, but neither HTTP_PROXY in capitals nor SSL_CERT_FILE.
        proxy = getproxies_environment().get(urlsplit(self.base_url).scheme)
        for option, value in ((pycurl.PROXY, proxy), (pycurl.CAINFO, trusted.cafile), (pycurl.CAPATH, trusted.capath)):
            if value:
                curl.setopt(option, value)
        return curl

    def _unanswered(self, code: int) -> ProviderUnavailable:
        api = self._api
        match code:
            case pycurl.E_OPERATION_TIMEDOUT:
                told = f"did not finish in time; if it is merely slow, raise {api.group}TIMEOUT_SECONDS"
            case pycurl.E_WRITE_ERROR:
                told = f"sent over {api.largest_reply_megabytes} MB; check {api.group}BASE_URL"
            case pycurl.E_PEER_FAILED_VERIFICATION:
                told = "has a certificate that is not trusted; if its authority is private, name it in SSL_CERT_FILE"
            case _:
                told = f"did not answer ({pycurl.easy_strerror(code)}); check {api.group}BASE_URL"
        return ProviderUnavailable(f"The {api.name} endpoint {told}.")


def _checked(api: Api, url: str) -> str:
    with suppress(ValueError):
        parts = urlsplit(url)
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and url.isprintable():
            return url
    raise Misconfigured(f"{api.group}BASE_URL must look like https://host/v1.")
