"""How to start each product. A peer's second argument is its concurrency."""

from collections.abc import Callable
from contextlib import AbstractContextManager

from benchmarks.products.hindsight import running_hindsight
from benchmarks.products.mem0 import running_mem0
from benchmarks.products.ours import running_ours
from benchmarks.products.product import Product
from benchmarks.results import HINDSIGHT, MEM0, OURS

RUNNING: dict[str, Callable[..., AbstractContextManager[Product]]] = {
    OURS: running_ours,
    MEM0: running_mem0,
    HINDSIGHT: running_hindsight,
}
