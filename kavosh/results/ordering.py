"""Best first: by the measure, then the higher count, then fewer items, then the items' text."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from kavosh import arrays
from kavosh.engine import sorting
from kavosh.engine.families import Masks
from kavosh.engine.types import Ints
from kavosh.parallel import in_threads, interruptibly
from kavosh.results import tables
from kavosh.results.contingency import Contingency

ROWS_PER_BATCH = 2**17
TIE_BREAKERS = ("items", "antecedent", "antecedent_absent", "consequent")


def scores_of(table: pa.Table, by: str, total: int) -> Any:
    counts = arrays.to_numpy(table["count"])
    if by == "count":
        return counts
    antecedent, consequent = (arrays.to_numpy(table[name]) for name in ("antecedent_count", "consequent_count"))
    return Contingency(counts, antecedent, consequent, total).scores(by)


def dense_ranks(*keys: Any) -> Ints:
    """Number the distinct combinations of the keys in rising order, the first key the most significant."""
    ranks = None
    for key in keys:
        if key.dtype.kind == "i" and len(key) and int(key.max()) - int(key.min()) <= 4 * len(key):
            shifted = key - key.min()
            own = (np.cumsum(np.bincount(shifted) > 0) - 1)[shifted]
        else:
            own = np.unique(key, return_inverse=True)[1]
        ranks = own if ranks is None else dense_ranks(ranks * (own.max(initial=0) + 1) + own)
    assert ranks is not None
    return ranks


def best_first(table: pa.Table, by: str, total: int, threads: int, limit: int | None = None) -> Iterator[pa.Table]:
    """The best rows in order, in batches, with the items of each list in text order."""
    if limit and len(table) > limit:
        scores = interruptibly(lambda: scores_of(table, by, total))
        table = table.filter(arrays.to_arrow(scores >= np.partition(scores, -limit)[-limit]))
    if not len(table):
        yield table
        return
    batches = list(in_threads(with_sorted_lists, table.to_batches(ROWS_PER_BATCH), threads))
    table = interruptibly(pa.Table.from_batches(batches).combine_chunks)
    del batches
    order = interruptibly(lambda: order_of(table, by, total, threads))[:limit]
    runs = (order[start : start + ROWS_PER_BATCH] for start in range(0, len(order), ROWS_PER_BATCH))
    yield from in_threads(lambda rows: arrays.take(table, rows), runs, threads)


def with_sorted_lists(batch: pa.RecordBatch) -> pa.RecordBatch:
    for name in tables.list_columns(batch):
        offsets, ids = tables.masks_of(batch[name])
        in_order = tables.lists(Masks(offsets, sorting.sorted_within(offsets, ids)), batch[name].values.dictionary)
        batch = batch.set_column(batch.schema.get_field_index(name), name, in_order)
    return batch


def order_of(table: pa.Table, by: str, total: int, threads: int) -> Ints:
    sides = [tables.masks_of(arrays.whole(table[name])) for name in TIE_BREAKERS if name in table.column_names]
    if "consequent_absent" in table.column_names:
        lacks = arrays.to_numpy(table["consequent_absent"]).astype(sides[0].items.dtype)
        sides.append(Masks(np.arange(len(table) + 1, dtype=np.int32), lacks))
    lengths = sum(np.diff(side.offsets).astype(np.int64) for side in sides)
    keys = [-arrays.to_numpy(table["count"]), lengths]
    ranks = dense_ranks(*keys) if by == "count" else dense_ranks(-scores_of(table, by, total), *keys)
    return sorting.order_by_rank_and_lists(ranks, sides, threads)
