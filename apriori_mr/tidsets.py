"""The vertical layout: each itemset with its tidset, the rows that hold it, or its diffset, the rows that hold its
prefix but not its last item. The size of either is the sum of its rows' weights."""

from collections.abc import Sequence
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from apriori_mr.levels import Level, class_starts
from kavosh.common import arrays
from kavosh.kernels.jit import inlined, kernel
from kavosh.kernels.types import Flags, Ids, Ints
from kavosh.results.ordering import dense_ranks


class Keep(IntEnum):
    """What a join makes, where its two sides leave a choice."""

    TIDSETS = 0
    DIFFSETS = 1
    SMALLER = 2


class Vertical(NamedTuple):
    """Itemsets list their ranks falling, so that classes start from rare items, whose sets are small.

    Itemset `i` has `tids[offsets[i] : offsets[i + 1]]`, rising, and each has its row's weight in `weights`.
    """

    itemsets: Ids
    counts: Ints
    is_diffset: Flags
    offsets: Ints
    tids: Ints
    weights: Ints

    @property
    def level(self) -> Level:
        return Level(self.itemsets, self.counts)

    def take(self, wanted: Ints) -> Vertical:
        lengths = np.diff(self.offsets)[wanted]
        offsets = arrays.offsets_of(lengths)
        places = np.repeat(self.offsets[wanted] - offsets[:-1], lengths) + np.arange(offsets[-1])
        sets = self.itemsets[wanted], self.counts[wanted], self.is_diffset[wanted]
        return Vertical(*sets, offsets, self.tids[places], self.weights[places])


def lexical_ranks(itemsets: Ids) -> Ints:
    return dense_ranks(*(-column.astype(np.int64) for column in itemsets.T))


def from_occurrences(itemsets: Ids, tids: Ints, weights: Ints) -> Vertical:
    """Tidsets, from one itemset and one tid for each time that an itemset occurs. Tids must come rising."""
    ranks = lexical_ranks(itemsets)
    order = np.argsort(ranks * len(ranks) + np.arange(len(ranks)))
    offsets, weights = arrays.offsets_of(np.bincount(ranks)), weights[order]
    counts = np.diff(arrays.offsets_of(weights)[offsets])
    return Vertical(
        itemsets[order[offsets[:-1]]], counts, np.zeros(len(counts), np.bool_), offsets, tids[order], weights
    )


def merged(parts: Sequence[Vertical], threshold: int) -> Vertical:
    """The frequent itemsets in class order. An itemset in several parts has rising tids from part to part."""
    itemsets, counts, is_diffset, _, tids, weights = (np.concatenate(column) for column in zip(*parts, strict=True))
    offsets = arrays.offsets_of(np.concatenate([np.diff(part.offsets) for part in parts]))
    ranks, totals = lexical_ranks(itemsets), np.zeros(len(counts), np.int64)
    np.add.at(totals, ranks, counts)
    order = np.argsort(ranks, kind="stable")
    order = order[totals[ranks[order]] >= threshold]
    pieces = Vertical(itemsets, totals[ranks], is_diffset, offsets, tids, weights).take(order)
    firsts = np.flatnonzero(np.diff(ranks[order], prepend=-1))
    sets = pieces.itemsets[firsts], pieces.counts[firsts], pieces.is_diffset[firsts]
    return Vertical(*sets, pieces.offsets[[*firsts, -1]], pieces.tids, pieces.weights)


class Joins(NamedTuple):
    """Pairs PX and PY of one class, and for PXY its count, its set's kind, and that set's length."""

    firsts: Ints
    seconds: Ints
    counts: Ints
    is_diffset: Flags
    lengths: Ints


def price_joins(sets: Vertical, keep: Keep) -> Joins:
    """Count every pair of each class, without yet making any set."""
    starts = class_starts(sets.itemsets)
    later = np.repeat(starts[1:], np.diff(starts)) - np.arange(len(sets.counts)) - 1
    firsts = np.repeat(np.arange(len(later)), later)
    seconds = firsts + 1 + np.arange(len(firsts)) - np.repeat(arrays.offsets_of(later)[:-1], later)
    joins = Joins(firsts, seconds, np.empty_like(firsts), np.empty(len(firsts), np.bool_), np.empty_like(firsts))
    _price(sets, keep.value, joins)
    return joins


@kernel
def _price(sets: Vertical, keep: int, joins: Joins) -> None:
    for join in range(len(joins.firsts)):
        x, y = joins.firsts[join], joins.seconds[join]
        shared, shared_weight = overlap(sets, x, y)
        only_x, only_y = sets.offsets[x + 1] - sets.offsets[x] - shared, sets.offsets[y + 1] - sets.offsets[y] - shared
        # -1 marks a set that these two cannot give without the tidset of P.
        if sets.is_diffset[x] and sets.is_diffset[y]:  # d(PXY) = d(PY) - d(PX)
            count, tidset, diffset = sets.counts[x] - (weight_of(sets, y) - shared_weight), -1, only_y
        elif sets.is_diffset[x]:  # t(PXY) = t(PY) - d(PX)
            count, tidset, diffset = sets.counts[y] - shared_weight, only_y, -1
        elif sets.is_diffset[y]:  # t(PXY) = t(PX) - d(PY), and d(PXY) is what the two share.
            count, tidset, diffset = sets.counts[x] - shared_weight, only_x, shared
        else:  # t(PXY) is what the two share, and d(PXY) = t(PX) - t(PY).
            count, tidset, diffset = shared_weight, shared, only_x
        prefers_diffset = keep == Keep.DIFFSETS or (keep == Keep.SMALLER and diffset < tidset)
        joins.is_diffset[join] = tidset < 0 or (diffset >= 0 and prefers_diffset)
        joins.counts[join], joins.lengths[join] = count, diffset if joins.is_diffset[join] else tidset


@inlined
def overlap(sets: Vertical, x: int, y: int) -> tuple[int, int]:
    here, there, shared, weight = sets.offsets[x], sets.offsets[y], 0, 0
    while here < sets.offsets[x + 1] and there < sets.offsets[y + 1]:
        ours, theirs = sets.tids[np.uint64(here)], sets.tids[np.uint64(there)]
        shared += ours == theirs
        weight += sets.weights[np.uint64(here)] * (ours == theirs)
        here += ours <= theirs
        there += ours >= theirs
    return shared, weight


@inlined
def weight_of(sets: Vertical, itemset: int) -> int:
    total = 0
    for weight in sets.weights[sets.offsets[itemset] : sets.offsets[itemset + 1]]:
        total += weight
    return total


def joined(sets: Vertical, joins: Joins) -> Vertical:
    itemsets = np.column_stack([sets.itemsets[joins.firsts], sets.itemsets[joins.seconds, -1]])
    offsets = arrays.offsets_of(joins.lengths)
    tids, weights = np.empty((2, offsets[-1]), np.int64)
    out = Vertical(itemsets, joins.counts, joins.is_diffset, offsets, tids, weights)
    _join(sets, joins, out)
    return out


@kernel
def _join(sets: Vertical, joins: Joins, out: Vertical) -> None:
    """Each case of `_price` keeps the tids of one side that are in the other, or that are not."""
    for join in range(len(joins.firsts)):
        x, y = joins.firsts[join], joins.seconds[join]
        source, other = (y, x) if sets.is_diffset[x] else (x, y)
        wants_shared = not sets.is_diffset[x] and sets.is_diffset[y] == joins.is_diffset[join]
        end, there = out.offsets[join], sets.offsets[other]
        for here in range(sets.offsets[source], sets.offsets[source + 1]):
            while there < sets.offsets[other + 1] and sets.tids[there] < sets.tids[here]:
                there += 1
            if (there < sets.offsets[other + 1] and sets.tids[there] == sets.tids[here]) == wants_shared:
                out.tids[end], out.weights[end] = sets.tids[here], sets.weights[here]
                end += 1
