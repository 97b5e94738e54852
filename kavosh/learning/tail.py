"""One pass over each antecedent's baskets: count the head's rules, and find those of the tail.

The tail is the items that are too rare for the regression. A rule with one of them is weighed alone, by its pair's
count.
"""

from typing import NamedTuple

import numpy as np

from kavosh.baskets.rows import Rows, items_of
from kavosh.kernels.jit import inlined, kernel
from kavosh.kernels.types import Floats, Ids, Ints, Records, record
from kavosh.learning.pair_sums import Holders

RULES_FOR_EACH_ITEM = 32
SUMS = record(count=np.int64, weight=np.float64)
RULE = record(count=np.int64, weight=np.float32, item=np.uint32)


class Tail(NamedTuple):
    """It begins at the item `first`. A rule's weight is its antecedent's scale times its pair's excess over chance."""

    first: int
    sums: Floats  # For each item, the weight of its baskets, and that as a share of all.
    shares: Floats
    scales: Floats


def counted_with_tail(
    baskets: Rows, by_basket: Records, holders: Holders, head_rules: Rows, tail: Tail, threads: int
) -> tuple[Ints, Records]:
    """The counts of the head's rules, whose rows are the features. And each item's rules of the tail, then blanks."""
    items, counts = len(tail.sums), np.empty(len(head_rules.items), np.int64)
    found = np.zeros((items if tail.first < items else 0, RULES_FOR_EACH_ITEM), RULE)

    def work(first: int, last: int) -> None:
        sums, met = np.zeros(items, SUMS), np.empty(items + 1, np.uint32)
        _count_rules(baskets, by_basket, holders, head_rules, tail, first, last, sums, met, counts, found)

    holders.on_threads(work, head_rules.size, threads)
    return counts, found


@kernel
def _count_rules(
    baskets: Rows,
    by_basket: Records,
    holders: Holders,
    head_rules: Rows,
    tail: Tail,
    first: int,
    last: int,
    sums: Records,
    met: Ids,
    counts: Ints,
    found: Records,
) -> None:
    for feature in range(first, last):
        size = 0
        for basket in holders.rows[holders.starts[feature] : holders.starts[feature + 1]]:
            count, weight = by_basket[basket].count, by_basket[basket].weight
            for item in items_of(baskets, basket):
                met[np.uint64(size)] = item
                size += sums[item].count == 0
                sums[item].count += count
                sums[item].weight += weight
        for rule in range(head_rules.offsets[feature], head_rules.offsets[feature + 1]):
            counts[rule] = sums[head_rules.items[rule]].count
        for item in met[:size]:
            if feature < len(found) and item != feature and (feature >= tail.first or item >= tail.first):
                excess = sums[item].weight - tail.sums[feature] * tail.shares[item]
                keep_if_among_best(found[feature], item, sums[item].count, tail.scales[feature] * excess)
            sums[item].count, sums[item].weight = 0, 0


@inlined
def keep_if_among_best(best: Records, item: int, count: int, weight: float) -> None:
    place = len(best) - 1
    if weight > best[place].weight:
        while place and weight > best[place - 1].weight:
            best[place] = best[place - 1]
            place -= 1
        best[place].item, best[place].count, best[place].weight = item, count, weight
