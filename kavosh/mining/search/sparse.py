"""One step down on sparse rows: count the rows that hold an item, then project and collapse them.

This is the paper's own operation, AND the keys with a mask and add up the equal ones, for wide data.
"""

import numpy as np

from kavosh.baskets.rows import Rows, add_row, deliver, items_of, scrambled, shell_sort, slot_of
from kavosh.kernels.intrinsics import popcount, prefetch
from kavosh.kernels.jit import inlined, spliced
from kavosh.kernels.types import NO_ID, Ids, Records
from kavosh.mining.search.state import Projection, Scratch

# How many rows ahead to fetch. An item's occurrences lie scattered, so each would be a cache miss.
AHEAD = 8
# These fit one word of a bitmap, merged or not.
FEW_ROWS = KEY_BITS = 64
CROWDED = 2


@inlined
def count_items(rows: Rows, occurrences: Ids, limit: int, scratch: Scratch) -> tuple[int, int]:
    """Add up the columns below `limit` in `scratch.counts`, and list them in `scratch.touched`.

    Returns how many columns were touched, and how many items were read.
    """
    counts, touched = scratch.counts, scratch.touched
    distinct = read = 0
    is_crowded = CROWDED * len(occurrences) > limit  # Then it is cheaper to look for the touched columns afterwards.
    for place in range(len(occurrences)):
        fetch_ahead(rows, occurrences, place)
        weight = rows.weights[occurrences[place]]
        for column in items_of(rows, occurrences[place]):
            if column >= limit:
                break
            if not is_crowded:
                touched[np.uint64(distinct)] = column
                distinct += counts[column] == 0
            counts[column] += weight
            read += 1
    for column in range(limit * is_crowded):
        touched[np.uint64(distinct)] = column
        distinct += counts[np.uint64(column)] != 0
    return distinct, read


@inlined
def keep_frequent(scratch: Scratch, distinct: int, min_count: int, kept: Records) -> int:
    """Move the frequent counts to `kept`, in the order of their columns, and clear them all."""
    size = 0
    for column in scratch.touched[:distinct]:
        if scratch.counts[column] >= min_count:
            scratch.touched[size] = column
            size += 1
        else:
            scratch.counts[column] = 0
    frequent = scratch.touched[:size]
    shell_sort(frequent)
    for place in range(size):
        kept[place].column = frequent[place]
        kept[place].count = scratch.counts[frequent[place]]
        scratch.counts[frequent[place]] = 0
    return size


@spliced
def project(rows: Rows, occurrences: Ids, extensions: Records, scratch: Scratch, out: Rows, first: int) -> int:
    """Copy the occurrences to `out` from row `first`, keeping only the extensions, and merging equal rows.

    Each extension's column becomes its place among the extensions. A row with nothing to search is of no further use.
    Returns the row after the last one written.
    """
    if len(extensions) <= KEY_BITS and len(occurrences) > FEW_ROWS:
        last = project_as_keys(rows, occurrences, extensions, scratch, out, first)
    else:
        last = project_as_lists(rows, occurrences, extensions, scratch, out, first)
    for place in range(len(extensions)):
        extensions[place].column = place
    return last


@inlined
def project_as_keys(rows: Rows, occurrences: Ids, extensions: Records, scratch: Scratch, out: Rows, first: int) -> int:
    """With few extensions a row is one word, the paper's Rule-Key, which merges without a loop."""
    bits, keys, limit = scratch.bits, scratch.keys, extensions[len(extensions) - 1].column
    searched = ~np.uint64(0) >> np.uint64(KEY_BITS - searched_columns(extensions))
    for place in range(len(extensions)):
        bits[extensions[place].column] = np.uint64(1) << np.uint64(place)
    table, weights = scratch.table[: 2 * min(len(occurrences), 1 << min(len(extensions), 32)) + 1], out.weights[first:]
    table[:] = NO_ID
    distinct = 0
    for place in range(len(occurrences)):
        fetch_ahead(rows, occurrences, place)
        key = np.uint64(0)
        for column in items_of(rows, occurrences[place]):
            if column > limit:
                break
            key |= bits[column]
        slot = slot_of(scrambled(key), len(table))
        while table[slot] != NO_ID and keys[table[slot]] != key:
            slot = slot + 1 if slot + 1 < len(table) else 0
        if table[slot] == NO_ID:
            table[slot], keys[distinct], weights[distinct] = distinct, key, 0
            distinct += 1
        weights[table[slot]] += rows.weights[occurrences[place]]
    for place in range(len(extensions)):
        bits[extensions[place].column] = 0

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
def project_as_lists(rows: Rows, occurrences: Ids, extensions: Records, scratch: Scratch, out: Rows, first: int) -> int:
    columns, limit, searched = scratch.columns, extensions[len(extensions) - 1].column, searched_columns(extensions)
    for place in range(len(extensions)):
        columns[extensions[place].column] = place
    table = scratch.table[: 2 * len(occurrences) + 1]
    table[:] = NO_ID
    last = first
    for place in range(len(occurrences)):
        fetch_ahead(rows, occurrences, place)
        start = end = out.offsets[last]
        for column in items_of(rows, occurrences[place]):
            if column > limit:
                break
            out.items[np.uint64(end)] = columns[column]
            end += columns[column] != NO_ID
        if end > start and out.items[np.uint64(start)] < searched:
            if len(occurrences) > FEW_ROWS:
                last = add_row(out, last, end - start, rows.weights[occurrences[place]], table)
            else:
                out.weights[last], out.offsets[last + 1] = rows.weights[occurrences[place]], end
                last += 1
    for place in range(len(extensions)):
        columns[extensions[place].column] = NO_ID
    return last


@inlined
def searched_columns(extensions: Records) -> int:
    """One past the last searchable extension."""
    searched = len(extensions)
    while not extensions[searched - 1].searchable:
        searched -= 1
    return searched


@inlined
def list_occurrences(projection: Projection, first_row: int, last_row: int, first_extension: int, size: int) -> None:
    """Index the rows just projected. Their occurrences take the same positions as their items."""
    rows = projection.rows
    starts = projection.starts[first_extension : first_extension + size + 1]
    start, end = rows.offsets[first_row], rows.offsets[last_row]
    starts[:] = 0
    # Each list's start is kept one place late, so that filling the list moves it to the next one's start.
    next_slot = starts[1:]
    for column in rows.items[start:end]:
        next_slot[column] += 1
    starts[0] = start
    for column in range(size):
        next_slot[column], start = start, start + next_slot[column]
    deliver(rows.offsets, rows.items, first_row, last_row, next_slot, projection.occurrences)


@inlined
def fetch_ahead(rows: Rows, occurrences: Ids, place: int) -> None:
    if place + 2 * AHEAD < len(occurrences):
        prefetch(rows.offsets, occurrences[place + 2 * AHEAD])
        prefetch(rows.weights, occurrences[place + 2 * AHEAD])
        row = occurrences[place + AHEAD]
        prefetch(rows.items, rows.offsets[row])
        prefetch(rows.items, rows.offsets[row + 1] - 1)  # Most rows straddle two cache lines.
