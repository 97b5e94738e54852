"""The job of the vertical algorithms, SHFIM and TKFIM. It turns the input into tidsets once, and after that
only joins the classes of its own last output."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
from bitarray import bitarray

from apriori_mr import tidsets
from apriori_mr.candidates import joins_of
from apriori_mr.combinations import combinations_of
from apriori_mr.filters import BloomFilter
from apriori_mr.levels import owners
from apriori_mr.pass_job import PassJob, every_item, keeping
from apriori_mr.passes import cannot_finish
from apriori_mr.tidsets import Joins, Keep, Vertical
from kavosh.engine.rows import Rows
from kavosh.mapreduce import blocks
from kavosh.mapreduce.blocks import Block, narrowed

TIDS_PER_BLOCK = 2**18
# With the copies that sorting and joining take.
BYTES_PER_TID, BYTES_PER_JOIN = 64, 64


class VerticalPass(PassJob):
    """Its orders give the `length` of the tidsets to make from the input, or what to `keep` of a join."""

    title = "Making and joining tidsets"

    def map_blocks(self) -> Iterator[tuple[int, Block]]:
        is_join = "keep" in self.orders.facts
        for sets in map(vertical_in, blocks.blocks_in(self.input_lines())) if is_join else self.tidsets_of_input():
            # A class has to meet in one reducer to be joined. A tidset only has to meet its other parts.
            homes = owners(sets.itemsets[:, :-1] if is_join else sets.itemsets, self.spec.nodes)
            for reducer in range(self.spec.nodes):
                wanted = np.flatnonzero((homes == reducer) & (sets.counts >= self.floor * is_join))
                yield from ((reducer, block) for block in vertical_blocks(sets.take(wanted)))

    def tidsets_of_input(self) -> Iterator[Vertical]:
        """The input has no basket ids, so a tid is the split's number and the row's."""
        first_tid = self.split_number << 40
        for baskets in self.sifted_baskets():
            for itemsets, rows in combinations_of(baskets, self.orders.facts["length"], self.plan):
                yield tidsets.from_occurrences(itemsets[:, ::-1], first_tid + rows, baskets.weights[rows])
            first_tid += baskets.size

    def sifted_baskets(self) -> Iterator[Rows]:
        if not self.orders.arrays:
            return self.baskets(self.plan.ranking)
        ranking = every_item(self.plan)
        bloom = BloomFilter(bitarray(buffer=self.orders.arrays[0]), self.orders.facts["hashes"])
        passing = bloom.holds(np.arange(len(ranking.names)))
        return (keeping(baskets, passing) for baskets in self.baskets(ranking))

    def reduce_blocks(self, reducer: int, incoming: Iterator[Block]) -> Iterator[Block]:
        parts, held = [], 0
        for part in map(vertical_in, incoming):
            parts.append(part)
            self.check_room(held := held + len(part.tids) * BYTES_PER_TID, part.itemsets.shape[1])
        parts.sort(key=lambda part: part.tids[:1].tolist())
        sets = tidsets.merged(parts, self.floor)
        if "keep" in self.orders.facts:
            sets = self.next_level(sets)
        self.count("tids kept", len(sets.tids))
        self.report([sets.level])
        return vertical_blocks(sets)

    def next_level(self, sets: Vertical) -> Vertical:
        length = sets.itemsets.shape[1] + 1
        self.check_room(joins_of(sets.itemsets) * BYTES_PER_JOIN, length)
        joins = tidsets.price_joins(sets, Keep(self.orders.facts["keep"]))
        self.count("candidates", len(joins.counts))
        is_frequent = joins.counts >= self.floor_given(joins)
        joins = Joins._make(np.asarray(column)[is_frequent] for column in joins)
        self.check_room(int(joins.lengths.sum()) * BYTES_PER_TID // 2, length)
        return tidsets.joined(sets, joins)

    def floor_given(self, joins: Joins) -> int:
        return self.floor

    def check_room(self, nbytes: int, length: int) -> None:
        if nbytes > self.spec.options.memory_budget:
            raise cannot_finish(self.plan, length, "more tidsets than one reducer can hold in --memory")


def vertical_blocks(sets: Vertical) -> Iterator[Block]:
    cuts = np.flatnonzero(np.diff((sets.offsets[:-1] + np.arange(len(sets.counts))) // TIDS_PER_BLOCK)) + 1
    for first, last in pairwise([0, *cuts.tolist(), len(sets.counts)] if len(sets.counts) else []):
        part = sets.take(np.arange(first, last))
        yield Block("vertical", {}, (*part[:-1], narrowed(part.weights)))


def vertical_in(block: Block) -> Vertical:
    itemsets, counts, is_diffset, offsets, tids, weights = block.arrays
    return Vertical(np.ascontiguousarray(itemsets), counts, is_diffset, offsets, tids, weights.astype(np.int64))


if __name__ == "__main__":
    VerticalPass.run()
