"""The arrays that a search reads and writes.

A *mask* is the paper's Map-Key: a set of items. Items are numbered by rank, 0 the most frequent. The search
walks masks depth first, and all of its state lives here, so it can pause at any step and carry on later.
"""

from enum import IntEnum
from typing import NamedTuple

import numpy as np

from kavosh.engine.rows import Rows, room_for
from kavosh.engine.types import Ids, Ints, Records, Words, record


class Kind(IntEnum):
    ALL = 0
    RULES = 1


# What a rule needs in order to predict an item: a count, and a confidence as a fraction.
CONSEQUENT = record(min_count=np.int64, numerator=np.int64, denominator=np.int64)


class Goal(NamedTuple):
    """What to look for. For rules, the mask is the antecedent."""

    kind: int
    min_count: int
    min_length: int
    max_length: int
    consequents: Records

    @property
    def needs_whole_rows(self) -> bool:
        """Otherwise a mask's rarest item needs only the more frequent items of its rows."""
        return self.kind != Kind.ALL


# The masks whose rarest item is `item`, and whose second item's place modulo `parts` is `part`.
TASK = record(item=np.int64, part=np.int64, parts=np.int64)

# An item that is frequent together with a frame's mask. `column` is its number in the frame's rows or
# bitmaps. One that is not `searchable` is only counted, because its masks belong to another branch.
ENTRY = record(count=np.int64, item=np.uint32, column=np.uint32, searchable=np.bool_)

FRAME = record(
    count=np.int64,  # Baskets that hold the mask.
    required=np.int64,  # Length of the mask, in `Stack.required`.
    optional=np.int64,  # Length of its perfect extensions, in `Stack.optional`.
    first=np.int64,  # Its entries are `Stack.entries[first : first + size]`.
    size=np.int64,
    cursor=np.int64,  # The next entry to branch on.
    rows_end=np.int64,  # Where the next frame may put its rows.
    words=np.int64,  # Width of its bitmaps, or 0 if it has sparse rows.
    selection=np.int64,  # Where the bitmap of the rows that hold the mask starts.
)

# Results that differ only in perfect extensions: items found in every basket that holds the required ones.
# `required` items from `start`, plus any of the `optional` items that follow them, all have these counts.
FAMILY = record(
    count=np.int64,
    mask_count=np.int64,
    start=np.uint32,
    consequent=np.uint32,
    required=np.uint32,
    optional=np.uint32,
)

REGISTERS = record(
    task=np.int64,  # Tasks begun.
    depth=np.int64,
    steps=np.int64,  # Items and words counted: a measure of work that does not depend on the machine.
    families=np.int64,  # How much of `Found` is filled.
    family_items=np.int64,
    wanted_rows=np.int64,  # The room that the next step needs, when there is too little.
    wanted_items=np.int64,
    wanted_entries=np.int64,
)

BITMAP_WORDS = 2**20


class Projection(NamedTuple):
    """Rows, and for each item the rows that hold it: `holders[starts[entry] : starts[entry + 1]]`."""

    rows: Rows
    starts: Ints
    holders: Ids


class Stack(NamedTuple):
    registers: Records
    frames: Records
    entries: Records
    required: Ids
    optional: Ids


class Scratch(NamedTuple):
    tallies: Ints  # All zero between steps.
    columns: Ids  # All `NO_ID` between steps.
    touched: Ids
    table: Ids


class Bitmaps(NamedTuple):
    """A bit for each row and column. A bit in word `w` of a column weighs `1 << shifts[w]` baskets."""

    bits: Words
    shifts: Words
    next_bit: Ints


class Found(NamedTuple):
    families: Records
    items: Ids


class Workspace(NamedTuple):
    """One thread's memory."""

    stack: Stack
    projection: Projection
    scratch: Scratch
    bitmaps: Bitmaps
    found: Found


def new_workspace(counts: Ints, deepest: int, families: int) -> Workspace:
    """Memory to search items that have these counts, in rows of at most `deepest` items."""
    items = len(counts)
    stack = Stack(
        registers=np.zeros(1, REGISTERS),
        frames=np.zeros(deepest + 2, FRAME),
        entries=np.zeros(2 * items + 1024, ENTRY),
        required=np.empty(deepest + 1, np.uint32),
        optional=np.empty(deepest + 1, np.uint32),
    )
    stack.frames["size"][0] = items
    root = stack.entries[:items]
    root["item"] = root["column"] = np.arange(items)
    root["count"] = counts
    root["searchable"] = True
    rows, row_items = 2**12, 2**16
    return Workspace(
        stack,
        Projection(
            room_for(rows, row_items), np.empty(len(stack.entries), np.int64), np.empty(row_items, np.uint32)
        ),
        Scratch(
            tallies=np.zeros(items, np.int64),
            columns=np.full(items, 2**32 - 1, np.uint32),
            touched=np.empty(items + 1, np.uint32),
            table=np.empty(2 * rows + 1, np.uint32),
        ),
        Bitmaps(np.empty(BITMAP_WORDS, np.uint64), np.empty(BITMAP_WORDS, np.uint64), np.empty(64, np.int64)),
        Found(np.empty(families + items, FAMILY), np.empty(8 * families + deepest + 1, np.uint32)),
    )


def enlarged(work: Workspace) -> Workspace:
    """The same workspace, with the room that its paused search asked for."""
    (wanted,) = work.stack.registers
    rows, starts, holders = work.projection
    row_count, item_count, entries = wanted["wanted_rows"], wanted["wanted_items"], wanted["wanted_entries"]
    rows = Rows(
        _grown(rows.offsets, row_count + 1), _grown(rows.items, item_count), _grown(rows.weights, row_count)
    )
    return work._replace(
        stack=work.stack._replace(entries=_grown(work.stack.entries, entries)),
        projection=Projection(rows, _grown(starts, entries), _grown(holders, item_count)),
        scratch=work.scratch._replace(table=_grown(work.scratch.table, 2 * rows.size + 1)),
    )


def _grown(array: Records, size: int) -> Records:
    if size <= len(array):
        return array
    grown = np.empty(size * 3 // 2, array.dtype)
    grown[: len(array)] = array
    return grown
