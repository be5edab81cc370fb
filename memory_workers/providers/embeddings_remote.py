"""Embeddings from an OpenAI-compatible endpoint.

It speaks HTTP itself: every search waits for this call, and the SDK costs more than a nearby server takes to answer.
"""

import time
from base64 import b64decode
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property, partial

import httpx2
import msgspec
import numpy as np

from memory_workers.background import in_background
from memory_workers.errors import BadReply, Misconfigured, ProviderUnavailable
from memory_workers.providers.embeddings import Vectors
from memory_workers.providers.failures import Unexplained, failure
from memory_workers.providers.tokens import truncate_tokens
from memory_workers.settings import PREFIX, Settings

_LARGEST_REPLY = 256 * 2**20
_TOO_SLOW = f"The embedding endpoint did not finish in time; see {PREFIX}EMBEDDING_TIMEOUT_SECONDS."


class _Row(msgspec.Struct):
    embedding: str | list[float]
    index: int = 0


class _Reply(msgspec.Struct):
    data: list[_Row]


class RemoteEmbedder:
    def __init__(self, settings: Settings) -> None:
        if not settings.embedding_model:
            raise Misconfigured(f"Set {PREFIX}EMBEDDING_MODEL to a model that {PREFIX}EMBEDDING_BASE_URL serves.")
        if not (settings.embedding_api_key.isascii() and settings.embedding_api_key.isprintable()):
            raise Misconfigured(f"{PREFIX}EMBEDDING_API_KEY holds a character that no key has; paste it again.")
        self._settings = settings
        self._url = _url(settings.embedding_base_url)
        self._options: dict[str, object] = {"model": settings.embedding_model, "encoding_format": "base64"}
        self._size = settings.embedding_dimensions
        self.model_id = settings.embedding_model
        if self._size:
            self._options["dimensions"] = self._size
            self.model_id += f"@{self._size}"

    def prepare(self) -> None:
        _ = self._client

    def embed(self, texts: Sequence[str]) -> Vectors:
        inputs, step = [self._fit(text) for text in texts], self._settings.embedding_batch_size
        batches = [self._embed_batch(inputs[start : start + step]) for start in range(0, len(inputs), step)]
        return np.concatenate(batches) if batches else np.empty((0, self._size), np.float32)

    @cached_property
    def _client(self) -> httpx2.Client:
        key = self._settings.embedding_api_key
        headers = {"Content-Type": "application/json"} | ({"Authorization": f"Bearer {key}"} if key else {})
        return httpx2.Client(headers=headers, timeout=self._settings.embedding_timeout_seconds)

    def _fit(self, text: str) -> str:
        limit = self._settings.embedding_input_tokens
        fitted = text if len(text.encode()) <= limit else truncate_tokens(text, limit)
        return fitted if fitted.strip() else "."  # endpoints refuse an empty input

    def _embed_batch(self, inputs: list[str]) -> Vectors:
        with suppress(Unexplained):
            return self._call(inputs)
        # A wrong setting and a poisonous text both give a bare 400 or 500. A harmless call tells them apart.
        try:
            self._call(["Hello."])
        except Unexplained:
            # Some servers refuse base64, or answer it with no vectors, and serve lists of numbers well.
            if self._options.pop("encoding_format", None) is None:
                raise
            return self._embed_batch(inputs)
        try:
            return self._call(inputs)
        except Unexplained:
            raise BadReply(
                "The embedding endpoint failed twice on these texts, though it serves others. "
                f"If that recurs, lower {PREFIX}EMBEDDING_BATCH_SIZE or {PREFIX}EMBEDDING_INPUT_TOKENS."
            ) from None

    def _call(self, inputs: list[str]) -> Vectors:
        vectors = _vectors(self._post(msgspec.json.encode(self._options | {"input": inputs})), len(inputs))
        self._size = self._size or vectors.shape[1]
        if vectors.shape[1] != self._size:
            raise ProviderUnavailable(
                f"The embedding endpoint gave vectors of size {vectors.shape[1]} instead of {self._size}. "
                f"If its model changed, give {PREFIX}EMBEDDING_MODEL the new name."
            )
        lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
        if not (np.isfinite(lengths) & (lengths > 0)).all():
            raise BadReply("The embedding endpoint gave a vector that is zero or not a number.")
        unit: Vectors = vectors / lengths
        return unit

    def _post(self, request: bytes) -> bytes:
        """The client's timeout is per read, so a server that drips its headers would outlast it."""
        reply = in_background(partial(self._exchange, request))
        try:
            return reply.result(self._settings.embedding_timeout_seconds)
        except TimeoutError:
            raise ProviderUnavailable(_TOO_SLOW) from None

    def _exchange(self, request: bytes) -> bytes:
        deadline, body = time.monotonic() + self._settings.embedding_timeout_seconds, bytearray()
        try:
            with self._client.stream("POST", self._url, content=request) as response:
                for chunk in response.iter_bytes():
                    body += chunk
                    if time.monotonic() > deadline or len(body) > _LARGEST_REPLY:
                        raise ProviderUnavailable(_TOO_SLOW)
        except httpx2.HTTPError as error:
            raise ProviderUnavailable(f"The embedding endpoint did not answer ({type(error).__name__}).") from None
        if not response.is_success:
            waits = {"retry-after": response.headers.get("retry-after", "")}
            raise failure(httpx2.Response(response.status_code, headers=waits, content=bytes(body)), "embedding")
        return bytes(body)


def _url(base: str) -> httpx2.URL:
    with suppress(httpx2.InvalidURL):
        url = httpx2.URL(f"{base.rstrip('/').removesuffix('/embeddings')}/embeddings")
        if url.scheme in ("http", "https") and url.host:
            return url
    raise Misconfigured(f"{PREFIX}EMBEDDING_BASE_URL must look like https://host/v1.")


def _vectors(body: bytes, count: int) -> Vectors:
    """Servers that do not know base64 answer with lists of numbers."""
    try:
        rows = [row.embedding for row in sorted(msgspec.json.decode(body, type=_Reply).data, key=lambda row: row.index)]
        vectors = np.array([np.frombuffer(b64decode(r), "<f4") if isinstance(r, str) else r for r in rows], np.float32)
    except ValueError:
        raise ProviderUnavailable(
            f"The reply holds no vectors of one size; check {PREFIX}EMBEDDING_BASE_URL."
        ) from None
    if not rows:
        raise Unexplained(f"The embedding endpoint gave no vectors; check {PREFIX}EMBEDDING_MODEL.")
    if len(vectors) != count:
        raise BadReply(f"The embedding endpoint gave {len(vectors)} vectors for {count} texts.")
    return vectors
