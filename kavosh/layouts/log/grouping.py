"""Group the entries of a log by their basket key, exactly, whatever their order."""

from typing import NamedTuple

import numpy as np

from kavosh.baskets.rows import GOLDEN_RATIO, Rows, equal, scrambled, slot_of
from kavosh.baskets.tags import IS_TEXT
from kavosh.kernels.intrinsics import prefetch
from kavosh.kernels.jit import inlined, kernel
from kavosh.kernels.types import NO_ID, Ids, Ints, Records, record
from kavosh.layouts.log.entries import TAG, WEIGHT, Entries, entry_after, pair_at, text_at

# Baskets are numbered from 1 here, which leaves 0 to mark a free slot.
SLOT = record(tag=np.uint64, basket=np.int64)
NO_CONFLICT = -1
ENTRIES_FETCHED_AHEAD = 16


class ConflictingWeights(Exception):
    """The entry that begins at this word differs in weight from an earlier one of its basket."""


class Grouping(NamedTuple):
    table: Records  # An open hash table of baskets.
    first_entries: Ints  # For each basket, where its key can be read, and its weight and length.
    weights: Ints
    lengths: Ints
    baskets: Ids  # For each entry, its basket and its item.
    items: Ids


def group(entries: Entries) -> tuple[Rows, Ints]:
    """A row for each key, and where in `entries` each key first stands. Rows may be empty or repeat items."""
    size, runs = _count_runs(entries)
    work = Grouping(
        table=np.zeros(runs + runs // 4 + 1, SLOT),
        first_entries=np.empty(runs + 1, np.int64),
        weights=np.empty(runs + 1, np.int64),
        lengths=np.empty(runs + 1, np.int64),
        baskets=np.empty(size, np.uint32),
        items=np.empty(size, np.uint32),
    )
    baskets, kept, conflict = _number_keys(entries, work)
    if conflict != NO_CONFLICT:
        raise ConflictingWeights(conflict)
    work.lengths[0] = 0
    rows = Rows(np.cumsum(work.lengths[: baskets + 1]), np.empty(kept, np.uint32), work.weights[1 : baskets + 1])
    _gather(work.baskets[:kept], work.items, rows.offsets.copy(), rows.items)
    return rows, work.first_entries[1 : baskets + 1]


@kernel
def _count_runs(entries: Entries) -> tuple[int, int]:
    """The entries, and the most baskets they can make: most logs keep a basket's rows together."""
    start = before = size = 0
    runs = 1
    while start < len(entries.words):
        tag = pair_at(entries, start + TAG)
        goes_on = tag == pair_at(entries, before + TAG) and (tag < IS_TEXT or spell_alike(entries, start, before))
        runs += not goes_on
        before, start = start, entry_after(entries, start)
        size += 1
    return size, runs


@kernel
def _number_keys(entries: Entries, work: Grouping) -> tuple[int, int, int]:
    """Returns the number of baskets, of entries with an item, and an entry whose weight conflicts."""
    start = ahead = baskets = kept = 0
    for _ in range(ENTRIES_FETCHED_AHEAD):
        ahead = fetch_ahead(entries, ahead, work.table)
    while start < len(entries.words):
        ahead = fetch_ahead(entries, ahead, work.table)
        slot = work.table[find_basket(entries, start, work)]
        weight = np.int64(pair_at(entries, start + WEIGHT)) if entries.head > WEIGHT else np.int64(1)
        if slot.basket == 0:
            baskets += 1
            slot.tag, slot.basket = pair_at(entries, start + TAG), baskets
            work.first_entries[baskets], work.weights[baskets], work.lengths[baskets] = start, weight, 0
        elif entries.head > WEIGHT and weight != work.weights[slot.basket]:
            return baskets, kept, start
        item = entries.words[np.uint64(start)]
        if item != NO_ID:
            work.baskets[np.uint64(kept)], work.items[np.uint64(kept)] = slot.basket - 1, item
            work.lengths[np.uint64(slot.basket)] += 1
            kept += 1
        start = entry_after(entries, start)
    return baskets, kept, NO_CONFLICT


@inlined
def home_of(tag: np.uint64, table: Records) -> int:
    """Mixed once more, since the tags of one bucket share the top of their scrambled bits."""
    return slot_of(scrambled(tag) * GOLDEN_RATIO, len(table))


@inlined
def fetch_ahead(entries: Entries, start: int, table: Records) -> int:
    if start == len(entries.words):
        return start
    prefetch(table, home_of(pair_at(entries, start + TAG), table))
    return entry_after(entries, start)


@inlined
def find_basket(entries: Entries, start: int, work: Grouping) -> np.uint64:
    """The slot of this entry's basket, or the free one where it belongs."""
    tag = pair_at(entries, start + TAG)
    place = home_of(tag, work.table)
    while work.table[np.uint64(place)].basket:
        slot = work.table[np.uint64(place)]
        if slot.tag == tag and (tag < IS_TEXT or spell_alike(entries, start, work.first_entries[slot.basket])):
            break
        place = place + 1 if place + 1 < len(work.table) else 0
    return np.uint64(place)


@inlined
def spell_alike(entries: Entries, start: int, other: int) -> bool:
    """The tag of a text is only a hash."""
    return equal(text_at(entries, start), text_at(entries, other))


@kernel
def _gather(baskets: Ids, items: Ids, next_slot: Ints, out: Ids) -> None:
    for entry in range(len(baskets)):
        out[np.uint64(next_slot[baskets[entry]])] = items[entry]
        next_slot[baskets[entry]] += 1
