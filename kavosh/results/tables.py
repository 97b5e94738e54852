"""Build the Arrow record batches of a result. Lists hold ids into one array of names, in text order."""

import gc
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa

from kavosh import arrays, measures
from kavosh.engine.families import Masks
from kavosh.engine.types import Flags, Ints
from kavosh.results.contingency import Contingency


def id_type(names: int) -> type[np.signedinteger[Any]]:
    """Ids are most of a large result, so they are as narrow as they can be."""
    return np.int8 if names <= 2**7 else np.int16 if names <= 2**15 else np.int32


def typed_names(names: Sequence[str], item_type: str) -> pa.Array:
    texts = arrays.texts(names)
    return texts if item_type == "string" else texts.cast(pa.type_for_alias(item_type))


def lists(masks: Masks, names: pa.Array) -> pa.Array:
    items = pa.DictionaryArray.from_arrays(arrays.to_arrow(masks.items), names, safe=False)
    offsets = pa.py_buffer(masks.offsets)
    return pa.Array.from_buffers(pa.list_(items.type), len(masks.offsets) - 1, [None, offsets], children=[items])


def masks_of(column: pa.Array) -> Masks:
    offsets = arrays.to_numpy(column.offsets)
    return Masks(offsets - offsets[0], arrays.to_numpy(column.values.indices)[offsets[0] : offsets[-1]])


def part_of(masks: Masks, kept: Flags) -> Masks:
    return Masks(arrays.offsets_of(kept)[masks.offsets].astype(np.int32), masks.items[kept])


def itemset_batch(items: pa.Array, counts: Ints, total: int) -> pa.RecordBatch:
    columns = [items, arrays.to_arrow(counts), arrays.to_arrow(counts / total)]
    return pa.RecordBatch.from_arrays(columns, ["items", "count", "support"])


def rule_batch(sides: dict[str, pa.Array], table: Contingency, extra: Sequence[str]) -> pa.RecordBatch:
    """`sides` holds the columns that say what each rule is."""
    both, antecedent, consequent = table.counts
    numbers = {"count": both} | {measure.name: measure.compute(table) for measure in measures.STANDARD}
    numbers |= {"antecedent_count": antecedent, "consequent_count": consequent}
    numbers |= {name: table.measure(name) for name in extra}
    columns = sides | {name: arrays.to_arrow(values) for name, values in numbers.items()}
    return pa.RecordBatch.from_arrays(list(columns.values()), list(columns))


def is_count(column: str) -> bool:
    return column.endswith("count") or column in ("prospects", "rank")


def list_columns(table: pa.Table | pa.RecordBatch) -> list[str]:
    return [field.name for field in table.schema if pa.types.is_list(field.type)]


def decoded(table: pa.Table) -> pa.Table:
    """With the items themselves in place of their ids."""
    for name in list_columns(table):
        plain = table[name].cast(pa.list_(table[name].type.value_type.value_type))
        table = table.set_column(table.schema.get_field_index(name), name, plain)
    return table


@contextmanager
def collector_paused() -> Iterator[None]:
    """The garbage collector would walk millions of new containers again and again."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if not gc.get_freeze_count():  # This makes them old without a walk. It would thaw what the caller froze.
            gc.freeze()
            gc.unfreeze()
        if was_enabled:
            gc.enable()


@collector_paused()
def python_lists(column: pa.ChunkedArray) -> list[list[Any]]:
    """Like `to_pylist`, but with one object for each distinct item."""
    rows: list[list[Any]] = []
    names = np.array(column.chunk(0).values.dictionary.to_pylist() if column.num_chunks else [], object)
    for chunk in column.chunks:
        offsets, ids = masks_of(chunk)
        items = names[ids].tolist()
        rows += [items[start:end] for start, end in pairwise(offsets.tolist())]
    return rows
