"""Reads the pairs of facts that a model's reply names."""

from collections.abc import Container, Iterator, Sequence


def named_pairs(given: Sequence[object], handles: Container[str]) -> Iterator[tuple[str, str]]:
    """The entries that are two different handles of the prompt."""
    for pair in given:
        if isinstance(pair, list) and len(pair) == 2:
            first, second = (f"F{str(handle).strip().upper().removeprefix('F')}" for handle in pair)
            if first != second and first in handles and second in handles:
                yield first, second
