"""Agrawal and Srikant's apriori-gen, and the counting of candidates in baskets."""

import numpy as np

from apriori_mr.levels import Level, as_found, class_starts
from kavosh.baskets.rows import Rows, copy, items_of
from kavosh.kernels.jit import inlined, kernel
from kavosh.kernels.types import NO_ID, Ids, Ints
from kavosh.mining.families import join
from kavosh.mining.filters import trie
from kavosh.mining.filters.trie import FIRST_PREFIX, MISSING, ROOT, Trie, child_of


def joins_of(itemsets: Ids) -> int:
    sizes = np.diff(class_starts(itemsets))
    return int((sizes * (sizes - 1) // 2).sum())


def join_and_prune(itemsets: Ids) -> Ids:
    """Join the itemsets that share all but their last item, and drop those with a subset that is not among them.

    Both come in lexical order.
    """
    out = np.empty((joins_of(itemsets) + 1, itemsets.shape[1] + 1), np.uint32)
    return out[: _join_and_prune(np.array(itemsets), class_starts(itemsets), out)]


@kernel
def _join_and_prune(itemsets: Ids, starts: Ints, out: Ids) -> int:
    length, made = itemsets.shape[1], 0
    for number in range(len(starts) - 1):
        for first in range(starts[number], starts[number + 1]):
            for second in range(first + 1, starts[number + 1]):
                candidate = out[made]
                copy(itemsets[first], candidate)
                candidate[length] = itemsets[second, length - 1]
                left_out = 0
                while left_out < length - 1 and has_subset(itemsets, candidate, left_out):
                    left_out += 1
                made += left_out == length - 1
    return made


@inlined
def has_subset(itemsets: Ids, candidate: Ids, left_out: int) -> bool:
    low, high, length = 0, len(itemsets), itemsets.shape[1]
    while low < high:
        middle, place = (low + high) // 2, 0
        while place < length and itemsets[middle, place] == candidate[place + (place >= left_out)]:
            place += 1
        if place == length:
            return True
        if itemsets[middle, place] < candidate[place + (place >= left_out)]:
            low = middle + 1
        else:
            high = middle
    return False


class PrefixTree:
    """Counts candidates of any lengths in one walk of each basket."""

    def __init__(self, levels: list[Ids]) -> None:
        found = join([as_found(Level(itemsets, np.ones(len(itemsets), np.int64))) for itemsets in levels])
        self.tree, self.counts = trie.build(found), np.zeros(len(found.families), np.int64)
        self.shortest, self.longest = levels[0].shape[1], levels[-1].shape[1]

    def add(self, baskets: Rows) -> None:
        _count(self.tree, baskets, self.shortest, np.empty((self.longest + 1, 2), np.int64), self.counts)


@kernel
def _count(tree: Trie, baskets: Rows, shortest: int, path: Ints, counts: Ints) -> None:
    """`path[depth]` holds a prefix, and the place in the basket of the next item to try below it."""
    top = child_of(tree.prefixes, ROOT, NO_ID)
    for row in range(len(baskets.weights)):
        basket, depth = items_of(baskets, row), 0
        path[0, 0], path[0, 1] = top, 0
        while depth >= 0:
            place = path[depth, 1]
            if depth == len(path) - 1 or place + max(shortest - depth, 1) > len(basket):
                depth -= 1
                continue
            path[depth, 1] += 1
            child = child_of(tree.prefixes, path[depth, 0], basket[place])
            if child != MISSING:
                candidate = tree.prefixes[child - FIRST_PREFIX].result
                if candidate != NO_ID:
                    counts[candidate] += baskets.weights[row]
                depth += 1
                path[depth, 0], path[depth, 1] = child, place + 1
