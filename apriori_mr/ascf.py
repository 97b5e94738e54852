"""ASCF, Apriori with a cuckoo filter and no candidates.

The filter holds the live items. Pass k prunes each basket with it, drops those shorter than k, and counts the
k-combinations of the rest. Items in no frequent k-itemset leave the filter, and the pruned baskets feed pass k + 1.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from apriori_mr.combinations import combinations_of
from apriori_mr.filters import CuckooFilter
from apriori_mr.levels import Level, owners
from apriori_mr.pass_stage import Frequent, Orders, Pass, keeping, pass_stage
from apriori_mr.passes import Multipass, Passes, cannot_finish
from kavosh.baskets.rows import Rows, collapse, concatenate, shape_of
from kavosh.kernels.types import Flags
from kavosh.stages.messages import Message, WithRows
from kavosh.stages.stage import Addressed, Output


@dataclass(frozen=True, kw_only=True)
class CombinationOrders(Orders):
    length: int
    live: CuckooFilter


@dataclass(frozen=True)
class CombinationCounts(WithRows):
    """Each row is a combination, and its weight is its count."""


def pruned(baskets: Rows, is_live: Flags, length: int) -> Rows:
    baskets = keeping(baskets, is_live)
    long_enough = baskets._replace(weights=np.where(baskets.lengths >= length, baskets.weights, 0))
    return collapse(keeping(long_enough, is_live))


def prune_and_count(this: Pass) -> Iterator[Addressed]:
    length, ranking = this.orders.length, this.every_item()
    is_live = this.orders.live.holds(np.arange(len(ranking.names)))
    for number, baskets in enumerate(this.baskets(ranking) if length == 2 else (each.rows for each in this.carried())):
        baskets = pruned(baskets, is_live, length)
        this.task.count("carried items", len(baskets.items))
        yield (this.task.number + number) % this.nodes, WithRows(baskets)
        chunks = combinations_of(baskets, length, this.task.options)
        level = added_up(this, (Level(sets, baskets.weights[rows]).as_rows() for sets, rows in chunks))
        homes = owners(level.itemsets, this.nodes)
        for reducer in range(this.nodes):
            yield (
                reducer,
                CombinationCounts(Level(level.itemsets[homes == reducer], level.counts[homes == reducer]).as_rows()),
            )


def carry_and_add_up(this: Pass, incoming: Iterator[WithRows]) -> Iterator[Message]:
    counts = []
    for message in incoming:
        if isinstance(message, CombinationCounts):
            counts.append(message.rows)
        else:
            yield message
    level = added_up(this, counts)
    this.task.count("candidates", level.size)
    yield Frequent(level.at_least(this.orders.threshold))


def added_up(this: Pass, parts: Iterable[Rows]) -> Level:
    length, options = this.orders.length, this.task.options
    held = [Level(np.empty((0, length), np.uint32), np.empty(0, np.int64)).as_rows()]
    for part in parts:
        held.append(collapse(part))
        if sum(each.size for each in held) > 2 * held[0].size:
            held = [collapse(concatenate(held, *shape_of(held)))]
            if 8 * held[0].nbytes > options.memory_budget:
                raise cannot_finish(options, length, "more distinct combinations than fit in --memory")
    return Level.of_rows(collapse(concatenate(held, *shape_of(held))), length)


COUNT_COMBINATIONS = pass_stage(
    __name__, "count_combinations", "Counting combinations", prune_and_count, carry_and_add_up, Output.DATA
)


def ascf(passes: Passes) -> None:
    live, carried = np.arange(passes.last.size), None
    cuckoo = CuckooFilter.of(live, passes.options.filter_bits)
    while passes.can_grow:
        length = passes.last.length + 1
        passes.run(
            COUNT_COMBINATIONS,
            CombinationOrders(threshold=passes.threshold, length=length, live=cuckoo),
            [length],
            carried,
        )
        cuckoo.delete(np.setdiff1d(live, passes.last.itemsets))
        live, carried = np.intersect1d(live, passes.last.itemsets), passes.last_output


ALGORITHM = Multipass(ascf, takes=("filter_bits",))
