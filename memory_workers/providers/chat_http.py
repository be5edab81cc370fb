"""One request through the OpenAI SDK, with what the SDK lacks: a deadline for the whole call and a bounded reply."""

import time
from collections.abc import Iterator
from queue import Empty, SimpleQueue
from threading import Thread

import httpx2
import openai

from memory_workers.errors import ProviderUnavailable
from memory_workers.settings import PREFIX

_LARGEST_REPLY = 4 * 2**20
_OWN_HEADERS = {"content-length", "content-type", "accept", "user-agent"}


class Endpoint:
    def __init__(self, base_url: str, key: str) -> None:
        self._key = key
        client = httpx2.Client(
            limits=httpx2.Limits(max_connections=None, max_keepalive_connections=None),
            event_hooks={"request": [self._set_headers], "response": [_bound]},
        )
        self._sdk = openai.OpenAI(base_url=base_url, api_key="unused", max_retries=0, http_client=client)

    def post(self, body: dict[str, object], seconds: float) -> httpx2.Response:
        """The response, whatever its status. The SDK's timeout is per read, so the call gets a thread to outwait."""
        if seconds <= 0:
            raise _too_slow()
        outcome: SimpleQueue[httpx2.Response | Exception] = SimpleQueue()
        Thread(target=self._send, args=(body, seconds, outcome), daemon=True).start()
        try:
            result = outcome.get(timeout=seconds)
        except Empty:
            raise _too_slow() from None
        if isinstance(result, httpx2.Response):
            return result
        if isinstance(result, openai.APITimeoutError):
            raise _too_slow()
        cause = result.__cause__ or result
        if isinstance(cause, ProviderUnavailable):
            raise cause
        if isinstance(result, openai.APIConnectionError | httpx2.HTTPError):
            raise ProviderUnavailable(
                f"The chat endpoint did not answer ({type(cause).__name__}); check {PREFIX}LLM_BASE_URL."
            )
        raise result

    def _send(self, body: dict[str, object], seconds: float, outcome: SimpleQueue[httpx2.Response | Exception]) -> None:
        # The typed `create` would spend a third more CPU on building objects that nobody reads.
        try:
            outcome.put(
                self._sdk.post("/chat/completions", body=body, cast_to=httpx2.Response, options={"timeout": seconds})
            )
        except openai.APIStatusError as error:
            outcome.put(error.response)
        except Exception as error:  # noqa: BLE001 - raised again in the caller's thread
            outcome.put(error)

    def _set_headers(self, request: httpx2.Request) -> None:
        """The SDK adds credentials from OPENAI_* variables, which may belong to another service than this one."""
        for name in set(request.headers) - _OWN_HEADERS:
            del request.headers[name]
        request.headers["Host"] = request.url.netloc.decode()
        if self._key:
            request.headers["Authorization"] = f"Bearer {self._key}"


def _too_slow() -> ProviderUnavailable:
    return ProviderUnavailable(
        f"The chat endpoint did not finish in time. If it is merely slow, raise {PREFIX}LLM_TIMEOUT_SECONDS "
        f"or lower {PREFIX}LLM_CALLS_IN_FLIGHT."
    )


def _bound(response: httpx2.Response) -> None:
    assert isinstance(response.stream, httpx2.SyncByteStream)
    response.stream = _BoundedBody(response.stream, response.request.extensions["timeout"]["read"])


class _BoundedBody(httpx2.SyncByteStream):
    """Also ends the thread of a call that its caller has given up on."""

    def __init__(self, body: httpx2.SyncByteStream, seconds: float) -> None:
        self._body = body
        self._deadline = time.monotonic() + seconds

    def __iter__(self) -> Iterator[bytes]:
        size = 0
        for chunk in self._body:
            size += len(chunk)
            if size > _LARGEST_REPLY:
                raise ProviderUnavailable(f"The chat endpoint sent over 4 MB; check {PREFIX}LLM_BASE_URL.")
            if time.monotonic() > self._deadline:
                raise _too_slow()
            yield chunk

    def close(self) -> None:
        self._body.close()
