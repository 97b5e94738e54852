"""The view over files. The dimension tables are small, so they become arrays that sales look their keys up in."""

from collections import Counter
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from kavosh.baskets import cells
from kavosh.baskets.item_codes import ItemCoder
from kavosh.common import arrays
from kavosh.common.parallel import in_threads
from kavosh.kernels.types import NO_ID, Ids, Ints
from kavosh.sources.source import Piece
from tpcds import tables
from tpcds.tables import CHANNELS, NULL
from tpcds.view import COUNTED, LEVELS, View

SCHEMA = pa.schema({"basket": pa.int64(), "item": pa.dictionary(pa.int32(), pa.string())})


class Lookups(NamedTuple):
    """By surrogate key: an item's place in `names`, the places of demographics, and a customer's demographics."""

    names: list[str]
    items: Ids
    demographics: Ids
    customers: Ints


def lookups_of(view: View, pieces_of: Callable[[str, list[str]], Iterable[Piece]]) -> Lookups:
    """`pieces_of` reads these columns of a table."""
    coder = ItemCoder()
    coder.codes(f"channel={name}" for name in CHANNELS)

    def codes(prefix: str, parts: list[pa.Array]) -> Ids:
        name = pc.binary_join_element_wise(*map(tables.as_text, parts), arrays.text("/"))
        return cells.item_codes(pc.binary_join_element_wise(arrays.text(prefix), name, arrays.text("=")), coder)

    def by_key(table: str, columns: list[str], values_of: Callable[..., np.ndarray], gap: int) -> np.ndarray:
        if table not in view.dimensions:
            return np.empty(0, np.uint32)
        read = [(piece.source, tables.read(piece, columns)) for piece in pieces_of(table, columns)]
        keys = np.concatenate([tables.as_keys(key, source) for source, (key, *_) in read])
        values = np.concatenate([values_of(*others) for _, (_, *others) in read])
        found = np.full((keys.max() + 2, *values.shape[1:]), gap, values.dtype)  # The last is for any higher key.
        found[keys[keys != NULL]] = values[keys != NULL]
        return found

    items = by_key("item", ["i_item_sk", *LEVELS[view.level]], lambda *parts: codes(view.level, [*parts]), NO_ID)
    demographics = by_key(
        "customer_demographics",
        ["cd_demo_sk", *(f"cd_{name}" for name in view.demographics)],
        lambda *values: np.column_stack([codes(name, [values[n]]) for n, name in enumerate(view.demographics)]),
        NO_ID,
    )
    customers = by_key(
        "customer", ["c_customer_sk", "c_current_cdemo_sk"], lambda keys: tables.as_keys(keys, "customer"), NULL
    )
    return Lookups(coder.names, items, demographics, customers)


def sales_columns(view: View, channel: str) -> list[str]:
    return [CHANNELS[channel].item, view.key_of(CHANNELS[channel])[0], CHANNELS[channel].demographics]


def joined(piece: Piece, view: View, channel: str, lookups: Lookups) -> tuple[Ints, Ids, Counter[str]]:
    """The view's rows for some sales lines, as baskets and places in `lookups.names`, and what was counted."""
    columns = [tables.as_keys(column, piece.source) for column in tables.read(piece, sales_columns(view, channel))]
    item_keys, baskets, buyers = (column[columns[1] != NULL] for column in columns)
    items = lookups.items.take(item_keys, mode="clip")
    if view.needs_customers:
        buyers = lookups.customers.take(baskets, mode="clip")
    counts = [len(columns[0]), len(columns[0]) - len(baskets), int(np.count_nonzero(items == NO_ID))]
    counts.append(int(np.count_nonzero(buyers == NULL)) if view.demographics else 0)

    # A ticket's lines lie together, and need its conditions only once.
    firsts = np.flatnonzero(np.diff(baskets, prepend=NULL) | np.diff(buyers, prepend=NULL))
    conditions = (
        [np.full(len(firsts), list(CHANNELS).index(channel), np.uint32)] if "channel" in view.conditions else []
    )
    if view.demographics:
        conditions += list(lookups.demographics.take(buyers[firsts], axis=0, mode="clip").T)
    baskets = np.concatenate([baskets, *[baskets[firsts]] * len(conditions)]) + view.key_of(CHANNELS[channel])[1]
    return baskets, np.concatenate([items, *conditions]), Counter(dict(zip(COUNTED, counts, strict=True)))


def write_view(
    pieces: Iterable[Piece], view: View, channel: str, lookups: Lookups, path: Path, threads: int
) -> Counter[str]:
    """Write the view's rows for these pieces of a channel's sales as Parquet, and return what was counted."""
    names, total = arrays.texts(lookups.names), Counter[str]()

    def batch_of(piece: Piece) -> tuple[pa.RecordBatch, Counter[str]]:
        baskets, places, counts = joined(piece, view, channel, lookups)
        indices = pc.if_else(arrays.to_arrow(places != NO_ID), arrays.to_arrow(places.view(np.int32)), None)
        items = pa.DictionaryArray.from_arrays(indices, names)
        return pa.RecordBatch.from_arrays([arrays.to_arrow(baskets), items], schema=SCHEMA), counts

    encodings = {"use_dictionary": ["item"], "column_encoding": {"basket": "DELTA_BINARY_PACKED"}}
    with pq.ParquetWriter(path, SCHEMA, store_schema=False, write_statistics=False, **encodings) as writer:
        for batch, counts in in_threads(batch_of, pieces, threads):
            writer.write(batch)
            total += counts
    return total
