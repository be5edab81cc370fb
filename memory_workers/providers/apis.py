"""What sets the two OpenAI-compatible APIs apart."""

from dataclasses import dataclass

from memory_workers.settings import PREFIX


@dataclass(frozen=True, slots=True)
class Api:
    name: str
    path: str
    largest_reply_megabytes: int
    group: str
    """How the names of its settings begin."""
    pace: str
    """The setting that sets the rate of calls."""
    options: str
    """The setting that a server may not understand."""


CHAT = Api("chat", "/chat/completions", 4, f"{PREFIX}LLM_", "CALLS_PER_MINUTE", "OPTIONS")
EMBEDDING = Api("embedding", "/embeddings", 256, f"{PREFIX}EMBEDDING_", "BATCH_SIZE", "DIMENSIONS")
