"""A few rows that give the same counts as all the rows with one item, for a mask whose own rows are too many."""

import math
from collections.abc import Iterator
from itertools import combinations, islice

import numpy as np

from kavosh.baskets.rows import Rows, collapse
from kavosh.common import arrays
from kavosh.common.phrases import sized
from kavosh.errors import TooLargeError
from kavosh.kernels.types import Ints
from kavosh.mining.node_rows import NodeRows

ITEMS_AT_ONCE = 2**20


def for_counts(item: int, counts: Ints) -> Rows:
    """Each item meets this one as often as `counts` says. The perfect ones share a row, and others have one each."""
    perfect, others = np.flatnonzero(counts == counts[item]), np.flatnonzero((counts > 0) & (counts < counts[item]))
    pairs = np.sort(np.column_stack([others, np.full(len(others), item)]), axis=1)
    offsets = arrays.offsets_of(np.array([len(perfect), *[2] * len(others)]))
    return Rows(offsets, np.append(perfect, pairs).astype(np.uint32), np.append(counts[item], counts[others]))


def for_subsets(rows: NodeRows, item: int, most: int, budget: int) -> Rows:
    """Each set of up to `most` other items meets this one as often as in the rows. Some weights are negative."""
    summed = NodeRows(budget)
    for part in rows:
        for subsets in small_subsets(part, item, most):
            summed.add(collapse(subsets))
            if not summed.fit:
                raise TooLargeError(
                    f"The absences from the baskets of one item cannot be counted within {sized(budget)}. "
                    "Lower --absent, --exclude rare items, or raise --memory."
                )
    return summed.merged()


def small_subsets(rows: Rows, item: int, most: int) -> Iterator[Rows]:
    """By inclusion and exclusion, so that the weights of a row's subsets which hold a given one add up to the row's."""
    lengths, others = rows.lengths - 1, rows.items[rows.items != item]
    starts = arrays.offsets_of(lengths)
    for length in np.unique(lengths).tolist():
        alike = np.flatnonzero(lengths == length)
        for size in range(most + 1) if length > most else [length]:
            factor = (-1) ** (most - size) * math.comb(length - size - 1, most - size) if length > most else 1
            choices = combinations(range(length), size)
            while chosen := list(islice(choices, ITEMS_AT_ONCE // (size + 1))):
                places = np.array(chosen, np.int64).reshape(len(chosen), size)
                for some in np.array_split(alike, len(alike) * len(chosen) * (size + 1) // ITEMS_AT_ONCE + 1):
                    subsets = others[starts[some, None, None] + places].reshape(len(some) * len(chosen), size)
                    whole = np.sort(np.column_stack([subsets, np.full(len(subsets), item, np.uint32)]), axis=1)
                    weights = np.repeat(rows.weights[some] * factor, len(chosen))
                    yield Rows(np.arange(len(whole) + 1) * (size + 1), whole.ravel(), weights)
