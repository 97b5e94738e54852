"""The head: the commonest items and pairs, whose rules the regression weighs together."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from kavosh.baskets.rows import Rows, recode
from kavosh.kernels.types import NO_ID, Floats, Ids, Ints
from kavosh.learning.features import Features, as_rows
from kavosh.learning.pair_sums import Holders, pair_sums
from kavosh.learning.ridge import Regression

# The regression's time grows with the cube of their number.
MOST_ITEMS, MOST_PAIRS = 4096, 400
PAIRED_ITEMS, FEWEST_BASKETS_OF_A_PAIR = 256, 10
# In dense data every basket would hold every pair.
PAIRS_FOR_EACH_ITEM = 2


@dataclass(frozen=True)
class Head:
    """The first so many `items` of all that are `known`, and some pairs of those."""

    items: int
    known: int
    pairs: Ints

    @classmethod
    def of(cls, baskets: Rows, known: int, threads: int) -> Self:
        paired = min(known, PAIRED_ITEMS)
        rows = recode(baskets, cls(paired, known, np.empty((0, 2), np.int64)).codes)
        copies = rows.weights.astype(np.float64)
        counts, occurrences = (
            np.triu(each, 1).ravel()
            for each in pair_sums(rows, Holders.of(rows, paired), (copies, np.sign(copies)), threads)
        )
        best = np.argsort(-counts, kind="stable")[:MOST_PAIRS]
        is_affordable = occurrences[best].cumsum() <= PAIRS_FOR_EACH_ITEM * len(baskets.items)
        best = best[is_affordable & (counts[best] >= FEWEST_BASKETS_OF_A_PAIR)]
        return cls(min(known, MOST_ITEMS), known, np.column_stack(np.divmod(best, paired)))

    def cut_to(self, items: int) -> Self:
        return replace(self, items=min(self.items, items))

    @property
    def codes(self) -> Ids:
        return np.where(np.arange(self.known) < self.items, np.arange(self.known), NO_ID).astype(np.uint32)

    @cached_property
    def features(self) -> Features:
        return Features.of(as_rows(self.pairs), self.items)

    def items_in(self, baskets: Rows) -> Rows:
        return baskets if self.items == self.known else recode(baskets, self.codes, keep_empty=True)

    def features_in(self, baskets: Rows) -> Rows:
        return self.features.held_by(self.items_in(baskets))

    def regression(self, baskets: Rows, recency: Floats | float, threads: int) -> Regression:
        size, copies = self.items + len(self.pairs), baskets.weights.astype(np.float64) * recency
        return Regression.of(self.features_in(baskets), size, self.pairs, copies, baskets.lengths, threads)
