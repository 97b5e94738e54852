"""Sort results whose ties go by lists of items, without comparing lists.

As many items as fit are packed into one integer, below the rank that a row has so far. Sorting those integers
refines the ranks, and the rows that still tie go round again with their next items.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kavosh.baskets.rows import shell_sort
from kavosh.common.parallel import in_threads
from kavosh.kernels.jit import kernel
from kavosh.kernels.types import Ints, Lists

ROWS_PER_RUN = 2**16


def sorted_within(offsets: NDArray[np.int32], codes: NDArray[Any]) -> NDArray[Any]:
    ordered = codes.astype(np.uint32)
    _sort_each(np.array(offsets), ordered)
    return ordered.astype(codes.dtype)


@kernel
def _sort_each(offsets: NDArray[np.int32], codes: NDArray[np.uint32]) -> None:
    for row in range(len(offsets) - 1):
        shell_sort(codes[offsets[row] : offsets[row + 1]])


def order_by_rank_and_lists(ranks: Ints, sides: Sequence[Lists], threads: int) -> Ints:
    """Rows by rank, then by each side's list in turn. A list comes before those that it begins."""
    order = np.argsort(ranks)
    ranks = ranks[order]
    bits = [(int(side.items.max(initial=0)) + 1).bit_length() for side in sides]

    def refine(run: tuple[int, int]) -> None:
        places = np.arange(*run)
        keys = ranks[places]
        for side, width in zip(sides, bits, strict=True):
            skipped = 0
            while True:
                differs = np.diff(keys, prepend=-1, append=-1) != 0
                ties = ~(differs[:-1] & differs[1:])
                places, keys = places[ties], np.cumsum(differs[:-1])[ties]
                if not len(places):
                    return
                rows, taken = order[places], (62 - int(keys[-1]).bit_length()) // width
                has_more = _pack(side, rows, skipped, taken, width, keys)
                rising = np.argsort(keys)
                order[places], keys = rows[rising], keys[rising]
                skipped += taken
                if not has_more:
                    break

    # A run ends where a rank does, so that threads can refine runs side by side.
    cuts = np.unique(np.searchsorted(ranks, ranks[::ROWS_PER_RUN])).tolist()
    list(in_threads(refine, pairwise([*cuts, len(ranks)]), threads))
    return order


@kernel
def _pack(side: Lists, rows: Ints, skipped: int, taken: int, width: int, keys: Ints) -> bool:
    """Shift the next `taken` items of each row into its key. Returns whether any row has more."""
    has_more = False
    for place in range(len(rows)):
        start, end = side.offsets[rows[place]] + skipped, side.offsets[rows[place] + 1]
        key = keys[place]
        for position in range(start, start + taken):
            key = key << width | (np.int64(side.items[position]) + 1 if position < end else 0)
        keys[place] = key
        has_more |= start + taken < end
    return has_more
