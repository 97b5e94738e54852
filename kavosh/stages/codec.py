"""Messages as bytes, for the runners that send them. They are JSON and plain arrays: never a pickle."""

import importlib
import io
import json
import sys
from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from kavosh.errors import JobError
from kavosh.stages.messages import Message

CODEC = pa.Codec("zstd", 1)
SCALARS = (str, int, float, bool, type(None))


def to_bytes(message: Message) -> bytes:
    held: list[NDArray[Any]] = []
    packed = io.BytesIO()
    packed.write(json.dumps([to_json(message, held), len(held)]).encode() + b"\n")
    for array in held:
        np.save(packed, array, allow_pickle=False)
    return packed.tell().to_bytes(8) + CODEC.compress(packed.getbuffer(), asbytes=True)


def from_bytes(payload: bytes) -> Any:
    packed = io.BytesIO(CODEC.decompress(memoryview(payload)[8:], int.from_bytes(payload[:8]), asbytes=True))
    described, size = json.loads(packed.readline())
    return from_json(described, [np.load(packed, allow_pickle=False) for _ in range(size)])


def to_json(value: Any, held: list[NDArray[Any]]) -> Any:
    """Whatever JSON has no form for becomes an object whose one key says what it is. Arrays are added to `held`."""
    if isinstance(value, SCALARS):
        return value
    if isinstance(value, list):
        return [each if isinstance(each, SCALARS) else to_json(each, held) for each in value]
    if isinstance(value, dict):
        return {"dict": {name: to_json(each, held) for name, each in value.items()}}
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, np.ndarray):
        return array_to_json(value, held)
    if isinstance(value, pa.Array):
        return {"column": to_json(pa.Table.from_arrays([value], [""]), held)}
    if isinstance(value, pa.Table):
        with pa.ipc.new_stream(sink := pa.BufferOutputStream(), value.schema) as writer:
            writer.write(value)
        return {"table": array_to_json(np.frombuffer(sink.getvalue(), np.uint8), held)}
    if type(value) is tuple:
        return {"tuple": to_json(list(value), held)}
    names = [each.name for each in fields(value)] if is_dataclass(value) else value._fields
    return {
        f"{type(value).__module__}:{type(value).__name__}": {
            name: to_json(getattr(value, name), held) for name in names
        }
    }


def array_to_json(array: NDArray[Any], held: list[NDArray[Any]]) -> Any:
    """Whole numbers travel as narrow as they fit, and rising ones, such as offsets, as their steps from the first."""
    if array.dtype.names:
        return {"records": {name: array_to_json(array[name], held) for name in array.dtype.names}}
    dtype, first = array.dtype.str, None
    if array.dtype == np.int64 and array.ndim == 1 and len(array) and (array[1:] >= array[:-1]).all():
        first, array = int(array[0]), np.diff(array, prepend=array[0])
    if array.dtype.kind in "iu" and array.min(initial=0) >= 0:
        array = array.astype(np.min_scalar_type(array.max(initial=0)), copy=False)
    # All first bytes, then all second ones. The high ones then compress to next to nothing.
    planes = np.ascontiguousarray(array).reshape(-1).view(np.uint8).reshape(-1, array.itemsize).T
    held.append(np.ascontiguousarray(planes))
    return {"array": [len(held) - 1, array.dtype.str, list(array.shape), dtype, first]}


def array_from_json(planes: NDArray[Any], sent: str, shape: list[int], dtype: str, first: int | None) -> NDArray[Any]:
    array = np.stack(list(planes), axis=1).view(sent).reshape(shape).astype(dtype, copy=False)
    if first is not None:
        array[0] = first
        np.cumsum(array, out=array)
    return array


def from_json(stored: Any, held: list[NDArray[Any]]) -> Any:
    if isinstance(stored, list):
        return [each if isinstance(each, SCALARS) else from_json(each, held) for each in stored]
    if not isinstance(stored, dict):
        return stored
    ((kind, content),) = stored.items()
    if kind == "array":
        return array_from_json(held[content[0]], *content[1:])
    if kind == "table":
        return pa.ipc.open_stream(pa.py_buffer(from_json(content, held))).read_all()
    if kind == "column":
        return from_json(content, held).column(0).combine_chunks()
    if kind == "tuple":
        return tuple(from_json(content, held))
    parts = {name: from_json(each, held) for name, each in content.items()}
    if kind == "records":
        return records_of(parts)
    return parts if kind == "dict" else class_named(kind)(**parts)


def records_of(columns: dict[str, NDArray[Any]]) -> NDArray[Any]:
    dtype = np.dtype([(name, column.dtype) for name, column in columns.items()], align=True)
    records = np.empty(len(next(iter(columns.values()))), dtype)
    for name, column in columns.items():
        records[name] = column
    return records


def class_named(kind: str) -> Any:
    """Only a record of plain fields can be made, from Kavosh or from a module that the task has imported itself."""
    module, _, name = kind.partition(":")
    found: Any = getattr(
        importlib.import_module(module) if module.startswith("kavosh.") else sys.modules.get(module), name, None
    )
    if not (is_dataclass(found) or hasattr(found, "_fields")):
        raise JobError(f"A task was sent a {kind}, which it does not know. Build the environment again.")
    return found
