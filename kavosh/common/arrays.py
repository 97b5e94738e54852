"""Bridges between Python, numpy and Arrow, without a copy where none is needed.

pyarrow's own (`pa.array`, `to_numpy`, scalars) import pandas, which costs more than a small run does.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
lazy import pyarrow.compute as pc

# An empty array may have no buffer to view.
ZERO = pa.py_buffer(bytes(8))


def to_arrow(values: NDArray[Any]) -> pa.Array:
    if values.dtype == np.bool_:
        bits = np.packbits(values, bitorder="little")
        return pa.Array.from_buffers(pa.bool_(), len(values), [None, pa.py_buffer(bits)])
    buffer = pa.py_buffer(np.ascontiguousarray(values))
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), [None, buffer])


def to_numpy(values: pa.Array | pa.ChunkedArray) -> NDArray[Any]:
    """A read-only view of numbers or booleans that hold no null."""
    values = whole(values)
    if pa.types.is_boolean(values.type):
        return to_numpy(values.cast(pa.uint8())).view(np.bool_)
    return np.from_dlpack(values if len(values) else pa.Array.from_buffers(values.type, 1, [None, ZERO]))[: len(values)]


def filled(values: pa.Array, gap: int) -> NDArray[Any]:
    """Whole numbers, with `gap` for each null."""
    if values.null_count:
        values = values.fill_null(to_arrow(np.array([gap])).cast(values.type)[0])
    return to_numpy(values)


def whole(values: pa.Array | pa.ChunkedArray) -> pa.Array:
    if not isinstance(values, pa.ChunkedArray):
        return values
    if values.num_chunks == 0:
        return pa.nulls(0, values.type)
    return values.chunk(0) if values.num_chunks == 1 else pa.concat_arrays(values.chunks)


def take(values: Any, positions: NDArray[Any]) -> Any:
    return values.take(to_arrow(positions))


def offsets_of(lengths: NDArray[Any]) -> NDArray[np.int64]:
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=offsets[1:])
    return offsets


def texts(strings: Sequence[str]) -> pa.Array:
    encoded = [string.encode() for string in strings]
    offsets = offsets_of(np.fromiter(map(len, encoded), np.int32, len(encoded))).astype(np.int32)
    return strings_of(offsets, np.frombuffer(b"".join(encoded), np.uint8))


def strings_of(offsets: NDArray[np.int32], text: NDArray[np.uint8]) -> pa.Array:
    return pa.StringArray.from_buffers(len(offsets) - 1, pa.py_buffer(offsets), pa.py_buffer(text))


def text(string: str) -> pa.Scalar:
    return texts([string])[0]


def joined(*parts: str | pa.Array) -> pa.Array:
    columns = [text(part) if isinstance(part, str) else part for part in parts]
    return pc.binary_join_element_wise(*columns, text(""))


def bytes_of(lines: pa.Array) -> pa.Buffer:
    _, offsets, data = lines.buffers()
    return data[: int(np.frombuffer(offsets, np.int32)[len(lines)])]
