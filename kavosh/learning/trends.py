"""With `--time`: tune on the latest baskets how quickly the past fades, and how far offers follow recent sales."""

from itertools import product
from typing import NamedTuple

import numpy as np

from kavosh.baskets.periods import PERIODS
from kavosh.kernels.types import Floats
from kavosh.learning.head import Head
from kavosh.learning.recency import History
from kavosh.learning.ridge import Setting, Weights
from kavosh.learning.tuning import FIRST, TRIALS, TUNED_ITEMS, Fold, best_setting

# Half-lives, as shares of the time that the baskets span. The first of each is taken where nothing can be tuned.
BASKET_HALF_LIVES, SALES_HALF_LIVES = (1 / 4, 1, 1 / 16), (1 / 16, 1 / 48)
POWERS, BOOSTS = (0.5, 0.25, 1), (0, 0.25, 1, 4)
# An item that has sold less than this is hardly taken to have risen or fallen.
FEW_SALES = 5


class Trend(NamedTuple):
    """A basket's weight halves in `half_life` days, and a sale's in `sales_half_life`.

    An item's weights follow its rise in sales to some `power`, and its constant gains a `boost` of its recent sales.
    """

    half_life: float
    sales_half_life: float
    power: float
    boost: float

    def factors_and_bonuses(self, history: History, now: int) -> tuple[Floats, Floats]:
        """For each item."""
        always = history.sales((np.arange(PERIODS) >= now).astype(np.float64))
        lately = history.sales(history.decay(now, self.sales_half_life))
        expected = always * lately.sum() / always.sum()
        rise = (lately + FEW_SALES) / (expected + FEW_SALES)
        shares = lately * (always.sum() / lately.sum()) / history.rows.weights.sum()
        return rise**self.power, self.boost * shares


def tuned_over_time(history: History, head: Head, threads: int) -> tuple[Setting, Trend]:
    half_lives, head = [share * history.span for share in BASKET_HALF_LIVES], head.cut_to(2 * TUNED_ITEMS)
    ways = list(product((share * history.span for share in SALES_HALF_LIVES), POWERS, BOOSTS))
    if (cut := history.inner_cut()) is None:
        return FIRST, Trend(half_lives[0], *ways[0])
    split = history.split_at(cut)
    trials = split.trials(np.ones(head.known, np.bool_), TRIALS, np.random.default_rng(0))
    folds = {
        each: Fold.of(head.regression(split.past, history.recency(cut, each), threads), head, trials)
        for each in half_lives
    }
    setting = best_setting([folds[half_lives[0]]])
    solved = {each: fold.regression.solved(setting) for each, fold in folds.items()}

    def gain(trend: Trend) -> float:
        factors, bonuses = (each[: head.items].astype(np.float32) for each in trend.factors_and_bonuses(history, cut))
        matrix, constants = solved[trend.half_life]
        return folds[trend.half_life].gain(Weights(matrix * factors, constants * factors + bonuses))

    half_life = max(half_lives, key=lambda each: gain(Trend(each, *ways[0])))
    return setting, max((Trend(half_life, *way) for way in ways), key=gain)
