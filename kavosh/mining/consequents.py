"""The table that a family's `consequent` points into: first each rank alone, then any that came from itemsets."""

from typing import NamedTuple

import numpy as np

from kavosh.baskets.rows import Rows
from kavosh.kernels.types import Ints, Records
from kavosh.mining.space import Space
from kavosh.results.contingency import Contingency


class Consequents(NamedTuple):
    """Each row holds a consequent's ranks, and its weight is the consequent's count."""

    rows: Rows
    baskets: int
    are_ranks: bool = False  # Whether there are no others, so that a consequent's number is its rank.

    @classmethod
    def of_one_item(cls, space: Space) -> Consequents:
        ranks = len(space.counts)
        return cls(
            Rows(np.arange(ranks + 1), np.arange(ranks, dtype=np.uint32), space.counts), space.question.baskets, True
        )

    def lengths(self, families: Records) -> Ints:
        consequents = families["consequent"].astype(np.int64)
        return self.rows.offsets[consequents + 1] - self.rows.offsets[consequents]

    def contingency(self, families: Records) -> Contingency:
        counts = self.rows.weights[families["consequent"]]
        return Contingency(families["count"], families["mask_count"], counts, self.baskets)
