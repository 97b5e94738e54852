"""Weigh rules for every item: the head's by regression, and the tail's by their counts."""

import numpy as np

from kavosh.baskets.rows import Rows, item_counts
from kavosh.common import arrays, progress
from kavosh.kernels.types import Floats, Ints
from kavosh.learning.features import Features, antecedents_of, as_rows
from kavosh.learning.head import Head
from kavosh.learning.model import Fitted
from kavosh.learning.pair_sums import Holders, Matrix, sums_by_feature
from kavosh.learning.recency import PRESENT, History
from kavosh.learning.ridge import Regression, Setting, basket_weights
from kavosh.learning.tail import SUMS, Tail, counted_with_tail
from kavosh.learning.trends import tuned_over_time
from kavosh.learning.tuning import best_setting, random_folds

# Each antecedent keeps its largest weights. A long basket adds up many small ones, so it needs more of them.
KEPT_FOR_EACH_ITEM, FEWEST_KEPT, MOST_KEPT = 12, 96, 512
# Rules that are weighed alone repeat each other.
TAIL_DAMPING = 0.5
# Where nothing else tells two items apart, the better seller comes first.
TIE_BREAKER = 1e-4


def fit_offers(baskets: Rows, stands_for: Ints, items: int, history: History | None, threads: int) -> Fitted:
    """Items are numbered from the commonest, and each row `stands_for` so many of the input's baskets."""
    progress.begin("Tuning")
    head, recency, factors, bonuses = (
        Head.of(baskets, items, threads),
        np.ones(baskets.size),
        np.ones(items),
        np.zeros(items),
    )
    if history:
        setting, trend = tuned_over_time(history, head, threads)
        recency, (factors, bonuses) = (
            history.recency(PRESENT, trend.half_life),
            trend.factors_and_bonuses(history, PRESENT),
        )
        regression = head.regression(baskets, recency, threads)
    else:
        regression = head.regression(baskets, recency, threads)
        setting = best_setting(random_folds(baskets, regression, head, threads))

    progress.begin("Fitting")
    by_basket = np.empty(baskets.size, SUMS)
    by_basket["count"], by_basket["weight"] = stands_for, basket_weights(baskets.weights * recency, baskets.lengths)
    kept = np.clip(KEPT_FOR_EACH_ITEM * np.average(baskets.lengths, weights=baskets.weights), FEWEST_KEPT, MOST_KEPT)
    matrix, head_constants = regression.solved(setting, int(kept))
    tail, scale = tail_of(baskets, by_basket["weight"], regression, setting, items)
    del regression

    pairs, (head_rules, head_weights) = as_rows(head.pairs), rules_in(matrix, head)
    features = Features.of(pairs, items).held_by(baskets)._replace(weights=stands_for)
    holders, feature_counts = Holders.of(features, head_rules.size), item_counts(features, head_rules.size)
    head_counts, found = counted_with_tail(baskets, by_basket, holders, head_rules, tail, threads)
    tail_rules, total = found[found["weight"] > 0], int(stands_for.sum())

    constants = (
        np.concatenate([head_constants, scale * tail.shares[head.items :]])
        + TIE_BREAKER * feature_counts[:items] / total
    )
    antecedents = np.concatenate(
        [
            np.full(items, head_rules.size),
            np.arange(head_rules.size).repeat(head_rules.lengths),
            np.nonzero(found["weight"] > 0)[0],
        ]
    )
    consequents = np.concatenate([np.arange(items), head_rules.items, tail_rules["item"]])
    weights = np.concatenate([constants, head_weights, tail_rules["weight"]]) * factors[consequents]
    weights[:items] += bonuses
    details = {"setting": setting._asdict()} | ({"trend": trend._asdict()} if history else {})
    return Fitted(
        antecedents_of(antecedents, pairs, items),
        consequents,
        weights,
        np.concatenate([feature_counts[:items], head_counts, tail_rules["count"]]),
        np.append(feature_counts, total)[antecedents],
        feature_counts[consequents],
        details,
        [f"A basket's weight halves in {trend.half_life:.3g} days."] if history else [],
    )


def rules_in(matrix: Matrix, head: Head) -> tuple[Rows, Matrix]:
    """The consequents of each item, the tail's too, and then of each pair. Also their weights."""
    is_rule = matrix != 0
    lengths = np.insert(np.count_nonzero(is_rule, axis=1), head.items, np.zeros(head.known - head.items, np.int64))
    places = np.flatnonzero(is_rule)
    return Rows(
        arrays.offsets_of(lengths), (places % head.items).astype(np.uint32), np.ones_like(lengths)
    ), matrix.ravel()[places]


def tail_of(baskets: Rows, weights: Floats, regression: Regression, setting: Setting, items: int) -> tuple[Tail, float]:
    """Also the scale of the regression's scores, where 1 is that of the chance to be in a basket."""
    sums = sums_by_feature(baskets, weights, items)
    scale = float(weights.sum() / sums.sum()) if setting.hides_one else 1.0
    scales = TAIL_DAMPING * scale / ((1 + setting.dropout) * sums + setting.ridge * regression.unit)
    return Tail(regression.items, sums, sums / max(regression.total, regression.unit), scales), scale
