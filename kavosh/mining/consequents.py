"""The table that a family's `consequent` points into: first each rank alone, then any longer consequents."""

from typing import NamedTuple

import numpy as np

from kavosh.engine.rows import Rows
from kavosh.engine.types import Ints, Records
from kavosh.mining.plan import Plan
from kavosh.results.contingency import Contingency


class Consequents(NamedTuple):
    """Each row holds a consequent's ranks, and its weight is the consequent's count."""

    rows: Rows
    baskets: int

    @classmethod
    def of_one_item(cls, plan: Plan) -> "Consequents":
        ranks = len(plan.counts)
        return cls(Rows(np.arange(ranks + 1), np.arange(ranks, dtype=np.uint32), plan.counts), plan.baskets)

    def lengths(self, families: Records) -> Ints:
        consequents = families["consequent"].astype(np.int64)
        return self.rows.offsets[consequents + 1] - self.rows.offsets[consequents]

    def contingency(self, families: Records) -> Contingency:
        counts = self.rows.weights[families["consequent"]]
        return Contingency(families["count"], families["mask_count"], counts, self.baskets)
