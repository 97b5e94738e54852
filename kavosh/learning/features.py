"""Features: the items and the conjunctions of items that a basket holds. Each is the antecedent of some rules."""

from typing import NamedTuple, Self

import numpy as np

from kavosh.baskets.prefix_tree import shape_of_tree
from kavosh.baskets.rows import Rows, concatenate, items_of, room_for, shape_of, taken, trimmed
from kavosh.kernels.jit import kernel
from kavosh.kernels.types import NO_ID, Flags, Ids, Ints


class Features(NamedTuple):
    """A prefix tree of the conjunctions. An item's feature has its own number, and the conjunctions follow those."""

    last_items: Ids
    first_children: Ints
    numbers: Ids  # Of each prefix's feature, if it is one.
    items: int

    @classmethod
    def of(cls, conjunctions: Rows, items: int) -> Self:
        """The conjunctions must all differ."""
        shape = shape_of_tree(conjunctions, items)
        numbers = np.full(len(shape.last_items), NO_ID, np.uint32)
        numbers[:items], numbers[shape.prefixes] = np.arange(items), items + np.arange(conjunctions.size)
        return cls(shape.last_items, shape.first_children, numbers, items)

    def held_by(self, baskets: Rows) -> Rows:
        if len(self.numbers) == self.items:
            return baskets
        room = room_for(baskets.size, 2 * len(baskets.items) + len(self.numbers))
        is_held, queue, done = np.zeros(self.items, np.bool_), np.empty(len(self.numbers) + 1, np.uint32), 0
        while (done := _find_features(self, baskets, done, is_held, queue, room)) < baskets.size:
            room.items.resize(2 * len(room.items), refcheck=False)
        return trimmed(room, done)


@kernel
def _find_features(features: Features, baskets: Rows, first: int, is_held: Flags, queue: Ids, out: Rows) -> int:
    """Returns the row at which the room ran out."""
    for row in range(first, len(baskets.weights)):
        basket, written = items_of(baskets, row), out.offsets[row]
        if written + len(features.numbers) > len(out.items):
            return row
        for place, item in enumerate(basket):
            is_held[item], queue[place] = True, item
        visited, end = 0, len(basket)
        while visited < end:
            prefix = np.int64(queue[visited])
            visited += 1
            if features.numbers[prefix] != NO_ID:
                out.items[written] = features.numbers[prefix]
                written += 1
            for child in range(features.first_children[prefix], features.first_children[prefix + 1]):
                queue[end] = child
                end += is_held[features.last_items[child]]
        for item in basket:
            is_held[item] = False
        out.offsets[row + 1], out.weights[row] = written, baskets.weights[row]
    return len(baskets.weights)


def as_rows(lists: Ints) -> Rows:
    """A row for each row of a matrix."""
    rows, width = lists.shape
    return Rows(np.arange(rows + 1) * width, lists.astype(np.uint32).ravel(), np.ones(rows, np.int64))


def antecedents_of(features: Ints, conjunctions: Rows, items: int) -> Rows:
    """The items of each of these features. The one after the last conjunction has none."""
    parts = [as_rows(np.arange(items)[:, None]), conjunctions, as_rows(np.empty((1, 0), np.int64))]
    return taken(concatenate(parts, *shape_of(parts)), features)
