"""The read path: routes a query, ranks what is remembered and fits it into a prompt."""

from memory_workers.recall.recaller import Recaller

__all__ = ["Recaller"]
