"""Tables, JSON and progress bars. What users wrote is shown as text: never as markup or terminal control codes."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from typing import TYPE_CHECKING, TypeVar

import click
import msgspec

if TYPE_CHECKING:
    from rich.console import Console

Item = TypeVar("Item")

_CONTROL_CODES = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_UNWRAPPED_WIDTH = 10_000


def print_json(value: object) -> None:
    click.echo(msgspec.json.format(msgspec.json.encode(value)))


def print_text(text: str) -> None:
    click.echo(harmless(text))


def print_table(
    headers: Sequence[str], rows: Iterable[Sequence[object]], *, title: str | None = None, empty: str = "None."
) -> None:
    """A column whose header ends in "id" is never wrapped, so that its cells can be copied."""
    from rich import box
    from rich.table import Table

    console = _console()
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for header in headers:
        table.add_column(header, overflow="fold", no_wrap=header.endswith("id"))
    for row in rows:
        table.add_row(*map(cell, row))
    if title:
        console.print(harmless(title), style="bold")
    console.print(table if table.rows else empty)


@contextmanager
def progress_bar(description: str, total: int | None = None) -> Iterator[Callable[[int, int | None], None]]:
    """Gives a function that takes how much is done, and of how much. The bar shows only on a terminal."""
    from rich.progress import MofNCompleteColumn, Progress

    console = _console(stderr=True)
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as progress:
        task = progress.add_task(description, total=total)
        yield lambda done, of: progress.update(task, completed=done, total=of)


def counted(description: str, items: Iterable[Item]) -> Iterator[Item]:
    """Shows how many have been taken, where the total is not known."""
    with progress_bar(description) as show:
        for count, item in enumerate(items, 1):
            show(count, None)
            yield item


def cell(value: object) -> str:
    match value:
        case None:
            return ""
        case datetime():
            return value.astimezone().strftime("%Y-%m-%d %H:%M")
        case float():
            return f"{value:.2f}"
        case list() | tuple():
            return ", ".join(map(cell, value))
        case _:
            return harmless(str(value))


def harmless(text: str) -> str:
    return _CONTROL_CODES.sub("\ufffd", text.replace("\r\n", "\n"))


def _console(stderr: bool = False) -> Console:
    from rich.console import Console

    console = Console(stderr=stderr, markup=False, emoji=False, highlight=False)
    if not console.is_terminal:
        console.width = _UNWRAPPED_WIDTH  # one row a line, for grep
    return console
