"""What a path may ask of any product."""

from collections.abc import Mapping, Sequence
from typing import Protocol

from benchmarks.conversations import Chats
from benchmarks.corpus import Person
from memory_workers.local.process import Process

HITS = 10
PATIENCE_SECONDS = 600


class Product(Protocol):
    @property
    def processes(self) -> Mapping[str, Process]: ...

    def absorb(self, chats: Chats) -> None:
        """Takes one exchange a call, as a chat makes them, and returns when all are searchable."""

    def stored(self, users: Sequence[str]) -> set[tuple[str, str]]:
        """The user and text of each of the model's facts that is stored with its vector."""

    def seed(self, people: Sequence[Person]) -> None: ...

    def search(self, user: str, query: str) -> tuple[float, list[str]]:
        """Milliseconds as its caller would see them, and the texts found."""
