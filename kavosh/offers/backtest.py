"""Would the offers have been right? Mine some of the baskets, hide an item of each of the rest, and look."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from kavosh.baskets.converted import Converted
from kavosh.baskets.rows import Rows, cleaned, collapse, concatenate, in_runs, item_counts, taken
from kavosh.baskets.rule_keys import Ranking
from kavosh.baskets.spool import Parts
from kavosh.errors import InputError
from kavosh.kernels.types import NO_ID, Flags, Ids, Ints
from kavosh.mining.roles import Roles
from kavosh.offers.index import OfferIndex
from kavosh.options.options import Options

# Enough for a hit rate to within a tenth of a percent.
MOST_HELD_OUT = 1_000_000
ROWS_PER_PART = 2**18


class Rates(NamedTuple):
    """Of the `tested` baskets: the share whose hidden item was offered, by the rules and by "most popular", and the
    share that got any offer from each."""

    tested: int
    hit_rate: float
    popular_hit_rate: float
    coverage: float
    popular_coverage: float


def backtest(
    baskets: Converted, options: Options, n: int, holdout: float, seed: int, mine: Callable[[Converted], OfferIndex]
) -> Rates:
    dictionary, generator = baskets.dictionary, np.random.default_rng(seed)
    ranking = Ranking.of(dictionary)
    rows = distinct_baskets(baskets, ranking)
    order, share = fixed_order(rows, len(ranking.names)), min(holdout, MOST_HELD_OUT / len(baskets))
    copies = generator.binomial(rows.weights[order], share)
    order, copies = order[copies > 0], copies[copies > 0]
    empty = generator.binomial(len(baskets) - int(rows.weights.sum()), 1 - share)
    held_out = taken(rows, order)
    rows.weights[order] -= copies
    training = for_training(baskets, ranking, rows, empty)
    del rows  # Mining needs the room.

    may_follow = Roles.of(dictionary, baskets.recipe, options, for_rules=True).may_follow[ranking.codes]
    carts, hidden = hide_one(held_out, copies, may_follow, generator)
    if not carts.size:
        raise InputError(
            "No held-out basket has an item to hide and another to go by. Use more data, or raise --holdout."
        )

    index = mine(training)
    codes = np.array([index.code_of.get(index.identity(name), NO_ID) for name in ranking.names], np.uint32)
    best = index.best(carts, codes, n)
    offered = np.append(index.offers.items.astype(np.int64), -1)[np.minimum(best, len(index.offers.items))]
    popular_hits, popular_served = most_popular(carts, hidden, training.dictionary.counts * may_follow, n)
    hits, served = (offered == codes[hidden][:, None]).any(axis=1), best[:, 0] != NO_ID
    return Rates(carts.size, *(float(flags.mean()) for flags in (hits, popular_hits, served, popular_served)))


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


def for_training(baskets: Converted, ranking: Ranking, rows: Rows, empty: int) -> Converted:
    parts = Parts(baskets.options.memory_budget // 8)
    for run in in_runs(rows, ROWS_PER_PART):
        parts.append(cleaned(run, len(ranking.names)))
    counts, total = item_counts(rows, len(ranking.names)), int(rows.weights.sum()) + int(empty)
    dictionary = replace(baskets.dictionary, names=ranking.names, counts=counts, baskets=total, unseen=0)
    return replace(baskets, name=f"a random part of {baskets.name}", dictionary=dictionary, parts=parts)


def hide_one(rows: Rows, copies: Ints, may_hide: Flags, generator: np.random.Generator) -> tuple[Rows, Ids]:
    """Each held-out basket less one of its items, and that item."""
    choices = np.add.reduceat(may_hide[rows.items].astype(np.int64), rows.offsets[:-1]) if rows.size else copies
    chosen = np.repeat(np.arange(rows.size), copies * (choices > 0) * (rows.lengths > 1))
    full = taken(rows, chosen)
    eligible, counts = np.flatnonzero(may_hide[full.items]), choices[chosen]
    places = eligible[np.cumsum(counts) - counts + generator.integers(counts)]
    carts = Rows(full.offsets - np.arange(full.size + 1), np.delete(full.items, places), np.ones(full.size, np.int64))
    return carts, full.items[places]


def most_popular(carts: Rows, hidden: Ids, counts: Ints, n: int) -> tuple[Flags, Flags]:
    """Whether each hidden item is among the `n` commonest that its cart lacks, and whether the cart lacks any."""
    standing = np.empty(len(counts), np.int64)
    standing[np.argsort(-counts, kind="stable")] = np.arange(len(counts))
    held_ahead = np.add.reduceat(
        (standing[carts.items] < np.repeat(standing[hidden], carts.lengths)).astype(np.int64), carts.offsets[:-1]
    )
    held = np.add.reduceat((counts[carts.items] > 0).astype(np.int64), carts.offsets[:-1])
    return (standing[hidden] - held_ahead < n) & (counts[hidden] > 0), held < np.count_nonzero(counts)
