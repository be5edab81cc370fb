"""Figures, targets and the arithmetic between them."""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

OURS, MEM0, HINDSIGHT = PRODUCTS = ("ours", "mem0", "hindsight")
_MORE_IS_BETTER = ("exchanges/s", "steps/s", "% of linear")

Result = TypeVar("Result")


class Invalid(Exception):
    """The work that was timed did not have its effect, so there is no figure."""


def require(holds: object, otherwise: str) -> None:
    if not holds:
        raise Invalid(otherwise)


@dataclass(frozen=True)
class Target:
    """Ours is no worse than `figure`; or with `peer`, that many times as good as the peer."""

    figure: float
    peer: str | None = None


@dataclass(frozen=True)
class Verdict:
    target: str
    met: bool | None
    """None if a figure that it needs was not taken."""


@dataclass(frozen=True)
class Row:
    label: str
    unit: str
    figures: dict[str, float]
    targets: Sequence[Target] = ()
    details: dict[str, object] = field(default_factory=dict)
    charted: bool = False

    @property
    def more_is_better(self) -> bool:
        return self.unit in _MORE_IS_BETTER

    def lead_over(self, peer: str) -> float | None:
        """How many times as good as the peer ours is."""
        if OURS not in self.figures or peer not in self.figures:
            return None
        ratio = self.figures[OURS] / self.figures[peer]
        return ratio if self.more_is_better else 1 / ratio

    def verdicts(self) -> list[Verdict]:
        return [self._verdict(target) for target in self.targets]

    def _verdict(self, target: Target) -> Verdict:
        if target.peer:
            lead = self.lead_over(target.peer)
            return Verdict(f"{target.figure:g}x {target.peer}", None if lead is None else lead >= target.figure)
        sign, words = (1, "at least") if self.more_is_better else (-1, "at most")
        ours = self.figures.get(OURS)
        return Verdict(f"{words} {target.figure:,g}", None if ours is None else sign * ours >= sign * target.figure)


def percentile(samples: Sequence[float], percent: float) -> float:
    """By nearest rank, so it is always a figure that was measured."""
    return sorted(samples)[max(math.ceil(len(samples) * percent / 100) - 1, 0)]


def slowdown(before: Row, after: Row) -> float:
    """By how many percent the same work takes longer."""
    ratio = after.figures[OURS] / before.figures[OURS]
    return 100 * ((1 / ratio if before.more_is_better else ratio) - 1)


def latency_row(
    label: str, samples: dict[str, list[float]], *targets: Target, percent: int = 50, charted: bool = False
) -> Row:
    """`samples` are milliseconds, by product."""
    figures = {name: percentile(taken, percent) for name, taken in samples.items()}
    spread: dict[str, object] = {
        name: {"samples": len(taken), **{f"p{rank}": percentile(taken, rank) for rank in (50, 95, 100)}}
        for name, taken in samples.items()
    }
    return Row(f"{label}, {'median' if percent == 50 else f'p{percent}'}", "ms", figures, targets, spread, charted)


def timed(call: Callable[..., Result], *arguments: object) -> tuple[float, Result]:
    """Milliseconds, and what it returned."""
    began = time.perf_counter()
    result = call(*arguments)
    return (time.perf_counter() - began) * 1000, result
