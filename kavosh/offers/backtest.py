"""Would the offers have been right? Mine some of the baskets, hide an item of each of the rest, and look."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np

from kavosh.baskets import Baskets
from kavosh.conversion.keys import Ranking
from kavosh.conversion.spool import Parts
from kavosh.engine import rows as engine
from kavosh.engine.rows import Rows, cleaned
from kavosh.engine.types import NO_ID, Flags, Ids, Ints
from kavosh.errors import InputError
from kavosh.mining.roles import Roles
from kavosh.options import Options
from kavosh.phrases import counted, printable
from kavosh.results.offer_index import Offering
from kavosh.results.result import Rules

# Enough for a hit rate to within a tenth of a percent.
MOST_HELD_OUT = 1_000_000
ROWS_PER_PART = 2**18


@dataclass(frozen=True)
class Evaluation:
    """Of the `tested` baskets: the share whose hidden item was offered, by the rules and by "most popular", and
    the share that got any offer from the rules."""

    n: int
    tested: int
    hit_rate: float
    popular_hit_rate: float
    coverage: float
    popular_coverage: float
    rules: Rules = field(repr=False)

    def __repr__(self) -> str:
        def line(name: str, hits: float, coverage: float) -> str:
            margin = 1.96 * (hits * (1 - hits) / self.tested) ** 0.5
            return f"{name:<14}{hits:>8.2%} ± {margin:<7.2%}{coverage:>9.2%}"

        return "\n".join(
            [
                f"{'':<14}{'hit rate':>8}{'coverage':>19}",
                line("rules", self.hit_rate, self.coverage),
                line("most popular", self.popular_hit_rate, self.popular_coverage),
                printable(
                    f"{counted(self.n, 'offer')} for each of {counted(self.tested, 'held-out basket')}, from "
                    f"{counted(len(self.rules), 'rule')}. ± is a 95% margin."
                ),
            ]
        )


def backtest(
    baskets: Baskets, options: Options, n: int, holdout: float, seed: int, mine: Callable[[Baskets], Rules]
) -> Evaluation:
    dictionary, generator = baskets.dictionary, np.random.default_rng(seed)
    ranking = Ranking.of(dictionary)
    rows = distinct_baskets(baskets, ranking)
    order, share = fixed_order(rows, len(ranking.names)), min(holdout, MOST_HELD_OUT / len(baskets))
    copies = generator.binomial(rows.weights[order], share)
    order, copies = order[copies > 0], copies[copies > 0]
    empty = generator.binomial(len(baskets) - int(rows.weights.sum()), 1 - share)
    held_out = engine.taken(rows, order)
    rows.weights[order] -= copies
    training = for_training(baskets, ranking, rows, empty)
    del rows  # Mining needs the room.

    may_follow = Roles.of(dictionary, baskets.recipe, options, for_rules=True).may_follow[ranking.places]
    carts, hidden = hide_one(held_out, copies, may_follow, generator)
    if not carts.size:
        raise InputError(
            "No held-out basket has an item to hide and another to go by. Use more data, or raise --holdout."
        )

    rules = mine(training)
    index = rules.offer_index(Offering.parse(options.by))
    ids = np.array([index.id_of.get(index.identity(name), NO_ID) for name in ranking.names], np.uint32)
    best = index.best(carts, ids, n)
    offered = np.append(index.offers.items.astype(np.int64), -1)[np.minimum(best, len(index.offers.items))]
    popular_hits, popular_served = most_popular(carts, hidden, training.dictionary.counts * may_follow, n)
    hits, served = (offered == ids[hidden][:, None]).any(axis=1), best[:, 0] != NO_ID
    rates = [float(flags.mean()) for flags in (hits, popular_hits, served, popular_served)]
    return Evaluation(n, carts.size, rates[0], rates[1], rates[2], rates[3], rules)


def distinct_baskets(baskets: Baskets, ranking: Ranking) -> Rows:
    parts = Parts(baskets.options.memory_budget // 8)
    for rows in baskets.collapsed(ranking):
        parts.append(rows)
    return engine.collapse(engine.concatenate(parts.drain(), *parts.shape))


def fixed_order(rows: Rows, items: int) -> Ints:
    """An order of the rows that owes nothing to the input's order or to threads."""
    marks = np.random.default_rng(0).integers(2**64, size=items, dtype=np.uint64)
    sums = [np.add.reduceat(marks[run.items], run.offsets[:-1]) for run in engine.in_runs(rows, ROWS_PER_PART)]
    return np.argsort(np.concatenate([marks[:0], *sums]))


def for_training(baskets: Baskets, ranking: Ranking, rows: Rows, empty: int) -> Baskets:
    parts = Parts(baskets.options.memory_budget // 8)
    for run in engine.in_runs(rows, ROWS_PER_PART):
        parts.append(cleaned(run, len(ranking.names)))
    counts, total = engine.item_counts(rows, len(ranking.names)), int(rows.weights.sum()) + int(empty)
    dictionary = replace(baskets.dictionary, names=ranking.names, counts=counts, baskets=total, unseen=0)
    return replace(baskets, name=f"a random part of {baskets.name}", dictionary=dictionary, parts=parts)


def hide_one(rows: Rows, copies: Ints, may_hide: Flags, generator: np.random.Generator) -> tuple[Rows, Ids]:
    """Each held-out basket less one of its items, and that item."""
    choices = np.add.reduceat(may_hide[rows.items].astype(np.int64), rows.offsets[:-1]) if rows.size else copies
    chosen = np.repeat(np.arange(rows.size), copies * (choices > 0) * (rows.lengths > 1))
    full = engine.taken(rows, chosen)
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
