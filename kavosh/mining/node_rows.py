"""The Reducer layer: one rule node's rows, added up as they come from the mappers, and on disk if they are too many."""

from collections.abc import Iterator
from itertools import chain

import numpy as np

from kavosh.baskets import rule_keys
from kavosh.baskets.rows import Rows, collapse, concatenate, in_runs, item_counts
from kavosh.baskets.spool import Parts
from kavosh.common.parallel import interruptibly
from kavosh.kernels.types import NO_ID, Ints

# A node's rows, their index and their projections together take about this many times the rows alone.
SEARCH_OVERHEAD = 2.5
# Merging must leave this much of the room free, or it would soon be needed again.
FREED_BY_MERGING = 0.25
ROWS_PER_SPILL = 2**17


def can_search(rows: Parts, budget: float) -> bool:
    """Rows, and the slots of their hash table, are numbered in 32 bits."""
    return SEARCH_OVERHEAD * rows.nbytes <= budget and rows.shape[0] < NO_ID // 2


class NodeRows:
    def __init__(self, budget: int) -> None:
        self.budget, self.parts, self.spilled = budget, Parts(budget // 8), Parts(0)
        self._merges = True

    def add(self, rows: Rows) -> None:
        """Mappers merge only within a block, so rows that outgrow the memory may fit once equal ones are merged."""
        (self.parts if self._merges else self.spilled).append(rows)
        if can_search(self.parts, self.budget):
            return
        held, self.parts = self.parts, Parts(self.budget // 8)
        merged = interruptibly(lambda: collapse(concatenate(held.drain(), *held.shape)))
        for run in in_runs(merged, ROWS_PER_SPILL):
            self.parts.append(run)
        if not can_search(self.parts, (1 - FREED_BY_MERGING) * self.budget):
            self._merges = merged.nbytes < (1 - FREED_BY_MERGING / 2) * held.nbytes
            self.spill()

    def spill(self) -> None:
        held, self.parts = self.parts, Parts(self.budget // 8)
        for part in held.drain():
            self.spilled.append(part)

    @property
    def fit(self) -> bool:
        """Whether they can be searched all at once."""
        return not self.spilled

    @property
    def nbytes(self) -> int:
        return self.parts.nbytes + self.spilled.nbytes

    @property
    def size(self) -> int:
        return self.parts.shape[0] + self.spilled.shape[0]

    def __iter__(self) -> Iterator[Rows]:
        return chain(self.spilled, self.parts)

    def counts(self, items: int) -> Ints:
        return sum((item_counts(part, items) for part in self), np.zeros(items, np.int64))

    def merged(self) -> Rows:
        """All of them, once, if they fit."""
        return interruptibly(lambda: rule_keys.merged(self.parts.drain(), *self.parts.shape))
