"""The stage of the vertical algorithms, SHFIM and TKFIM. It turns the input into tidsets once, and after that
only joins the classes of its own last output."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np
from bitarray import bitarray

from apriori_mr import tidsets
from apriori_mr.candidates import joins_of
from apriori_mr.combinations import combinations_of
from apriori_mr.filters import BloomFilter
from apriori_mr.levels import owners
from apriori_mr.pass_stage import Frequent, Orders, Pass, keeping, pass_stage
from apriori_mr.passes import cannot_finish
from apriori_mr.tidsets import Joins, Keep, Vertical
from kavosh.baskets.rows import Rows
from kavosh.kernels.types import Bytes, Ints
from kavosh.mining.question import Top
from kavosh.stages.messages import Message
from kavosh.stages.stage import Addressed, Output

TIDS_PER_PART = 2**18
# With the copies that sorting and joining take.
BYTES_PER_TID, BYTES_PER_JOIN = 64, 64


@dataclass(frozen=True, kw_only=True)
class TidsetOrders(Orders):
    """Make the tidsets of this `length` from the input, sifted by a Bloom filter if there is one."""

    length: int
    bloom_bits: Bytes | None = None
    bloom_hashes: int = 0


@dataclass(frozen=True, kw_only=True)
class JoinOrders(Orders):
    """Join the last pass's classes. With the `best` counts so far, a reducer's own may raise the threshold at once."""

    keep: int
    best: Ints | None = None


@dataclass(frozen=True)
class Tidsets(Message):
    sets: Vertical

    def in_parts(self) -> Iterator[Self]:
        sets, size = self.sets, len(self.sets.counts)
        cuts = np.flatnonzero(np.diff((sets.offsets[:-1] + np.arange(size)) // TIDS_PER_PART)) + 1
        if size:
            yield from (type(self)(sets.take(np.arange(*run))) for run in pairwise([0, *cuts.tolist(), size]))


def top_list(counts: Ints, top: Top) -> Ints:
    """The K highest counts, or distinct counts, rising."""
    return (np.unique(counts) if top.of_levels else np.sort(counts))[-top.k :]


def send_sets(this: Pass) -> Iterator[Addressed]:
    """A class has to meet in one reducer to be joined. A tidset only has to meet its other parts."""
    is_join = isinstance(this.orders, JoinOrders)
    for sets in (each.sets for each in this.carried()) if is_join else tidsets_of_input(this):
        homes = owners(sets.itemsets[:, :-1] if is_join else sets.itemsets, this.nodes)
        is_wanted = sets.counts >= (this.orders.threshold if is_join else 0)
        for reducer in range(this.nodes):
            yield reducer, Tidsets(sets.take(np.flatnonzero((homes == reducer) & is_wanted)))


def tidsets_of_input(this: Pass) -> Iterator[Vertical]:
    """The input has no basket ids, so a tid is the split's number and the row's."""
    first_tid = this.task.number << 40
    for baskets in sifted_baskets(this):
        for itemsets, rows in combinations_of(baskets, this.orders.length, this.task.options):
            yield tidsets.from_occurrences(itemsets[:, ::-1], first_tid + rows, baskets.weights[rows])
        first_tid += baskets.size


def sifted_baskets(this: Pass) -> Iterator[Rows]:
    if this.orders.bloom_bits is None:
        return this.baskets(this.space.ranking)
    ranking, bloom = this.every_item(), BloomFilter(bitarray(buffer=this.orders.bloom_bits), this.orders.bloom_hashes)
    passing = bloom.holds(np.arange(len(ranking.names)))
    return (keeping(baskets, passing) for baskets in this.baskets(ranking))


def merge_and_join(this: Pass, incoming: Iterator[Tidsets]) -> Iterator[Message]:
    parts, held = [], 0
    for part in (message.sets for message in incoming):
        parts.append(part)
        check_room(this, held := held + len(part.tids) * BYTES_PER_TID, part.itemsets.shape[1])
    parts.sort(key=lambda part: part.tids[:1].tolist())
    sets = tidsets.merged(parts, this.orders.threshold)
    if isinstance(this.orders, JoinOrders):
        sets = next_level(this, this.orders, sets)
    this.task.count("tids kept", len(sets.tids))
    yield Frequent(sets.level)
    yield Tidsets(sets)


def next_level(this: Pass, orders: JoinOrders, sets: Vertical) -> Vertical:
    length, threshold, top = sets.itemsets.shape[1] + 1, orders.threshold, this.space.question.top
    check_room(this, joins_of(sets.itemsets) * BYTES_PER_JOIN, length)
    joins = tidsets.price_joins(sets, Keep(orders.keep))
    this.task.count("candidates", len(joins.counts))
    if (
        top
        and orders.best is not None
        and len(best := top_list(np.concatenate([orders.best, joins.counts]), top)) == top.k
    ):
        threshold = max(threshold, int(best[0]))
    joins = Joins._make(np.asarray(column)[joins.counts >= threshold] for column in joins)
    check_room(this, int(joins.lengths.sum()) * BYTES_PER_TID // 2, length)
    return tidsets.joined(sets, joins)


def check_room(this: Pass, nbytes: int, length: int) -> None:
    if nbytes > this.task.options.memory_budget:
        raise cannot_finish(this.task.options, length, "more tidsets than one reducer can hold in --memory")


VERTICAL_PASS = pass_stage(
    __name__, "vertical_pass", "Making and joining tidsets", send_sets, merge_and_join, Output.DATA
)
