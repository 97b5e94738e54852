"""Backtest offers, and scores."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from kavosh.api.fitting import fitted
from kavosh.api.mining import mining
from kavosh.api.results import Model, Rules
from kavosh.baskets.converted import Converted
from kavosh.baskets.periods import AGES, PERIODS
from kavosh.baskets.rows import Rows, item_counts, taken
from kavosh.common.phrases import counted
from kavosh.errors import InputError, OptionError
from kavosh.layouts.reader import after_first_pass, convert, settle
from kavosh.learning.recency import PRESENT, History
from kavosh.learning.trials import hide_one
from kavosh.mining.roles import Roles
from kavosh.offers import backtest, holding_out
from kavosh.offers.backtest import Outcomes
from kavosh.offers.held_out_tables import at_random_before_binning, binned_by_the_past
from kavosh.offers.index import Wish
from kavosh.offers.model_index import ChanceIndex
from kavosh.options.commands import Evaluate, Fit, takes
from kavosh.options.groups import Backtest, OverTime, Reading
from kavosh.options.options import Options, check_takes_levels, part_for
from kavosh.runners import embedded
from kavosh.runners.inputs import source_of

RECENT_DAYS = 30


@dataclass(frozen=True)
class Evaluation:
    """Of the `tested` baskets: the share that had a wanted item among `n` offers, and the share that got any offer.

    Beside them stand those of the most popular items and, in a test over time, of the last 30 days' best-sellers.
    `rules` is what was learned: the model, or the mined rules.
    """

    n: int
    tested: int
    hit_rate: float
    popular_hit_rate: float
    coverage: float
    popular_coverage: float
    rules: Rules | Model = field(repr=False)
    recent_hit_rate: float | None = None
    recent_coverage: float | None = None
    on_customers: bool = False

    @property
    def advice(self) -> str:
        """What to try, if the offers lose to best-sellers."""
        is_recent = (self.recent_hit_rate or 0) > self.popular_hit_rate
        if self.hit_rate >= max(self.popular_hit_rate, self.recent_hit_rate or 0):
            return ""
        remedy = (
            "Drop the mining options, to test the model that `kavosh fit` learns."
            if isinstance(self.rules, Rules)
            else "What a basket holds says little of what it lacks. Try more baskets, broader items such as "
            "categories, or a customer for each --basket."
        )
        return f"These offers lose to {'recent' if is_recent else 'plain'} best-sellers. {remedy}"

    def __repr__(self) -> str:
        def line(name: str, hits: float | None, coverage: float | None) -> str:
            if hits is None:
                return ""
            margin = 1.96 * (hits * (1 - hits) / self.tested) ** 0.5
            return f"{name:<14}{hits:>8.2%} ± {margin:<7.2%}{coverage:>9.2%}"

        learned = counted(len(self.rules), self.rules.noun)
        tested = counted(self.tested, "returning customer" if self.on_customers else "held-out basket")
        lines = [
            f"{'':<14}{'hit rate':>8}{'coverage':>19}",
            line("rules" if isinstance(self.rules, Rules) else "model", self.hit_rate, self.coverage),
            line("most popular", self.popular_hit_rate, self.popular_coverage),
            line(f"last {RECENT_DAYS} days", self.recent_hit_rate, self.recent_coverage),
            f"{counted(self.n, 'offer')} for each of {tested}, from {learned}. ± is a 95% margin.",
            self.advice,
        ]
        return "\n".join(filter(None, lines))


@dataclass(frozen=True)
class ScoreEvaluation:
    """Of the `tested` baskets, so many `holders` have the `target`. `rules` is the model.

    `auc` is the chance that a holder scores above another basket. `top_tenth_lift` is how many times commoner holders
    are among the best-scored tenth.
    """

    target: str
    tested: int
    holders: int
    auc: float
    top_tenth_lift: float
    rules: Model = field(repr=False)

    def __repr__(self) -> str:
        in_the_top = (share := self.holders / self.tested) * self.top_tenth_lift
        lines = [
            f"AUC             {self.auc:>6.3f}   Chance gives 0.5.",
            f"top tenth lift  {self.top_tenth_lift:>6.2f}   {in_the_top:.2%} of the likeliest tenth have it.",
            f"{self.holders:,} of {counted(self.tested, 'held-out basket')} ({share:.2%}) have {self.target}.",
        ]
        return "\n".join(lines)


@takes(Evaluate)
def evaluate(data: Any, n: int = 3, holdout: Any = 0.2, seed: int = 0, **options: Any) -> Any:
    """Backtest the model's offers beside best-sellers, as an `Evaluation`.

    Any option for mining tests those rules instead.

    With `target` alone it tests the model's scores, as a `ScoreEvaluation`.
    """
    parsed, test = Options.parse("evaluate", options), Backtest(n, holdout, seed)
    check_options(parsed, test)
    generator = np.random.default_rng(test.seed)
    training, held_out = divided(data, parsed, float(test.holdout), generator)
    unread = {
        name: options[name] for name in options.keys() - {*part_for(Reading, options), *part_for(OverTime, options)}
    }
    if parsed.asks_for_rules:
        return offers_tested(training, held_out, Options.parse("rules", unread), test.n, generator)
    for_fitting = Options.parse("fit", part_for(Fit, unread))
    if parsed.target:
        return scores_tested(training, held_out, for_fitting)
    return offers_tested(training, held_out, for_fitting, test.n, generator)


def check_options(options: Options, test: Backtest) -> None:
    if (options.time is None) != (options.test_from is None):
        raise OptionError("A test over time needs both --time COL and --test-from DATE.")
    if options.test_from and test.holdout != Backtest().holdout:
        raise OptionError("--test-from says what to test on, so --holdout has nothing to do. Drop one.")
    if options.target and not options.asks_for_rules and test.n != Backtest().n:
        raise OptionError("--target alone tests scores, and -n is for offers. Drop it, or add --top 100 to test rules.")


def divided(
    data: Any, options: Options, share: float, generator: np.random.Generator
) -> tuple[Converted, Rows | History]:
    if isinstance(data, Converted):
        if data.recipe.extras.levels:
            check_takes_levels("evaluate")
        return holding_out.at_random(embedded.read(data, options), share, generator)
    input = after_first_pass(unbinned := settle(source_of(data, options), options), options)
    learns_edges = unbinned.is_open and any(each.edges for each in input.recipe.attributes)
    if options.test_from:
        baskets = convert(binned_by_the_past(input, options) if learns_edges else input, options)
        return holding_out.at_a_date(baskets, options.test_from, keeps_dates=not options.asks_for_rules)
    if learns_edges:
        return at_random_before_binning(input, options, share, generator)
    return holding_out.at_random(convert(input, options), share, generator)


def learned(training: Converted, options: Options) -> Rules | Model:
    if not options.asks_for_rules:
        return fitted(training, options)
    with mining("rules", training, options) as rules:
        assert isinstance(rules, Rules)
        return rules


def offers_tested(
    training: Converted, held_out: Rows | History, options: Options, n: int, generator: np.random.Generator
) -> Evaluation:
    dictionary, recent = training.dictionary, None
    if isinstance(held_out, History):
        split = held_out.split_at(PRESENT)
        dictionary = replace(dictionary, names=held_out.names, counts=item_counts(split.past, len(held_out.names)))
    # An item that only held-out baskets have may be wanted too.
    everything = replace(dictionary, counts=dictionary.counts + 1)
    may_follow = Roles.of(everything, training.recipe, options, for_rules=True).may_follow
    if isinstance(held_out, History):
        trials = split.trials(may_follow, holding_out.MOST_HELD_OUT, generator)
        is_recent = np.isin(np.arange(PERIODS), np.flatnonzero((AGES > 0) & (AGES <= RECENT_DAYS)))
        recent = backtest.most_popular(held_out.sales(is_recent.astype(np.float64)) * may_follow, trials, n)
    else:
        trials = hide_one(held_out, held_out.weights, may_follow, generator)
    if not trials.carts.size:
        raise InputError(
            "No held-out basket has an item to hide and another to go by. Use more data, or test on more of it."
        )

    rules = learned(training, options)
    hit_rate, coverage = rates(backtest.offered_by(rules.offer_index(Wish(options.by)), trials, dictionary.names, n))
    popular_hit_rate, popular_coverage = rates(backtest.most_popular(dictionary.counts * may_follow, trials, n))
    found = Evaluation(n, trials.carts.size, hit_rate, popular_hit_rate, coverage, popular_coverage, rules)
    if recent is None:
        return found
    hit_rate, coverage = rates(recent)
    return replace(found, recent_hit_rate=hit_rate, recent_coverage=coverage, on_customers=split.has_customers)


def rates(outcomes: Outcomes) -> tuple[float, float]:
    return float(outcomes.hits.mean()), float(outcomes.served.mean())


def scores_tested(training: Converted, held_out: Rows | History, options: Options) -> ScoreEvaluation:
    """Over time, customers who lacked the target are scored by their past, and judged by whether they took it."""
    index = (model := fitted(training, options)).offer_index(Wish(scores=True))
    assert isinstance(index, ChanceIndex)
    codes = backtest.codes_in(index, held_out.names if isinstance(held_out, History) else training.dictionary.names)
    if not isinstance(held_out, History):
        carts, holds, is_tested = held_out, index.holds(held_out, codes), held_out.weights > 0
    elif (split := held_out.split_at(PRESENT)).has_customers:
        carts, holds = split.past, index.holds(split.later, codes)
        is_tested = (carts.lengths > 0) & ~index.holds(carts, codes)
    else:
        carts, holds, is_tested = split.later, index.holds(split.later, codes), split.past.lengths == 0
    carts, holds = taken(carts, np.flatnonzero(is_tested)), holds[is_tested]
    scores = index.best(carts, codes, 1).scores
    assert scores is not None
    auc, lift = backtest.auc_and_top_lift(scores[:, 0], holds, carts.weights)
    return ScoreEvaluation(
        index.texts[index.target], int(carts.weights.sum()), int(carts.weights @ holds), auc, lift, model
    )
