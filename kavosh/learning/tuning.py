"""Choose the regression's setting on an inner split, by climbing from one that suits most data."""

from collections.abc import Callable, Iterable, Sequence
from functools import cache
from typing import NamedTuple, Self

import numpy as np

from kavosh.baskets.rows import Rows, taken
from kavosh.learning.head import Head
from kavosh.learning.ridge import Regression, Setting, Weights
from kavosh.learning.trials import Trials, gains, hide_one

# The commonest items decide a setting nearly as well as all would, in a fraction of the time.
TUNED_ITEMS = 768
TRIALS, HELD_OUT, MOST_FOLDS, MOST_HIDINGS = 8000, 0.2, 5, 4
# Up to so many features, a regression costs too little to spare.
CHEAP = 700
RIDGES, DROPOUTS = (3, 15, 75, 400, 4000), (0, 0.3, 1.5, 8)
FIRST = Setting(False, 15, 0.3)


class Fold(NamedTuple):
    """The regression on some baskets, and trials on others."""

    regression: Regression
    features: Rows
    wanted: Rows

    @classmethod
    def of(cls, regression: Regression, head: Head, trials: Trials) -> Self:
        return cls(regression, head.features_in(trials.carts), head.items_in(trials.wanted))

    def gain(self, weights: Weights) -> float:
        return float(gains(weights, self.features, self.wanted).sum())


def random_folds(baskets: Rows, whole: Regression, head: Head, threads: int) -> list[Fold]:
    """Few baskets give too few trials, so they are split several ways, and hide several items in turn."""
    head, generator = head.cut_to(TUNED_ITEMS), np.random.default_rng(0)
    whole, left = whole.of_first(head.items), baskets.weights * (baskets.lengths > 1)
    share = min(HELD_OUT, TRIALS / max(int(left.sum()), 1))
    needed = round(TRIALS / max(share * int(left.sum()), 1))
    count = min(needed, MOST_FOLDS) if len(whole.together) <= CHEAP else 1
    folds = []
    for number in range(count):
        copies = generator.binomial(left, min(share / (1 - number * share), 1))
        held_out, left = taken(baskets._replace(weights=copies), np.flatnonzero(copies)), left - copies
        hidings = held_out.weights * min(needed // count, MOST_HIDINGS)
        trials = hide_one(held_out, hidings, np.ones(head.known, np.bool_), generator)
        folds.append(Fold.of(whole.without(head.regression(held_out, 1, threads)), head, trials))
    return folds


def best_setting(folds: Sequence[Fold]) -> Setting:
    @cache
    def gain(setting: Setting) -> float:
        return sum(fold.gain(fold.regression.solved(setting)) for fold in folds)

    def with_best_penalties(setting: Setting) -> Setting:
        setting = climbed([setting._replace(dropout=each) for each in DROPOUTS], setting, gain)
        return climbed([setting._replace(ridge=each) for each in RIDGES], setting, gain)

    best = with_best_penalties(FIRST)
    hiding = best._replace(hides_one=True)
    is_worth_tuning = gain(hiding) > gain(best) or len(folds[0].regression.together) <= CHEAP
    return max(best, with_best_penalties(hiding), key=gain) if is_worth_tuning else best


def climbed[Step](steps: list[Step], first: Step, gain: Callable[[Step], float]) -> Step:
    """Go on in whichever direction gains, until it no longer does."""

    def along(others: Iterable[Step]) -> Step:
        best = first
        for step in others:
            if gain(step) <= gain(best):
                break
            best = step
        return best

    place = steps.index(first)
    return higher if (higher := along(steps[place + 1 :])) != first else along(reversed(steps[:place]))
