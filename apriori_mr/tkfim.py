"""TKFIM, top-k itemsets with no support threshold: prefix classes and diffsets, under a floor that rises.

The paper ends a class at its first failing candidate, which loses itemsets. Here every pair of a class is counted.
"""

import numpy as np

from apriori_mr.passes import Multipass, Passes, is_plain_top
from apriori_mr.tidsets import Joins, Keep
from apriori_mr.vertical_job import VerticalPass
from kavosh.engine.types import Ints
from kavosh.options import Options


def top_list(counts: Ints, options: Options) -> Ints:
    """The K highest counts, or distinct counts, rising."""
    return np.unique(counts)[-options.top_levels :] if options.top_levels else np.sort(counts)[-(options.top or 0) :]


def is_full(best: Ints, options: Options) -> bool:
    return len(best) == (options.top_levels or options.top)


class JoinAboveFloor(VerticalPass):
    """The driver ships the top list so far, so that a reducer's own counts raise the floor before it makes a set."""

    def floor_given(self, joins: Joins) -> int:
        best = top_list(np.concatenate([self.orders.arrays[0], joins.counts]), self.spec.options)
        return max(self.floor, int(best[0])) if is_full(best, self.spec.options) else self.floor


def tkfim(passes: Passes) -> None:
    options, rises = passes.options, is_plain_top(passes.plan.command, passes.options)

    def raise_floor() -> Ints:
        best = top_list(np.concatenate([level.counts for level in passes.levels]), options)
        if rises and is_full(best, options):
            # Under --top, a longer itemset loses a tie.
            passes.floor = max(passes.floor, int(best[0]) + bool(options.top))
        return best

    def can_grow() -> bool:
        return passes.can_grow and passes.last.at_least(passes.floor).size > passes.last.length

    best = raise_floor()
    if can_grow():
        passes.run(VerticalPass, [], None, length=1)
    while can_grow():
        job = JoinAboveFloor if rises else VerticalPass
        passes.run(job, [passes.last.length + 1], passes.last_output, [best] * rises, keep=Keep.DIFFSETS)
        best = raise_floor()


ALGORITHM = Multipass(tkfim, finds_own_floor=True)

if __name__ == "__main__":
    JoinAboveFloor.run()
