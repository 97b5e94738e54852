"""BIRA, the bisection algorithm: halve the data, keep a bit vector for each item in each part, and count by AND.

A part's own count of a candidate is its Bisected Count. Only their sum, the Combined Count, may prune.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from bitarray import bitarray

from apriori_mr.pass_job import CandidateJob
from apriori_mr.passes import Multipass, Passes
from kavosh.conversion.keys import regrouped
from kavosh.engine.intrinsics import popcount
from kavosh.engine.jit import kernel
from kavosh.engine.rows import Rows, in_runs, run_of
from kavosh.engine.types import Ids, Ints, Words
from kavosh.mapreduce import blocks
from kavosh.mapreduce.blocks import Block

# A part is kept in slabs of about this many bits, so that each fits a block.
BITS_PER_SLAB = 2**25


def bisected(rows: Rows, times: int) -> list[Rows]:
    if times == 0:
        return [rows]
    halves = run_of(rows, 0, rows.size // 2), run_of(rows, rows.size // 2, rows.size)
    return [part for half in halves for part in bisected(half, times - 1)]


class BitVectors(NamedTuple):
    """A bit for each row: a vector for each item, and one for each binary digit of the rows' weights."""

    items: Words
    weight_digits: Words

    @classmethod
    def of(cls, rows: Rows, items: int) -> "BitVectors":
        width, digits = -(-rows.size // 64) * 64, np.arange(int(rows.weights.max()).bit_length())
        owners = np.repeat(np.arange(rows.size), rows.lengths)
        digit, weighted = np.nonzero(rows.weights >> digits[:, None] & 1)

        def vectors(count: int, vector: Ints, row: Ints) -> Words:
            ones = np.zeros(count * width, np.bool_)
            ones[vector * width + row] = True
            bits = bitarray(endian="little")
            bits.pack(ones.tobytes())
            return np.frombuffer(bits.tobytes(), np.uint64).reshape(count, -1)

        return cls(vectors(items, rows.items.astype(np.int64), owners), vectors(len(digits), digit, weighted))

    def bisected_counts(self, candidates: Ids) -> Ints:
        counts = np.empty(len(candidates), np.int64)
        _count(self, candidates, np.empty((2, self.items.shape[1]), np.uint64), counts)
        return counts


@kernel
def _count(vectors: BitVectors, candidates: Ids, scratch: Words, counts: Ints) -> None:
    """Candidates come in lexical order, so the AND of all but the last item serves a run of them."""
    prefix, both, last = scratch[0], scratch[1], candidates.shape[1] - 1
    for number, candidate in enumerate(candidates):
        changes = int(number == 0)
        for place in range(last):
            changes += candidate[place] != candidates[number - 1, place]
        for place in range(last if changes else 0):
            vector = vectors.items[candidate[place]]
            for word in range(len(vector)):
                prefix[word] = vector[word] & prefix[word] if place else vector[word]
        vector = vectors.items[candidate[last]]
        for word in range(len(vector)):
            both[word] = prefix[word] & vector[word]
        counts[number] = 0
        for digit, rows in enumerate(vectors.weight_digits):
            ones = np.uint64(0)
            for word in range(len(both)):
                ones += popcount(both[word] & rows[word])
            counts[number] += np.int64(ones) << digit


class CountByVectors(CandidateJob):
    """Without candidates it bisects the input into vectors. With them, it reads those."""

    title = "Counting by bit vectors"

    @classmethod
    def carries_data(cls, orders: Block) -> bool:
        return not orders.arrays

    def map_blocks(self) -> Iterator[tuple[int, Block]]:
        if self.candidates:
            counts = np.zeros(len(self.candidates[0]), np.int64)
            for block in blocks.blocks_in(self.input_lines()):
                counts += BitVectors(*block.arrays).bisected_counts(self.candidates[0])
            yield from self.counted(counts)
            return
        for baskets in self.baskets(self.plan.ranking):
            for part, rows in enumerate(bisected(baskets, self.spec.options.bisections or 1)):
                yield from ((part % self.spec.nodes, block) for block in blocks.rows_blocks(rows, part=part))

    def reduce_blocks(self, reducer: int, incoming: Iterator[Block]) -> Iterator[Block]:
        if self.candidates:
            yield from super().reduce_blocks(reducer, incoming)
            return
        items, parts = len(self.plan.counts), dict[int, list[Block]]()
        for block in incoming:
            parts.setdefault(block.facts["part"], []).append(block)
        step = max(64, BITS_PER_SLAB // items)
        for part, its_blocks in parts.items():
            for rows in regrouped(map(blocks.rows_in, its_blocks), BITS_PER_SLAB):
                for run in in_runs(rows, step):
                    yield Block("vectors", {"part": part}, tuple(BitVectors.of(run, items)))


def bira(passes: Passes) -> None:
    if passes.can_grow:
        passes.run(CountByVectors, [], None)
    vectors = passes.last_output
    while len(candidates := passes.candidates_from(passes.last.itemsets)):
        passes.count(CountByVectors, [candidates], vectors)


ALGORITHM = Multipass(bira, takes=("bisections",))

if __name__ == "__main__":
    CountByVectors.run()
