"""For closed sets, rows merge further than they do for other results."""

import numpy as np

from kavosh.baskets.rows import Rows, equal, hash_of, items_of, slot_of
from kavosh.kernels.jit import inlined
from kavosh.kernels.types import NO_ID, Ids


@inlined
def merge_for_closure(rows: Rows, first: int, last: int, searched: int, table: Ids) -> int:
    """LCM's reduction, in place. Rows that agree on the searched columns always stay together, and for closed
    sets a later column matters only if all rows hold it. So they merge, keeping the later columns they share.

    Returns the row after the last one left.
    """
    table = table[: 2 * (last - first) + 1]
    table[:] = NO_ID
    for row in range(first, last):
        items = items_of(rows, row)
        length = 0
        while length < len(items) and items[length] < searched:
            length += 1
        slot = slot_of(hash_of(items[:length]), len(table))
        while table[slot] != NO_ID and not begins_with(items_of(rows, table[slot]), items[:length], searched):
            slot = slot + 1 if slot + 1 < len(table) else 0
        if table[slot] == NO_ID:
            table[slot] = row
        else:
            keep_shared(items_of(rows, table[slot])[length:], items[length:])
            rows.weights[table[slot]] += rows.weights[row]
            rows.weights[row] = 0
    return close_gaps(rows, first, last)


@inlined
def begins_with(items: Ids, key: Ids, searched: int) -> bool:
    return equal(items[: len(key)], key) and (len(items) == len(key) or items[len(key)] >= searched)


@inlined
def keep_shared(kept: Ids, other: Ids) -> None:
    """Intersect two sorted lists into the first, whose freed places become `NO_ID`."""
    here = there = shared = 0
    while here < len(kept) and there < len(other):
        ours, theirs = kept[np.uint64(here)], other[np.uint64(there)]
        kept[np.uint64(shared)] = ours
        shared += ours == theirs
        here += ours <= theirs
        there += ours >= theirs
    kept[shared:] = NO_ID


@inlined
def close_gaps(rows: Rows, first: int, last: int) -> int:
    kept, start = first, rows.offsets[first]
    for row in range(first, last):
        items, start = rows.items[start : rows.offsets[row + 1]], rows.offsets[row + 1]
        if rows.weights[row]:
            end = rows.offsets[kept]
            for item in items:
                rows.items[np.uint64(end)] = item
                end += item != NO_ID
            rows.weights[kept], rows.offsets[kept + 1] = rows.weights[row], end
            kept += 1
    return kept
