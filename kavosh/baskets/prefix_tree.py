"""A prefix tree of conditions, to find those that a basket meets by walking only the paths that it holds."""

from typing import NamedTuple

import numpy as np

from kavosh.baskets.rows import Rows, items_of
from kavosh.kernels.jit import inlined
from kavosh.kernels.types import Flags, Ids, Ints


class Conditions(NamedTuple):
    """A basket meets condition `n` if it holds all of row `n` of `present`, never empty, and none of `absent`."""

    present: Rows
    absent: Rows


class Shape(NamedTuple):
    """The tree starts with a prefix for every item. Siblings lie side by side, in the order of their last items."""

    last_items: Ids
    parents: list[Ints]  # Level by level. The first level's are -1.
    prefixes: Ints  # Where each condition's path ends.

    @property
    def first_children(self) -> Ints:
        """A prefix's children end where those of the next one begin."""
        return np.searchsorted(np.concatenate(self.parents), np.arange(len(self.last_items) + 1))


def shape_of_tree(present: Rows, items: int) -> Shape:
    """A path takes its rarest item first, so few baskets enter it, and only commoner items can follow."""
    lengths, starts = present.lengths, present.offsets[:-1]
    uses = np.bincount(present.items, minlength=items)
    paths = present.items[np.lexsort((present.items, uses[present.items], np.repeat(np.arange(present.size), lengths)))]
    last_items, parents, reached = [np.arange(items)], [np.full(items, -1)], paths[starts].astype(np.int64)
    for depth in range(1, lengths.max(initial=0)):
        going = np.flatnonzero(lengths > depth)
        steps, numbers = np.unique(reached[going] * items + paths[starts[going] + depth], return_inverse=True)
        reached[going] = sum(map(len, last_items)) + numbers
        last_items.append(steps % items)
        parents.append(steps // items)
    return Shape(np.concatenate(last_items).astype(np.uint32), parents, reached)


def no_absences(conditions: int) -> Rows:
    return Rows(np.zeros(conditions + 1, np.int64), np.empty(0, np.uint32), np.ones(conditions, np.int64))


@inlined
def lacks_all(is_held: Flags, absent: Rows, condition: int) -> bool:
    held = 0
    for item in items_of(absent, condition):
        held += is_held[item]
    return held == 0
