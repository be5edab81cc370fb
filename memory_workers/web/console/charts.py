"""The geometry of a small line chart."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

HEIGHT = 100


@dataclass(frozen=True, slots=True)
class Chart:
    """SVG paths, one unit wide for each value and `HEIGHT` high."""

    width: int
    top: float
    line: str
    area: str


def draw(values: Sequence[float | None]) -> Chart:
    """The line breaks where a value is missing, so that an outage does not look like calm."""
    top = _round_above(max((value for value in values if value), default=1))
    points = [None if value is None else (x, HEIGHT * (1 - value / top)) for x, value in enumerate(values)]
    line, area = "", ""
    for _, stretch in groupby(points, key=lambda point: point is None):
        if run := [point for point in stretch if point]:
            left, right = run[0][0], run[-1][0] + 1
            path = f"M{left},{run[0][1]:.1f}" + "".join(f"L{x + 0.5},{y:.1f}" for x, y in run) + f"H{right}"
            line, area = line + path, f"{area}{path}V{HEIGHT}H{left}Z"
    return Chart(len(values), top, line, area)


def _round_above(value: float) -> float:
    magnitude = 10.0 ** math.floor(math.log10(max(value, 1)))
    return next(step * magnitude for step in (1, 2, 5, 10) if step * magnitude >= value)
