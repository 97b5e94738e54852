"""The Reducer layer: one rule node's rows, added up as they come from the mappers."""

from kavosh.baskets import rule_keys
from kavosh.baskets.rows import Rows, collapse, concatenate
from kavosh.baskets.spool import Parts
from kavosh.common.parallel import interruptibly
from kavosh.common.phrases import sized
from kavosh.errors import TooLargeError
from kavosh.kernels.types import NO_ID

# A node's rows, their index and their projections together take about this many times the rows alone.
SEARCH_OVERHEAD = 2.5
# Merging must leave this much of the room free, or it would soon be needed again.
FREED_BY_MERGING = 0.25


def can_search(rows: Parts, budget: float) -> bool:
    """The search numbers its rows in 32 bits."""
    return SEARCH_OVERHEAD * rows.nbytes <= budget and rows.shape[0] < NO_ID


class NodeRows:
    def __init__(self, budget: int) -> None:
        self.budget, self.parts = budget, Parts(budget // 8)

    def add(self, rows: Rows) -> None:
        """Mappers merge only within a block, so rows that outgrow the memory may fit once equal ones are merged."""
        self.parts.append(rows)
        if can_search(self.parts, self.budget):
            return
        if self.parts.shape[0] < NO_ID // 2:  # Or their hash table would outgrow 32 bits.
            held, self.parts = self.parts, Parts(self.budget // 8)
            self.parts.append(interruptibly(lambda: collapse(concatenate(held.drain(), *held.shape))))
        if not can_search(self.parts, (1 - FREED_BY_MERGING) * self.budget):
            raise TooLargeError(
                f"One rule node's share of the baskets cannot be searched within {sized(self.budget)}. "
                "Raise --memory or the support, or run a job with more --nodes."
            )

    def merged(self) -> Rows:
        """All of them, once."""
        return interruptibly(lambda: rule_keys.merged(self.parts.drain(), *self.parts.shape))
