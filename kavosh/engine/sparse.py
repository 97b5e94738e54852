"""One step down on sparse rows: count the rows that hold an item, then project and collapse them.

This is the paper's own operation, AND the keys with a mask and add up the equal ones, for wide data.
"""

import numpy as np

from kavosh.engine.intrinsics import popcount, prefetch
from kavosh.engine.jit import inlined, spliced
from kavosh.engine.rows import Rows, add_row, deliver, items_of, scrambled, shell_sort, slot_of
from kavosh.engine.state import Projection, Scratch
from kavosh.engine.types import NO_ID, Ids, Records

# How many rows ahead to fetch. An item's holders lie scattered, so each would be a cache miss.
AHEAD = 8
# These fit one word of a bitmap, merged or not.
FEW_ROWS = KEY_BITS = 64
CROWDED = 2


@inlined
def tally(rows: Rows, holders: Ids, limit: int, scratch: Scratch) -> tuple[int, int]:
    """Add up the columns below `limit` in `scratch.tallies`, and list them in `scratch.touched`.

    Returns how many columns were touched, and how many items were read.
    """
    tallies, touched = scratch.tallies, scratch.touched
    distinct = read = 0
    is_crowded = CROWDED * len(holders) > limit  # Then it is cheaper to look for the touched columns afterwards.
    for place in range(len(holders)):
        fetch_ahead(rows, holders, place)
        weight = rows.weights[holders[place]]
        for column in items_of(rows, holders[place]):
            if column >= limit:
                break
            if not is_crowded:
                touched[np.uint64(distinct)] = column
                distinct += tallies[column] == 0
            tallies[column] += weight
            read += 1
    for column in range(limit * is_crowded):
        touched[np.uint64(distinct)] = column
        distinct += tallies[np.uint64(column)] != 0
    return distinct, read


@inlined
def keep_frequent(scratch: Scratch, distinct: int, min_count: int, kept: Records) -> int:
    """Move the frequent tallies to `kept`, in the order of their columns, and clear them all."""
    size = 0
    for column in scratch.touched[:distinct]:
        if scratch.tallies[column] >= min_count:
            scratch.touched[size] = column
            size += 1
        else:
            scratch.tallies[column] = 0
    frequent = scratch.touched[:size]
    shell_sort(frequent)
    for place in range(size):
        kept[place].column = frequent[place]
        kept[place].count = scratch.tallies[frequent[place]]
        scratch.tallies[frequent[place]] = 0
    return size


@spliced
def project(rows: Rows, holders: Ids, entries: Records, scratch: Scratch, out: Rows, first: int) -> int:
    """Copy the holders to `out` from row `first`, keeping only the entries, and merging equal rows.

    Each entry's column becomes its place among the entries. A row with nothing to search is of no further use.
    Returns the row after the last one written.
    """
    if len(entries) <= KEY_BITS and len(holders) > FEW_ROWS:
        last = project_as_keys(rows, holders, entries, scratch, out, first)
    else:
        last = project_as_lists(rows, holders, entries, scratch, out, first)
    for place in range(len(entries)):
        entries[place].column = place
    return last


@inlined
def project_as_keys(rows: Rows, holders: Ids, entries: Records, scratch: Scratch, out: Rows, first: int) -> int:
    """With few entries a row is one word, the paper's Rule-Key, which merges without a loop."""
    bits, keys, limit = scratch.bits, scratch.keys, entries[len(entries) - 1].column
    searched = ~np.uint64(0) >> np.uint64(KEY_BITS - searched_columns(entries))
    for place in range(len(entries)):
        bits[entries[place].column] = np.uint64(1) << np.uint64(place)
    table, weights = scratch.table[: 2 * min(len(holders), 1 << min(len(entries), 32)) + 1], out.weights[first:]
    table[:] = NO_ID
    distinct = 0
    for place in range(len(holders)):
        fetch_ahead(rows, holders, place)
        key = np.uint64(0)
        for column in items_of(rows, holders[place]):
            if column > limit:
                break
            key |= bits[column]
        slot = slot_of(scrambled(key), len(table))
        while table[slot] != NO_ID and keys[table[slot]] != key:
            slot = slot + 1 if slot + 1 < len(table) else 0
        if table[slot] == NO_ID:
            table[slot], keys[distinct], weights[distinct] = distinct, key, 0
            distinct += 1
        weights[table[slot]] += rows.weights[holders[place]]
    for place in range(len(entries)):
        bits[entries[place].column] = 0

    last = first
    for place in range(distinct):
        if keys[place] & searched:
            out.offsets[last + 1] = out.offsets[last] + list_bits(keys[place], out.items[out.offsets[last] :])
            out.weights[last] = weights[place]
            last += 1
    return last


@inlined
def list_bits(key: np.uint64, out: Ids) -> int:
    length = 0
    while key:
        below = key - np.uint64(1)
        out[np.uint64(length)] = popcount(below & ~key)
        key &= below
        length += 1
    return length


@inlined
def project_as_lists(rows: Rows, holders: Ids, entries: Records, scratch: Scratch, out: Rows, first: int) -> int:
    columns, limit, searched = scratch.columns, entries[len(entries) - 1].column, searched_columns(entries)
    for place in range(len(entries)):
        columns[entries[place].column] = place
    table = scratch.table[: 2 * len(holders) + 1]
    table[:] = NO_ID
    last = first
    for place in range(len(holders)):
        fetch_ahead(rows, holders, place)
        start = end = out.offsets[last]
        for column in items_of(rows, holders[place]):
            if column > limit:
                break
            out.items[np.uint64(end)] = columns[column]
            end += columns[column] != NO_ID
        if end > start and out.items[np.uint64(start)] < searched:
            if len(holders) > FEW_ROWS:
                last = add_row(out, last, end - start, rows.weights[holders[place]], table)
            else:
                out.weights[last], out.offsets[last + 1] = rows.weights[holders[place]], end
                last += 1
    for place in range(len(entries)):
        columns[entries[place].column] = NO_ID
    return last


@inlined
def searched_columns(entries: Records) -> int:
    """One past the last searchable entry."""
    searched = len(entries)
    while not entries[searched - 1].searchable:
        searched -= 1
    return searched


@inlined
def list_holders(projection: Projection, first_row: int, last_row: int, first_entry: int, size: int) -> None:
    """Index the rows just projected. Their holders take the same positions as their items."""
    rows = projection.rows
    starts = projection.starts[first_entry : first_entry + size + 1]
    start, end = rows.offsets[first_row], rows.offsets[last_row]
    starts[:] = 0
    # Each list's start is kept one place late, so that filling the list moves it to the next one's start.
    next_slot = starts[1:]
    for column in rows.items[start:end]:
        next_slot[column] += 1
    starts[0] = start
    for column in range(size):
        next_slot[column], start = start, start + next_slot[column]
    deliver(rows.offsets, rows.items, first_row, last_row, next_slot, projection.holders)


@inlined
def fetch_ahead(rows: Rows, holders: Ids, place: int) -> None:
    if place + 2 * AHEAD < len(holders):
        prefetch(rows.offsets, holders[place + 2 * AHEAD])
        prefetch(rows.weights, holders[place + 2 * AHEAD])
        row = holders[place + AHEAD]
        prefetch(rows.items, rows.offsets[row])
        prefetch(rows.items, rows.offsets[row + 1] - 1)  # Most rows straddle two cache lines.
