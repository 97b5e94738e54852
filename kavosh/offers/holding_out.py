"""Divide an input for a backtest: baskets to learn from, and baskets to test on, which must teach nothing."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from kavosh.baskets.converted import Converted
from kavosh.baskets.periods import FUTURE
from kavosh.baskets.rows import Rows, cleaned, collapse, concatenate, in_runs, item_counts, recode, shape_of, taken
from kavosh.baskets.rule_keys import Ranking
from kavosh.baskets.spool import Parts
from kavosh.baskets.stored import empty_baskets
from kavosh.errors import InputError
from kavosh.kernels.types import NO_ID, Ints
from kavosh.learning.recency import History

# Enough for a hit rate to within a tenth of a percent.
MOST_HELD_OUT = 1_000_000
ROWS_PER_PART = 2**18


class Divided(NamedTuple):
    """`held_out` numbers its items as the training part's dictionary does, which has them all."""

    training: Converted
    held_out: Rows


def at_random(baskets: Converted, share: float, generator: np.random.Generator) -> Divided:
    ranking = Ranking.of(baskets.dictionary)
    rows = distinct_baskets(baskets, ranking)
    order, share = fixed_order(rows, len(ranking.names)), min(share, MOST_HELD_OUT / len(baskets))
    copies = generator.binomial(rows.weights[order], share)
    order, copies = order[copies > 0], copies[copies > 0]
    empty = len(baskets) - int(rows.weights.sum())
    empty_kept = int(generator.binomial(empty, 1 - share))
    held_out = [
        taken(rows, order)._replace(weights=copies),
        *([empty_baskets(empty - empty_kept)] if empty > empty_kept else []),
    ]
    rows.weights[order] -= copies
    training = for_training(baskets, f"a random part of {baskets.name}", ranking.names, rows, empty_kept)
    return Divided(training, concatenate(held_out, *shape_of(held_out)))


def distinct_baskets(baskets: Converted, ranking: Ranking) -> Rows:
    parts = Parts(baskets.options.memory_budget // 8)
    for rows in baskets.collapsed(ranking):
        parts.append(rows)
    return collapse(concatenate(parts.drain(), *parts.shape))


def fixed_order(rows: Rows, items: int) -> Ints:
    """An order of the rows that owes nothing to the input's order or to threads."""
    marks = np.random.default_rng(0).integers(2**64, size=items, dtype=np.uint64)
    sums = [np.add.reduceat(marks[run.items], run.offsets[:-1]) for run in in_runs(rows, ROWS_PER_PART)]
    return np.argsort(np.concatenate([marks[:0], *sums]))


def for_training(baskets: Converted, name: str, names: list[str], rows: Rows, empty: int) -> Converted:
    parts = Parts(baskets.options.memory_budget // 8)
    for run in in_runs(rows, ROWS_PER_PART):
        parts.append(cleaned(run, len(names)))
    counts, total = item_counts(rows, len(names)), int(rows.weights.sum()) + empty
    dictionary = replace(baskets.dictionary, names=names, counts=counts, baskets=total, unseen=0)
    return replace(baskets, name=name, dictionary=dictionary, parts=parts)


def at_a_date(baskets: Converted, date: str, keeps_dates: bool) -> tuple[Converted, History]:
    """The baskets as they were before it, with dated items or plain ones, and the history of them all."""
    ranking = Ranking.of(baskets.dictionary)
    rows = distinct_baskets(baskets, ranking)
    history = History.of(ranking.names, taken(rows, fixed_order(rows, len(ranking.names))), baskets.recipe.ignore_case)
    is_past = history.periods != FUTURE
    if is_past.all() or not is_past.any():
        side = "on or after" if is_past.all() else "before"
        raise InputError(
            f"{baskets.name} has nothing {side} {date}. Choose a --test-from between its first and last dates."
        )
    codes = np.where(is_past, np.arange(len(is_past)) if keeps_dates else history.items, NO_ID).astype(np.uint32)
    names = ranking.names if keeps_dates else history.names
    training = for_training(baskets, f"{baskets.name} before {date}", names, recode(history.rows, codes), 0)
    recipe = baskets.recipe if keeps_dates else baskets.recipe.with_particulars(time=None)
    return replace(training, recipe=recipe), history
