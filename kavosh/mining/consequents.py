"""The table that a family's `consequent` points into: first each rank alone, then any that came from itemsets."""

from typing import NamedTuple

import numpy as np

from kavosh.baskets.rows import Rows, sort_within
from kavosh.kernels.types import Floats, Ints, Records
from kavosh.mining.space import Space
from kavosh.results.contingency import Contingency


class Consequents(NamedTuple):
    """Each row holds a consequent's ranks, and its weight is the consequent's count."""

    rows: Rows
    baskets: int
    are_ranks: bool = False  # Whether there are no others, so that a consequent's number is its rank.
    unit_values: Floats | None = None

    @classmethod
    def of_one_item(cls, space: Space) -> Consequents:
        ranks = len(space.counts)
        rows = Rows(np.arange(ranks + 1), np.arange(ranks, dtype=np.uint32), space.counts)
        return cls(rows, space.question.baskets, True, space.unit_values)

    @classmethod
    def of_itemsets(cls, space: Space, rows: Rows) -> Consequents:
        """Several items are worth the sum of their values."""
        if (values := space.unit_values) is not None and rows.size:
            values = np.add.reduceat(values[sort_within(rows, len(values)).items], rows.offsets[:-1])
        return cls(rows, space.question.baskets, False, values)

    def lengths(self, families: Records) -> Ints:
        consequents = families["consequent"].astype(np.int64)
        return self.rows.offsets[consequents + 1] - self.rows.offsets[consequents]

    def contingency(self, families: Records) -> Contingency:
        return self.contingency_of(families["count"], families["mask_count"], families["consequent"])

    def contingency_of(self, counts: Ints, mask_counts: Ints, numbers: Ints) -> Contingency:
        values = None if self.unit_values is None else self.unit_values[numbers]
        return Contingency(counts, mask_counts, self.rows.weights[numbers], self.baskets, values)
