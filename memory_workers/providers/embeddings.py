"""Turns texts into unit vectors, with the local model or an OpenAI-compatible endpoint."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from memory_workers.settings import Settings

Vectors = NDArray[np.float32]


class Embedder(Protocol):
    @property
    def model_id(self) -> str:
        """Stored beside each vector, because vectors of two models cannot be compared."""

    def prepare(self) -> None:
        """Does the one-time work (download, load), so that a caller can keep it outside a deadline."""

    def embed(self, texts: Sequence[str], deadline: float | None = None) -> Vectors:
        """One unit row per text. Raises ProviderUnavailable for an outage, and BadReply when a text is to blame.

        It waits for no endpoint or download past `deadline`, a time on the monotonic clock.
        """


def load_embedder(settings: Settings) -> Embedder:
    """Cheap: nothing is loaded or contacted before the first use."""
    if settings.embedding_base_url:
        from memory_workers.providers.embeddings_remote import RemoteEmbedder

        return RemoteEmbedder(settings)

    from memory_workers.providers.embeddings_local import LocalEmbedder

    return LocalEmbedder(settings)
