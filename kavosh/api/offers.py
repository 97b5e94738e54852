"""Make offers for every basket, and backtest them."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import pyarrow as pa

from kavosh.api.loading import load, recipe_of
from kavosh.api.mining import mining
from kavosh.api.results import Recommendations, Rules
from kavosh.baskets.converted import Converted
from kavosh.baskets.recipe import Recipe
from kavosh.common.files import Identity
from kavosh.common.locations import Location
from kavosh.common.phrases import counted
from kavosh.errors import InputError
from kavosh.offers.backtest import backtest
from kavosh.offers.index import OfferIndex
from kavosh.offers.scoring import OfferTables, offers_as_they_come
from kavosh.options.commands import Evaluate, Recommend, takes
from kavosh.options.groups import Backtest, HowMany, Offering, Reading
from kavosh.options.options import Options, part_for
from kavosh.results.writers import Writable
from kavosh.runners import embedded
from kavosh.runners.registry import runner_for
from kavosh.sources.files.listing import files_named


@takes(Recommend)
def recommend(data: Any, rules: Any, n: int = 3, **options: Any) -> Recommendations:
    """The best `n` offers for every basket of `data`. `rules` are a result, or what `load` takes.

    >>> import kavosh
    >>> recommend([["tea"]], kavosh.mine_rules([["tea", "milk"], ["jam"]])).items
    ['milk']
    """
    with offers_for(data, rules, options | {"n": n}) as (coming, read):
        table = pa.concat_tables([*coming.in_order()] or [coming.table])
        return Recommendations(table, coming.parameters, coming.threads, {*read, *files_named(Location.all_in(rules))})


class Asked(NamedTuple):
    """What a runner needs to score an input."""

    options: Options
    index: OfferIndex  # type: ignore[assignment]
    n: int
    known: Recipe | None


def offers_asked(data: Any, rules: Any, given: dict[str, Any]) -> Asked:
    options, offering = Options.parse("recommend", given), Offering(**part_for(Offering, given))
    if not isinstance(loaded := load(rules), Rules):
        raise InputError(f"Offers come from rules, and these are {loaded.noun}s. Mine some with: kavosh rules")
    if isinstance(data, Converted):
        raise InputError("Baskets that were read for mining have lost their ids. Pass the original input.")
    index, known = loaded.offer_index(offering, options.ignore_case), recipe_of(loaded)
    if known and known.weight:  # Each basket gets its own offers, however many it stood for.
        known = replace(known, ignored=(*known.ignored, known.weight), weight=None)
    return Asked(options, index, HowMany(given["n"]).n, known)


@contextmanager
def offers_for(data: Any, rules: Any, given: dict[str, Any]) -> Iterator[tuple[Writable, Collection[Identity]]]:
    """The offers, to be taken once, a block at a time, and the files that they come from."""
    asked = offers_asked(data, rules, given)
    with runner_for(asked.options).score(data, *asked) as (input, blocks, counter, jobs):
        tables = OfferTables(asked.index, bool(input.recipe.basket), asked.options.thread_count)
        offers = offers_as_they_come(blocks, tables, counter, input.name, input.recipe)
        offers.parameters["passes"] = list(jobs)
        yield offers, input.files


@dataclass(frozen=True)
class Evaluation:
    """Of the `tested` baskets: the share whose hidden item was among `n` offers, by the rules and by "most popular",
    and the share that got any offer."""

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

        offers = f"{counted(self.n, 'offer')} for each of {counted(self.tested, 'held-out basket')}"
        return "\n".join(
            [
                f"{'':<14}{'hit rate':>8}{'coverage':>19}",
                line("rules", self.hit_rate, self.coverage),
                line("most popular", self.popular_hit_rate, self.popular_coverage),
                f"{offers}, from {counted(len(self.rules), 'rule')}. ± is a 95% margin.",
            ]
        )


@takes(Evaluate)
def evaluate(data: Any, n: int = 3, holdout: Any = 0.2, seed: int = 0, **options: Any) -> Evaluation:
    """Backtest the offers of the rules that these options give, beside offering the most popular items."""
    parsed, test, mined = Options.parse("evaluate", options), Backtest(n, holdout, seed), list[Rules]()
    for_mining = Options.parse("rules", {name: options[name] for name in options.keys() - part_for(Reading, options)})

    def mine(part: Converted) -> OfferIndex:
        with mining("rules", part, for_mining) as rules:
            assert isinstance(rules, Rules)
            mined.append(rules)
            return rules.offer_index(Offering(by=parsed.by))

    rates = backtest(embedded.read(data, parsed), parsed, test.n, float(test.holdout), test.seed, mine)
    return Evaluation(test.n, *rates, mined[0])
