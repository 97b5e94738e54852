"""From a sample to a model's table: of offers, or of some targets."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
lazy from threadpoolctl import threadpool_limits

from kavosh.baskets.dictionary import Dictionary
from kavosh.baskets.recipe import Recipe
from kavosh.baskets.rows import Rows, concatenate, item_counts, shape_of
from kavosh.common import progress
from kavosh.common.phrases import counted, listed
from kavosh.errors import InputError
from kavosh.kernels.types import Floats
from kavosh.learning.logistic import Examples
from kavosh.learning.model import Fitted
from kavosh.learning.offer_model import fit_offers
from kavosh.learning.pair_sums import sums_by_basket
from kavosh.learning.recency import PRESENT, History
from kavosh.learning.sample import Sample
from kavosh.learning.target_model import apart_from, fit_target
from kavosh.learning.targets import targets_among
from kavosh.learning.trends import BASKET_HALF_LIVES
from kavosh.options.options import Options


class Learned(NamedTuple):
    """`dictionary` is of the plain items, with their counts as the sample has them."""

    table: pa.Table
    dictionary: Dictionary
    details: dict[str, Any]
    notes: list[str]


def learn(sample: Sample, read: Dictionary, recipe: Recipe, options: Options) -> Learned:
    if not len(sample.rows.items):
        raise InputError("No basket holds an item, so there is nothing to learn from.")
    history = History.of(sample.names, sample.rows, recipe.ignore_case) if recipe.particulars.time else None
    names, baskets = (history.names, history.within(PRESENT)) if history else (sample.names, sample.rows)
    counts = item_counts(baskets._replace(weights=sample.baskets), len(names))
    dictionary, threads = replace(read, names=names, counts=counts), options.thread_count
    with threadpool_limits(threads, "blas"):
        if options.target:
            targets = np.flatnonzero(targets_among(dictionary, recipe, options.target)).tolist()
            fitted = joined([of_target(each, baskets, sample, names, recipe, history, threads) for each in targets])
        else:
            fitted = fit_offers(baskets, sample.baskets, len(names), history, threads)
    table = fitted.table(names, read.item_type, int(sample.baskets.sum()))
    aim = listed(list(fitted.details["targets"])) if options.target else "offers"
    notes = [f"Fitted {counted(len(table), 'weighted rule')} for {aim}.", *fitted.notes]
    if sample.strides.max() > 1:
        notes.append(
            f"It learned from a sample of {int(baskets.weights.sum()):,} baskets, so its counts are estimates."
        )
    return Learned(table, dictionary, fitted.details, notes)


def of_target(
    target: int, baskets: Rows, sample: Sample, names: list[str], recipe: Recipe, history: History | None, threads: int
) -> Fitted:
    progress.begin(f"Fitting {names[target]}")
    others, holds = apart_from(target, baskets, names, recipe)
    # A sample has more of a rare target's holders than their share, which moves only the constant.
    strides = np.where(holds, sample.strides[holds].min(), sample.strides.max())
    examples, notes = Examples(others, holds, sample.baskets / strides), []
    if history:
        half_life = best_half_life(examples, names, recipe, history, threads)
        examples = examples._replace(weights=examples.weights * recency_of(history, PRESENT, half_life))
        notes.append(f"For {names[target]}, a basket's weight halves in {half_life:.3g} days.")
    design, weights = fit_target(examples, names, recipe, threads)

    features, rules = design.features_in(others), design.rules
    held, both = (
        item_counts(features._replace(weights=each), len(weights)) for each in (sample.baskets, sample.baskets * holds)
    )
    usual = weights[rules + held[rules:].argmax()]
    by_size = (weights[rules:] - usual) * (recipe.layout != "table")
    holders = int(both[rules:].sum())
    return Fitted(
        design.antecedents(),
        np.full(rules + 1, target),
        np.append(weights[:rules], usual + np.log(sample.strides[holds].min() / sample.strides.max())),
        np.append(both[:rules], holders),
        np.append(held[:rules], held[rules:].sum()),
        np.full(rules + 1, holders),
        {"targets": {names[target]: by_size.round(6).tolist()}},
        notes,
    )


def recency_of(history: History, now: int, half_life: float) -> Floats:
    """An empty basket has no date, so it counts as the others do on average."""
    recency, is_dated = history.recency(now, half_life), history.rows.lengths > 0
    return np.where(is_dated, recency, np.average(recency, weights=history.rows.weights * is_dated))


def best_half_life(examples: Examples, names: list[str], recipe: Recipe, history: History, threads: int) -> float:
    """That with which the earlier baskets best foretell the latest."""
    half_lives = [share * history.span for share in BASKET_HALF_LIVES]
    if (cut := history.inner_cut()) is None:
        return half_lives[0]
    is_late = history.split_at(cut).later.lengths > 0

    def loss(half_life: float) -> float:
        earlier = examples._replace(weights=examples.weights * recency_of(history, cut, half_life) * ~is_late)
        design, weights = fit_target(earlier, names, recipe, threads)
        log_odds = sums_by_basket(design.features_in(examples.features), weights)
        return examples._replace(weights=examples.weights * is_late).loss(log_odds)

    return half_lives[0] if is_late.all() else min(half_lives, key=loss)


def joined(parts: list[Fitted]) -> Fitted:
    antecedents = [each.antecedents for each in parts]
    columns: list[Any] = [np.concatenate(column) for column in zip(*(each[1:-2] for each in parts), strict=True)]
    targets = {name: sizes for each in parts for name, sizes in each.details["targets"].items()}
    columns += [{"targets": targets}, [note for each in parts for note in each.notes]]
    return Fitted(concatenate(antecedents, *shape_of(antecedents)), *columns)
