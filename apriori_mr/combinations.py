"""Every k-combination of each basket's items, which ASCF and SHFIM enumerate in place of candidates."""

import math
from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from apriori_mr.passes import cannot_finish
from kavosh.baskets.rows import Rows, items_of
from kavosh.kernels.jit import kernel
from kavosh.kernels.types import Ids, Ints
from kavosh.options.options import Options

ITEMS_PER_CHUNK = 2**22
# Some minutes of one mapper's time, for one block of its baskets. One basket's must also fit in memory.
MOST_PER_BLOCK, MOST_PER_BASKET = 5 * 10**9, 2 * 10**7


def combinations_of(baskets: Rows, length: int, options: Options) -> Iterator[tuple[Ids, Ints]]:
    """In chunks: the combinations, and the row that each comes from."""
    sizes, places = np.unique(baskets.lengths, return_inverse=True)
    ways = [math.comb(size, length) for size in sizes.tolist()]
    total = sum(each * rows for each, rows in zip(ways, np.bincount(places).tolist(), strict=True))
    if total > MOST_PER_BLOCK or max(ways, default=0) > MOST_PER_BASKET:
        raise cannot_finish(
            options, length, f"at least {total:,} combinations, from baskets of up to {sizes[-1]} items"
        )
    per_row = np.array(ways, np.int64)[places]
    cuts = np.flatnonzero(np.diff(np.cumsum(per_row) * length // ITEMS_PER_CHUNK)) + 1
    for first, last in pairwise([0, *cuts.tolist(), baskets.size]):
        out = np.empty((per_row[first:last].sum(), length), np.uint32)
        _enumerate(baskets, first, last, np.empty(length, np.int64), out)
        yield out, np.repeat(np.arange(first, last), per_row[first:last])


@kernel
def _enumerate(baskets: Rows, first: int, last: int, places: Ints, out: Ids) -> None:
    length, made = len(places), 0
    for row in range(first, last):
        basket = items_of(baskets, row)
        moving, places[0] = 0, -1
        while moving >= 0 and len(basket) >= length:
            places[moving] += 1
            for later in range(moving + 1, length):
                places[later] = places[later - 1] + 1
            for column in range(length):
                out[made, column] = basket[places[column]]
            made += 1
            moving = length - 1
            while moving >= 0 and places[moving] == len(basket) - length + moving:
                moving -= 1
