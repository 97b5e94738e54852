"""A level: itemsets of one length, with their counts."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from kavosh.baskets.rows import Rows
from kavosh.kernels.types import NO_ID, Ids, Ints
from kavosh.mining.search.state import FAMILY, Found


class Level(NamedTuple):
    """`itemsets` has a row of ranks for each itemset."""

    itemsets: Ids
    counts: Ints

    @property
    def size(self) -> int:
        return len(self.counts)

    @property
    def length(self) -> int:
        return self.itemsets.shape[1]

    def at_least(self, count: int) -> Level:
        return Level(self.itemsets[self.counts >= count], self.counts[self.counts >= count])

    def as_rows(self) -> Rows:
        return Rows(np.arange(self.size + 1) * self.length, self.itemsets.flatten(), np.array(self.counts))

    @classmethod
    def of_rows(cls, rows: Rows, length: int) -> Level:
        return cls(rows.items.reshape(rows.size, length), rows.weights)


def in_order(parts: Sequence[Level], length: int) -> Level:
    """The parts as one level, with rising ranks in each itemset, and the itemsets in lexical order."""
    itemsets = np.sort(np.concatenate([np.empty((0, length), np.uint32), *(part.itemsets for part in parts)]))
    order = np.lexsort(itemsets.T[::-1])
    return Level(itemsets[order], np.concatenate([np.empty(0, np.int64), *(part.counts for part in parts)])[order])


def as_found(level: Level) -> Found:
    families = np.zeros(level.size, FAMILY)
    families["count"] = families["mask_count"] = level.counts
    families["start"], families["required"] = np.arange(level.size) * level.length, level.length
    families["consequent"] = NO_ID
    return Found(families, level.itemsets.flatten())


def class_starts(itemsets: Ids) -> Ints:
    """Where each run of itemsets that differ only in their last item begins, and where the last one ends."""
    is_first = (itemsets[1:, :-1] != itemsets[:-1, :-1]).any(axis=1)
    return np.concatenate([[0], np.flatnonzero(is_first) + 1, [len(itemsets)]])


def owners(itemsets: Ids, reducers: int) -> Ints:
    """A reducer for each row, by a hash of its ranks."""
    hashes = np.zeros(len(itemsets), np.uint64)
    for column in itemsets.T:
        hashes = (hashes + column + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
    return (hashes >> np.uint64(40)).astype(np.int64) % reducers
