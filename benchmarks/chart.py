"""A panel of bars for each headline row, as SVG."""

import math
from collections.abc import Iterator, Sequence
from html import escape

from benchmarks.report import NAMES, figure
from benchmarks.results import OURS, Row

_COLUMNS, _WIDTH, _HEIGHT, _MARGIN = 2, 400, 108, 16
_BAR_START, _LONGEST_BAR, _BAR_PITCH = 108, 220, 19
_INK, _FAINT, _OUR_BAR, _PEER_BAR = "#1f2328", "#59636e", "#0969da", "#afb8c1"


def chart(rows: Sequence[Row]) -> str:
    width, height = _COLUMNS * _WIDTH + _MARGIN, math.ceil(len(rows) / _COLUMNS) * _HEIGHT + _MARGIN
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="0 0 {width} {height}" '
        f'font-family="sans-serif" font-size="12" fill="{_INK}" role="img">',
        "<title>memory-workers beside mem0 and Hindsight</title>",
        '<rect width="100%" height="100%" fill="#fff"/>',
    ]
    for place, row in enumerate(rows):
        down, across = divmod(place, _COLUMNS)
        lines += [
            f'<g transform="translate({_MARGIN + across * _WIDTH} {_MARGIN + down * _HEIGHT})">',
            *_panel(row),
            "</g>",
        ]
    return "\n".join([*lines, "</svg>\n"])


def _panel(row: Row) -> Iterator[str]:
    better = "more" if row.more_is_better else "less"
    yield f'<text y="12" font-weight="bold">{escape(row.label)}</text>'
    yield f'<text y="27" fill="{_FAINT}">{escape(row.unit)}; {better} is better</text>'
    for place, (name, value) in enumerate(row.figures.items()):
        top, length = 35 + place * _BAR_PITCH, max(_LONGEST_BAR * value / max(row.figures.values()), 1)
        colour = _OUR_BAR if name == OURS else _PEER_BAR
        yield f'<text y="{top + 11}">{NAMES[name]}</text>'
        yield f'<rect x="{_BAR_START}" y="{top}" width="{length:.1f}" height="14" fill="{colour}"/>'
        yield f'<text x="{_BAR_START + length + 5:.1f}" y="{top + 11}">{figure(value)}</text>'
