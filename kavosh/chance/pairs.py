"""The pairs that could prove to be substitutes: those expected so often that to never meet would be no accident."""

import math
from typing import NamedTuple, Self

import numpy as np

from kavosh.baskets.rows import Rows, items_of
from kavosh.chance.basket_sizes import SizeModel
from kavosh.common import arrays
from kavosh.kernels.jit import kernel
from kavosh.kernels.types import Ints


class Pairs(NamedTuple):
    """Item `i` is paired with the next `starts[i + 1] - starts[i]` items, in pairs numbered from its start."""

    starts: Ints

    @classmethod
    def of(cls, model: SizeModel, items: Ints, kinds: Ints, alpha: float) -> Self:
        """Of these items, which go by kind and then from the commonest. So an item's partners lie right after it."""
        own, ends = np.arange(len(items)), np.searchsorted(kinds, kinds, "right")
        least = math.log(max(int((ends - own - 1).sum()), 1) / alpha)
        last = own.copy()
        while (is_open := ends - last > 1).any():
            middles = (last + ends) // 2
            is_enough = model.expected(items, items[middles]) >= least
            last, ends = np.where(is_open & is_enough, middles, last), np.where(is_open & ~is_enough, middles, ends)
        return cls(arrays.offsets_of(last - own))

    @property
    def size(self) -> int:
        return int(self.starts[-1])

    def items_of(self, numbers: Ints) -> tuple[Ints, Ints]:
        firsts = np.searchsorted(self.starts, numbers, "right") - 1
        return firsts, firsts + 1 + numbers - self.starts[firsts]

    def add_counts(self, baskets: Rows, counts: Ints) -> None:
        """Each basket's items must be in order."""
        _count_pairs(self, baskets, counts)


@kernel
def _count_pairs(pairs: Pairs, baskets: Rows, counts: Ints) -> None:
    for row, weight in enumerate(baskets.weights):
        basket = items_of(baskets, row)
        for place, item in enumerate(basket):
            before, end = pairs.starts[item] - item - 1, pairs.starts[item + 1]
            for other in basket[place + 1 :]:
                if before + other >= end:
                    break
                counts[np.uint64(before + other)] += weight
