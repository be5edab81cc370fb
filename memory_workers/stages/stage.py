"""What a stage is."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field

from sqlalchemy import Connection

from memory_workers.backend import Backend
from memory_workers.inbox.jobs import Owed
from memory_workers.inbox.leases import Batch, Limits
from memory_workers.metrics import Series
from memory_workers.settings import Settings


@dataclass(frozen=True, slots=True)
class Outcome:
    write: Callable[[Connection], list[Owed]]
    """Runs in the transaction that ends the batch's jobs, under its owners' locks. Returns the work that follows."""
    counts: Counter[Series] = field(default_factory=Counter)
    """Added to the metrics once that has committed."""


@dataclass(frozen=True, slots=True)
class Stage:
    limits: Callable[[Settings], Limits]
    prepare: Callable[[Backend, Batch], Outcome]
    """The slow part. It holds no connection while it calls a model, and writes nothing."""
