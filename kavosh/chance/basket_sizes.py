"""How often two items would meet by chance, in baskets of the sizes that there are.

Each item has some odds, and a basket of any size draws its items by those, without repeats. This is conditional Poisson
sampling. The odds are fitted so that every item is expected in as many baskets as hold it. Two items with odds v and w
and counts c and d are then expected together in (v d - w c) / (v - w) baskets.
"""

from typing import NamedTuple, Self

import numpy as np

from kavosh.baskets.sizes import size_classes
from kavosh.kernels.jit import kernel
from kavosh.kernels.types import Floats, Ints

MOST_STEPS, DAMPING, LONGEST_STEP = 200, 0.8, 2
# The recursion from larger baskets down needs a few sizes to forget its first guess.
SIZES_TO_SPARE = 40
# The formula's limit for equal odds is taken at this distance.
NUDGE = 1e-5


class SizeModel(NamedTuple):
    """For each item: its odds, the count that those give, the same at slightly higher odds, and its real count."""

    odds: Floats
    fitted: Floats
    nudged: Floats
    counts: Floats

    @classmethod
    def of(cls, counts: Ints, sizes: Ints) -> Self:
        """`sizes` has the number of baskets of each size, from 0."""
        distinct, places, copies = np.unique(counts, return_inverse=True, return_counts=True)
        copies, wanted = copies * (distinct > 0), np.maximum(distinct, 1).astype(np.float64)
        baskets = np.pad(sizes.astype(np.float64), (0, SIZES_TO_SPARE))[: copies.sum() + 1]
        odds, ratios = wanted / wanted.sum(), np.empty(len(baskets))

        def counts_at(own: Floats) -> Floats:
            _expect(own, ratios, baskets, int(copies.sum()), moments := np.zeros((2, len(own))))
            return moments

        for steps_left in range(MOST_STEPS, -1, -1):
            _find_ratios(odds, copies, ratios)
            fitted, variances = counts_at(odds)
            if not steps_left or (np.abs(fitted - wanted) * (copies > 0) < 1e-3 + 1e-7 * wanted).all():
                break
            fitted = np.maximum(fitted, 1e-9)
            steps = DAMPING * np.log(wanted / fitted) * fitted / np.maximum(variances, 1e-9) * (copies > 0)
            odds = (odds * np.exp(steps.clip(-LONGEST_STEP, LONGEST_STEP))).clip(1e-40, 1e40)
        return cls(odds[places], fitted[places], counts_at(odds * (1 + NUDGE))[0][places], counts.astype(np.float64))

    def expected(self, these: Ints, those: Ints) -> Floats:
        v, w, c, d = self.odds[these], self.odds[those], self.fitted[these], self.fitted[those]
        are_equal = np.abs(v - w) < 1e-9 * w
        w, d = np.where(are_equal, w * (1 + NUDGE), w), np.where(are_equal, self.nudged[those], d)
        return ((v * d - w * c) / (v - w)).clip(0, np.minimum(self.counts[these], self.counts[those]))


def models_by_class(counts: Ints, sizes: Ints) -> list[SizeModel]:
    """One for each class of size that can hold a pair, with odds of its own. `counts` has a row for each class."""
    classes = size_classes(np.arange(len(sizes)))
    used = np.unique(classes[2:][sizes[2:] > 0]).tolist()
    return [SizeModel.of(counts[each], np.trim_zeros(sizes * (classes == each), "b")) for each in used]


@kernel
def _find_ratios(odds: Floats, copies: Ints, ratios: Floats) -> None:
    """For each size, the total odds of all sets of that many items, over that of all sets of one fewer."""
    ratios[:] = 0
    for place, own in enumerate(odds):
        for _ in range(copies[place]):
            for size in range(len(ratios) - 1, 1, -1):
                ratios[size] = (ratios[size] + own) * (ratios[size - 1] / (ratios[size - 1] + own))
            ratios[1] += own


@kernel
def _expect(odds: Floats, ratios: Floats, baskets: Floats, items: int, moments: Floats) -> None:
    """Each item's expected count, and its variance.

    Its chance to be in a basket follows from that in one of the next size. Each way is stable up to a chance of half.
    """
    largest = len(ratios) - 1
    for place, own in enumerate(odds):
        size, chance = 1, 0.0
        while size <= largest and own <= ratios[size]:
            chance = own * (1 - chance) / ratios[size]
            moments[0, place] += baskets[size] * chance
            moments[1, place] += baskets[size] * chance * (1 - chance)
            size += 1
        chance = 1.0 if largest == items else own / (own + ratios[largest])
        for larger in range(largest, size - 1, -1):
            moments[0, place] += baskets[larger] * chance
            moments[1, place] += baskets[larger] * chance * (1 - chance)
            chance = 1 - chance * ratios[larger] / own
