"""For every two features, add up the weights of the baskets that hold both. A regression needs no more of them."""

from collections import deque
from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from kavosh.baskets.rows import Rows, deliver, items_of, occurrence_counts
from kavosh.common import arrays
from kavosh.common.parallel import in_threads
from kavosh.kernels.jit import kernel
from kavosh.kernels.types import Floats, Ids, Ints

type Matrix = NDArray[np.floating]
RUNS_PER_THREAD = 8


class Holders(NamedTuple):
    """Feature `f` is in the baskets `rows[starts[f] : starts[f + 1]]`."""

    starts: Ints
    rows: Ids

    @classmethod
    def of(cls, baskets: Rows, features: int) -> Self:
        holders = cls(arrays.offsets_of(occurrence_counts(baskets, features)), np.empty_like(baskets.items))
        deliver(baskets.offsets, baskets.items, 0, baskets.size, holders.starts.copy(), holders.rows)
        return holders

    def on_threads(self, work: Callable[[int, int], object], features: int, threads: int) -> None:
        """Call `work` on runs of the first so many features, which have about equally many holders."""
        shares = np.linspace(0, self.starts[features], RUNS_PER_THREAD * threads, endpoint=False)
        cuts = sorted({0, *np.searchsorted(self.starts[:features], shares).tolist(), features})
        deque(in_threads(lambda run: work(*run), pairwise(cuts), threads), maxlen=0)


def pair_sums(
    baskets: Rows, holders: Holders, weights: tuple[Floats, Floats], threads: int, dtype: type = np.float64
) -> Matrix:
    """Two matrices, one for each kind of weight."""
    features = len(holders.starts) - 1
    sums: Matrix = np.empty((2, features, features), dtype)
    both = np.column_stack(weights)
    holders.on_threads(
        lambda first, last: _add_up_pairs(baskets, holders, both, first, last, np.empty((features, 2)), sums),
        features,
        threads,
    )
    return sums


@kernel
def _add_up_pairs(
    baskets: Rows, holders: Holders, weights: Floats, first: int, last: int, row: Floats, sums: Matrix
) -> None:
    """A row at a time, which stays in the cache, and in double precision whatever the result's."""
    for feature in range(first, last):
        for other in range(len(row)):
            row[other, 0] = row[other, 1] = 0
        for basket in holders.rows[holders.starts[feature] : holders.starts[feature + 1]]:
            this, that = weights[basket, 0], weights[basket, 1]
            for other in items_of(baskets, basket):
                row[other, 0] += this
                row[other, 1] += that
        for other in range(len(row)):
            sums[0, feature, other], sums[1, feature, other] = row[other, 0], row[other, 1]


def sums_by_feature(baskets: Rows, weights: Floats, features: int) -> Floats:
    return np.bincount(baskets.items, weights.repeat(baskets.lengths), features).astype(np.float64)


def sums_by_basket(baskets: Rows, weights: Floats) -> Floats:
    sums = np.empty(baskets.size)
    _add_up_features(baskets, weights, sums)
    return sums


@kernel
def _add_up_features(baskets: Rows, weights: Floats, sums: Floats) -> None:
    for row in range(len(sums)):
        total = 0.0
        for feature in items_of(baskets, row):
            total += weights[feature]
        sums[row] = total
