"""What a search looks for."""

from enum import IntEnum
from typing import NamedTuple

import numpy as np

from kavosh.kernels.jit import inlined
from kavosh.kernels.ratios import cross_difference
from kavosh.kernels.types import Record, Records, record
from kavosh.mining.search.kin import Kin


class Kind(IntEnum):
    ITEMSETS = 0
    CLOSED = 1
    MAXIMAL = 2
    RULES = 3  # The mask is the antecedent.


class Perfect(IntEnum):
    """What becomes of a perfect extension: an item that every basket with the mask holds."""

    OPTIONAL = 0  # Each result stands for itself with and without the item.
    REQUIRED = 1  # No closed set lacks it.
    DROPPED = 2  # No generator and no unpruned rule holds it.
    SEARCHED = 3  # Like any item, when results must come one at a time.


# What a rule needs in order to predict an item.
CONSEQUENT = record(
    min_count=np.int64,
    tie_length=np.int64,  # As in `Goal`.
    min_mask_count=np.int64,
    numerator=np.int64,  # The least confidence, exactly.
    denominator=np.int64,
    # A top-k threshold, rounded down: count - slope * mask's count >= bar.
    slope=np.float64,
    bar=np.float64,
)


class Goal(NamedTuple):
    """Lengths are the mask's. One whose count is just `min_count` may be only `tie_length` long."""

    kind: int
    perfect: int
    prunes: bool
    min_count: int
    tie_length: int
    min_length: int
    max_length: int
    consequents: Records
    kin: Kin
    min_mask_count: int = 0

    @property
    def needs_whole_rows(self) -> bool:
        """Otherwise a mask's rarest item needs only the more frequent items of its rows."""
        return self.kind != Kind.ITEMSETS


@inlined
def reaches(threshold: Goal | Record, count: int, length: int) -> bool:
    return count > threshold.min_count or (count == threshold.min_count and length <= threshold.tie_length)


@inlined
def is_confident(needs: Record, count: int, mask_count: int) -> bool:
    return (
        count - needs.slope * mask_count >= needs.bar
        and cross_difference(count, needs.denominator, needs.numerator, mask_count) >= 0
    )
