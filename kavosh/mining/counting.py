"""Count given conditions in baskets, exactly, whatever their counts."""

from typing import NamedTuple

import numpy as np

from kavosh.baskets.prefix_tree import Conditions, lacks_all, shape_of_tree
from kavosh.baskets.rows import Rows, items_of
from kavosh.kernels.jit import inlined, kernel
from kavosh.kernels.types import Flags, Ids, Ints

# With this many times more children than the basket has items, it is quicker to look each item up.
WORTH_LOOKING_UP = 8


class Tree(NamedTuple):
    """A condition without absences has its prefix's count. The others are listed under their prefixes."""

    last_items: Ids
    first_children: Ints
    first_listed: Ints
    listed: Ints
    absent: Rows


class ConditionCounter:
    def __init__(self, conditions: Conditions, items: int) -> None:
        shape, self.items = shape_of_tree(conditions.present, items), items
        self.prefixes, self.has_absences = shape.prefixes, conditions.absent.lengths > 0
        listed = np.flatnonzero(self.has_absences)
        listed = listed[np.argsort(self.prefixes[listed], kind="stable")]
        first_listed = np.searchsorted(self.prefixes[listed], np.arange(len(shape.last_items) + 1))
        self.tree = Tree(shape.last_items, shape.first_children, first_listed, listed, conditions.absent)

    def counts_in(self, baskets: Rows) -> Ints:
        """`baskets` number their items as the conditions do."""
        size = len(self.tree.last_items)
        by_prefix, by_condition = np.zeros(size, np.int64), np.zeros(len(self.prefixes), np.int64)
        _count_conditions(
            self.tree, baskets, np.zeros(self.items, np.bool_), np.empty(size + 1, np.uint32), by_prefix, by_condition
        )
        return np.where(self.has_absences, by_condition, by_prefix[self.prefixes])


@kernel
def _count_conditions(
    tree: Tree, baskets: Rows, is_held: Flags, queue: Ids, by_prefix: Ints, by_condition: Ints
) -> None:
    for row, weight in enumerate(baskets.weights):
        basket = items_of(baskets, row)
        for place, item in enumerate(basket):
            is_held[item], queue[place] = True, item
        visited, end = 0, len(basket)
        while visited < end:
            prefix = np.int64(queue[visited])
            visited += 1
            by_prefix[prefix] += weight
            for condition in tree.listed[tree.first_listed[prefix] : tree.first_listed[prefix + 1]]:
                if lacks_all(is_held, tree.absent, condition):
                    by_condition[condition] += weight
            first, last = tree.first_children[prefix], tree.first_children[prefix + 1]
            if last - first > WORTH_LOOKING_UP * len(basket):
                for item in basket:
                    queue[end] = child = place_of(item, tree.last_items, first, last)
                    end += tree.last_items[child] == item
            else:
                for child in range(first, last):
                    queue[end] = child
                    end += is_held[tree.last_items[child]]
        for item in basket:
            is_held[item] = False


@inlined
def place_of(item: int, rising: Ids, first: int, last: int) -> int:
    """The last place in this range whose item is not above it, or else the first."""
    while last - first > 1:
        middle = (first + last) // 2
        first, last = (middle, last) if rising[middle] <= item else (first, middle)
    return first
