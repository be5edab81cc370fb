"""Has Postgres send a column of many rows as one value, since the driver's cost is by the value."""

from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

Number = Literal["bool", "int4", "int8", "float4", "float8"]

SEPARATOR = b"\0"
"""No stored text can hold it."""
_TYPES: dict[Number, type] = {
    "bool": np.bool_,
    "int4": np.int32,
    "int8": np.int64,
    "float4": np.float32,
    "float8": np.float64,
}


def pack_numbers(expression: str, kind: Number) -> str:
    """The SQL. The expression may never be null, here or for texts, since its row would be left out."""
    return f"string_agg({kind}send({expression}), '')"


def pack_texts(expression: str) -> str:
    return f"string_agg(textsend({expression}), decode('{SEPARATOR.hex()}', 'hex'))"


def unpack_numbers(packed: bytes, kind: Number) -> NDArray[Any]:
    return np.frombuffer(packed, np.dtype(_TYPES[kind]).newbyteorder(">")).astype(_TYPES[kind])


def unpack_texts(packed: bytes, encoding: str) -> list[str]:
    return packed.decode(encoding).split(SEPARATOR.decode())
