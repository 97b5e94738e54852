"""TKFIM, top-k itemsets with no support threshold: prefix classes and diffsets, under a threshold that rises.

The paper ends a class at its first failing candidate, which loses itemsets. Here every pair of a class is counted.
"""

import numpy as np

from apriori_mr.passes import Multipass, Passes, is_plain_top
from apriori_mr.tidsets import Keep
from apriori_mr.vertical_stage import VERTICAL_PASS, JoinOrders, TidsetOrders, top_list
from kavosh.kernels.types import Ints


def tkfim(passes: Passes) -> None:
    question = passes.question
    top = question.top if is_plain_top(question.command, question.options) else None

    def raise_threshold() -> Ints | None:
        """Returns the best counts so far."""
        if not top:
            return None
        if len(best := top_list(np.concatenate([level.counts for level in passes.levels]), top)) == top.k:
            # Under --top, a longer itemset loses a tie.
            passes.threshold = max(passes.threshold, int(best[0]) + (0 if top.of_levels else 1))
        return best

    def can_grow() -> bool:
        return passes.can_grow and passes.last.at_least(passes.threshold).size > passes.last.length

    best = raise_threshold()
    if can_grow():
        passes.run(VERTICAL_PASS, TidsetOrders(threshold=passes.threshold, length=1), [], None)
    while can_grow():
        orders = JoinOrders(threshold=passes.threshold, keep=Keep.DIFFSETS.value, best=best)
        passes.run(VERTICAL_PASS, orders, [passes.last.length + 1], passes.last_output)
        best = raise_threshold()


ALGORITHM = Multipass(tkfim, finds_own_threshold=True)
