"""ASCF, Apriori with a cuckoo filter and no candidates.

The filter holds the live items. Pass k prunes each basket with it, drops those shorter than k, and counts the
k-combinations of the rest. Items in no frequent k-itemset leave the filter, and the pruned baskets feed pass k + 1.
"""

from collections.abc import Iterable, Iterator

import numpy as np

from apriori_mr.combinations import combinations_of
from apriori_mr.filters import DEFAULT_BITS, CuckooFilter
from apriori_mr.levels import Level, owners
from apriori_mr.pass_job import PassJob, every_item, keeping
from apriori_mr.passes import Multipass, Passes, cannot_finish
from kavosh.engine.rows import Rows, collapse, concatenate, shape_of
from kavosh.engine.types import Flags
from kavosh.mapreduce import blocks
from kavosh.mapreduce.blocks import Block


def pruned(baskets: Rows, is_live: Flags, length: int) -> Rows:
    baskets = keeping(baskets, is_live)
    return collapse(keeping(baskets._replace(weights=baskets.weights * (baskets.lengths >= length)), is_live))


class CountCombinations(PassJob):
    title = "Counting combinations"

    def map_blocks(self) -> Iterator[tuple[int, Block]]:
        length, ranking = self.orders.facts["length"], every_item(self.plan)
        is_live = CuckooFilter(self.orders.arrays[0], self.orders.facts["bits"]).holds(np.arange(len(ranking.names)))
        carried = map(blocks.rows_in, blocks.blocks_in(self.input_lines()))
        for number, baskets in enumerate(self.baskets(ranking) if length == 2 else carried):
            baskets = pruned(baskets, is_live, length)
            self.count("carried items", len(baskets.items))
            yield from (((self.split_number + number) % self.spec.nodes, each) for each in blocks.rows_blocks(baskets))
            chunks = (
                Level(sets, baskets.weights[rows]).as_rows()
                for sets, rows in combinations_of(baskets, length, self.plan)
            )
            level = self.added_up(chunks)
            homes = owners(level.itemsets, self.spec.nodes)
            for reducer in range(self.spec.nodes):
                share = Level(level.itemsets[homes == reducer], level.counts[homes == reducer]).as_rows()
                yield from ((reducer, each) for each in blocks.rows_blocks(share, are_counts=True))

    def reduce_blocks(self, reducer: int, incoming: Iterator[Block]) -> Iterator[Block]:
        counts = []
        for block in incoming:
            if block.facts:
                counts.append(block)
            else:
                yield block
        level = self.added_up(map(blocks.rows_in, counts))
        self.count("candidates", level.size)
        self.report([level.at_least(self.floor)])

    def added_up(self, parts: Iterable[Rows]) -> Level:
        length = self.orders.facts["length"]
        held = [Level(np.empty((0, length), np.uint32), np.empty(0, np.int64)).as_rows()]
        for part in parts:
            held.append(collapse(part))
            if sum(each.size for each in held) > 2 * held[0].size:
                held = [collapse(concatenate(held, *shape_of(held)))]
                if 8 * held[0].nbytes > self.spec.options.memory_budget:
                    raise cannot_finish(self.plan, length, "more distinct combinations than fit in --memory")
        return Level.of_rows(collapse(concatenate(held, *shape_of(held))), length)


def ascf(passes: Passes) -> None:
    live, carried = np.arange(passes.last.size), None
    cuckoo = CuckooFilter.of(live, passes.options.filter_bits or DEFAULT_BITS)
    while passes.can_grow:
        length = passes.last.length + 1
        passes.run(CountCombinations, [length], carried, [cuckoo.buckets], length=length, bits=cuckoo.bits)
        cuckoo.delete(np.setdiff1d(live, passes.last.itemsets))
        live, carried = np.intersect1d(live, passes.last.itemsets), passes.last_output


ALGORITHM = Multipass(ascf, takes=("filter_bits",))

if __name__ == "__main__":
    CountCombinations.run()
