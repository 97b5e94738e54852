"""Describe baskets, so that a user can check how they were read and choose a support."""

from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction

import numpy as np

from kavosh import progress
from kavosh.conversion.catalogue import Catalogue
from kavosh.conversion.dictionary import Dictionary, Tally
from kavosh.conversion.keys import Ranking
from kavosh.conversion.spool import Parts
from kavosh.engine.families import sizes_of
from kavosh.engine.rows import cleaned
from kavosh.engine.types import Ints
from kavosh.errors import TooLargeError
from kavosh.mining import embedded
from kavosh.mining.plan import Plan
from kavosh.options import Options
from kavosh.phrases import counted, listed
from kavosh.reading.recipe import Recipe

TOP_ITEMS = 10
NEARLY_ALL = 0.95
PERCENTS = "90 70 50 20 10 5 2 1 0.5 0.2 0.1 0.05 0.02 0.01 0.005 0.001".split()  # noqa: SIM905
MOST_COUNTED = 5_000_000
# Itemsets are counted on a sample of about this many items, if it leaves each this many baskets.
SAMPLED_ITEMS, LEAST_SAMPLED_COUNT = 4_000_000, 20


def describe(dictionary: Dictionary, parts: Parts, recipe: Recipe, options: Options) -> Iterator[str]:
    if not dictionary.counts.any():
        return
    ranking, total = Ranking.of(dictionary), dictionary.baskets
    yield from ("", "Top items")
    for name, count in zip(ranking.names[:TOP_ITEMS], ranking.counts.tolist(), strict=False):
        yield f"  {count:>12,}  {count / total:7.2%}  {name}"
    if everywhere := ranking.names[: np.count_nonzero(ranking.counts >= NEARLY_ALL * total)]:
        yield f"In nearly every basket: {listed(everywhere)}. Each doubles a result and says little: try --exclude."
    yield from ("", *describe_sizes(sizes_histogram(parts, dictionary)))
    yield from ("", "Itemsets by support", *describe_supports(dictionary, parts, recipe, options))


def sizes_histogram(parts: Parts, dictionary: Dictionary) -> Ints:
    baskets = np.array([dictionary.unseen])
    for rows in parts:
        more = np.bincount(rows.lengths, rows.weights, len(baskets)).astype(np.int64)
        more[: len(baskets)] += baskets
        baskets = more
    return baskets


def describe_sizes(baskets: Ints) -> Iterator[str]:
    cumulative = np.cumsum(baskets)
    least, low, median, high, nearly_all = np.searchsorted(
        cumulative, [1, *(cumulative[-1] * np.array([0.25, 0.5, 0.75, 0.99]))]
    )
    mean = np.average(np.arange(len(baskets)), weights=baskets)
    most = np.flatnonzero(baskets)[-1]
    yield f"Basket sizes: least {least}, median {median}, mean {mean:.1f}, 99% up to {nearly_all}, most {most}."
    if baskets[0]:
        yield f"Empty: {counted(int(baskets[0]), 'basket')}, which count in the total."
    fence = max(high + 5 * (high - low), 2 * median, 20)
    if outliers := int(baskets[fence + 1 :].sum()):
        yield (
            f"Outliers: {counted(outliers, 'basket')} of more than {fence} items. "
            "At a low support, a few that overlap make most of the result."
        )


def describe_supports(dictionary: Dictionary, parts: Parts, recipe: Recipe, options: Options) -> Iterator[str]:
    total, counts_seen = dictionary.baskets, set()
    for percent in PERCENTS:
        asked = Options(
            min_support=Fraction(percent) / 100,
            max_results=MOST_COUNTED,
            threads=options.threads,
            memory=options.memory,
        )
        plan = Plan("itemsets", asked, recipe, dictionary)
        if plan.min_count > dictionary.counts.max() or plan.min_count in counts_seen:
            continue
        counts_seen.add(plan.min_count)
        share = min(1.0, max(SAMPLED_ITEMS / max(parts.shape[1], 1), LEAST_SAMPLED_COUNT / plan.min_count))
        line = f"  {percent + '%':>7}  {counted(plan.min_count, 'basket'):>20}  "
        try:
            itemsets = count_itemsets(plan, parts) if share > 0.5 else estimate_itemsets(plan, parts, share)
        except TooLargeError:
            yield f"{line}more than {MOST_COUNTED:,}"
            return
        yield f"{line}{itemsets:,}" if share > 0.5 else f"{line}about {int(float(f'{itemsets:.2g}')):,}"
        if itemsets > MOST_COUNTED / 10 or plan.min_count <= min(2, total):
            return


def count_itemsets(plan: Plan, parts: Parts) -> int:
    with progress.watched_by(lambda stage: None):
        plan, harvest = embedded.mine(plan, parts, consume=False)
    return int(sum(sizes_of(found, plan.lengths).rows.sum() for found in harvest.batches))


def estimate_itemsets(plan: Plan, parts: Parts, share: float) -> int:
    progress.begin(f"Counting itemsets at {float(plan.options.min_support or 0):.3%}")
    generator = np.random.default_rng(0)
    tally, sample = Tally(Catalogue()), Parts(plan.options.memory_budget // 4)
    tally.catalogue.codes(plan.dictionary.names)
    for rows in parts:
        rows = cleaned(rows._replace(weights=generator.binomial(rows.weights, share)), len(plan.dictionary.names))
        tally.add_rows(rows)
        sample.append(rows)
    dictionary = replace(tally.dictionary(), baskets=round(plan.baskets * share))
    return count_itemsets(replace(plan, dictionary=dictionary), sample)
