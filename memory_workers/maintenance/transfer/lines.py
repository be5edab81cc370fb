"""An export as a file."""

from collections.abc import Iterator
from typing import IO, Any

import msgspec

from memory_workers.errors import InvalidInput

_LONGEST_LINE = 20_000_000


def read_export(file: IO[bytes]) -> Iterator[Any]:
    for number, line in enumerate(iter(lambda: file.readline(_LONGEST_LINE), b""), 1):
        if len(line) == _LONGEST_LINE:
            raise InvalidInput(f"Line {number:,} is longer than {_LONGEST_LINE:,} bytes.")
        try:
            if text := line.decode("utf-8-sig").strip():
                yield msgspec.json.decode(text)
        except UnicodeDecodeError:
            raise InvalidInput("The file is not UTF-8 text; save it as that, or write it with `export -o`.") from None
        except (msgspec.DecodeError, RecursionError):
            raise InvalidInput(f"Line {number:,} is not JSON. An export has one JSON object on each line.") from None
