"""BIRA, the bisection algorithm: halve the data, keep a bit vector for each item in each part, and count by AND.

A part's own count of a candidate is its Bisected Count. Only their sum, the Combined Count, may prune.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from bitarray import bitarray

from apriori_mr.pass_stage import Orders, Pass, add_up_counts, pass_stage, send_counts
from apriori_mr.passes import Multipass, Passes
from kavosh.baskets.rows import Rows, in_runs, run_of
from kavosh.baskets.rule_keys import regrouped
from kavosh.kernels.intrinsics import popcount
from kavosh.kernels.jit import kernel
from kavosh.kernels.types import Ids, Ints, Words
from kavosh.stages.messages import Message, WithRows
from kavosh.stages.stage import Addressed, Output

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
    def of(cls, rows: Rows, items: int) -> BitVectors:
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
        _count_by_and(self, candidates, np.empty((2, self.items.shape[1]), np.uint64), counts)
        return counts


@kernel
def _count_by_and(vectors: BitVectors, candidates: Ids, scratch: Words, counts: Ints) -> None:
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


@dataclass(frozen=True)
class PartRows(WithRows):
    part: int


@dataclass(frozen=True)
class Slab(Message):
    vectors: BitVectors


def bisect(this: Pass) -> Iterator[Addressed]:
    for baskets in this.baskets(this.space.ranking):
        for part, rows in enumerate(bisected(baskets, this.options.bisections)):
            yield part % this.nodes, PartRows(rows, part)


def make_slabs(this: Pass, incoming: Iterator[PartRows]) -> Iterator[Message]:
    items, parts = this.space.items, dict[int, list[Rows]]()
    for message in incoming:
        parts.setdefault(message.part, []).append(message.rows)
    for its_rows in parts.values():
        for rows in regrouped(its_rows, BITS_PER_SLAB):
            yield from (Slab(BitVectors.of(run, items)) for run in in_runs(rows, max(64, BITS_PER_SLAB // items)))


def count_in_slabs(this: Pass) -> Iterator[Addressed]:
    (candidates,) = this.orders.candidates
    counts = np.zeros(len(candidates), np.int64)
    for slab in this.carried():
        counts += slab.vectors.bisected_counts(candidates)
    return send_counts(this, counts)


MAKE_VECTORS = pass_stage(__name__, "make_vectors", "Making bit vectors", bisect, make_slabs, Output.DATA)
COUNT_BY_VECTORS = pass_stage(
    __name__, "count_by_vectors", "Counting by bit vectors", count_in_slabs, add_up_counts, Output.MESSAGES
)


def bira(passes: Passes) -> None:
    if passes.can_grow:
        passes.run(MAKE_VECTORS, Orders(threshold=passes.threshold), [], None)
    vectors = passes.last_output
    while len(candidates := passes.candidates_from(passes.last.itemsets)):
        passes.count(COUNT_BY_VECTORS, [candidates], vectors)


ALGORITHM = Multipass(bira, takes=("bisections",))
