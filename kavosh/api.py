"""The Python API: options in, results out."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

import pyarrow as pa

from kavosh import values
from kavosh.baskets import Baskets
from kavosh.conversion.catalogue import Catalogue
from kavosh.conversion.dictionary import Tally
from kavosh.errors import InputError, OptionError
from kavosh.mining import embedded
from kavosh.mining.finishing import finish
from kavosh.mining.plan import Plan
from kavosh.mining.summary import describe_skipped, parameters_of
from kavosh.options import READING, Options
from kavosh.phrases import counted
from kavosh.reading.inputs import files_named, locations_in
from kavosh.reading.reader import read_input, settle, with_bins
from kavosh.reading.recipe import Recipe
from kavosh.results.offer_index import Offering, offers_wanted
from kavosh.results.result import RESULT_TYPES, Itemsets, Recommendations, Result, Rules
from kavosh.results.writers import Writable
from kavosh.servers import check_has_no_secret, kind_of
from kavosh.stores.inputs import server_at, sources_of

if TYPE_CHECKING:
    from kavosh.offers.backtest import Evaluation

__all__ = [
    "Baskets",
    "Itemsets",
    "Recommendations",
    "Rules",
    "evaluate",
    "load",
    "mine_itemsets",
    "mine_rules",
    "publish",
    "read",
    "recommend",
]


def read(data: Any, **options: Any) -> Baskets:
    """Read baskets once, to mine them many times.

    `data` is a path, a folder, a glob or a list of them; an iterable of baskets; a pandas, Polars or Arrow
    table; or a numpy or SciPy matrix. The options are those of `kavosh convert`, as in `basket="order"`.
    """
    return read_with(data, Options.parse("read", options))


def mine_itemsets(data: Any, **options: Any) -> Itemsets:
    """Frequent itemsets. `data` is what `read` takes or returns, and the options are `kavosh itemsets`'s.

    >>> len(mine_itemsets([["tea", "milk"], ["tea", "milk"], ["tea"]], min_count=2))
    3
    """
    return cast(Itemsets, mine("itemsets", data, Options.parse("itemsets", options)))


def mine_rules(data: Any, **options: Any) -> Rules:
    """Association rules. `data` is what `read` takes or returns, and the options are `kavosh rules`'s.

    >>> len(mine_rules([["tea", "milk"], ["tea", "milk"], ["tea"]], min_count=2, min_confidence=0.9))
    1
    """
    return cast(Rules, mine("rules", data, Options.parse("rules", options)))


def recommend(data: Any, rules: Any, n: int = 3, **options: Any) -> Recommendations:
    """The best `n` offers for every basket of `data`. The options are `kavosh recommend`'s."""
    with offers_for(data, rules, n, options) as coming:
        table = pa.concat_tables([*coming.in_order()] or [coming.table])
    return Recommendations(table, coming.parameters, coming.threads, files_named(locations_in(data) or []))


def evaluate(data: Any, n: int = 3, holdout: Any = 0.2, seed: int = 0, **options: Any) -> "Evaluation":
    """Backtest the offers of the rules that these options give, beside offering the most popular items."""
    from kavosh.offers.backtest import backtest

    parsed = Options.parse("evaluate", options)
    share = float(values.parsed("--holdout", values.probability, holdout))
    mining = Options.parse(
        "rules", {name: value for name, value in options.items() if name not in parsed.given(READING)}
    )
    baskets = read_with(data, parsed)
    return backtest(
        baskets, parsed, offers_wanted(n), share, seed, lambda part: cast(Rules, mine("rules", part, mining))
    )


def load(path: Any) -> Any:
    """A result that was written as Parquet, CSV or JSON Lines, a job's folder of parts, rules in Redis, or a frame."""
    from kavosh.results.loading import load_frame, load_result

    if not isinstance(path, str | os.PathLike):
        return load_frame(path)
    location = os.fspath(path)
    check_has_no_secret(location)
    if kind_of(location) == "redis":
        from kavosh.stores.published_rules import PublishedRules
        from kavosh.stores.shelf import Redis

        return PublishedRules(Redis(server_at(location, "redis")))
    if "://" not in location:
        return load_result(Path(location).expanduser(), location)
    from kavosh.mapreduce.hdfs import fetched

    with fetched(location) as copy:
        return load_result(copy, location)


def publish(rules: Rules, url: str) -> None:
    """Replace the rules under the name that ends a redis:// URL, all at once."""
    from kavosh.stores import published_rules
    from kavosh.stores.shelf import Redis

    if not isinstance(rules, Rules):
        raise InputError(f"Only rules can be published, and not {type(rules).__name__}. See kavosh.load.")
    published_rules.publish(rules, Redis(server_at(url, "redis")))


@contextmanager
def offers_for(data: Any, rules: Any, n: Any, given: dict[str, Any]) -> Iterator[Writable]:
    """The offers, to be taken once, a block at a time. Their summary is complete after the last."""
    from kavosh.offers.scoring import Ledger, Scorer, check_scorable, once_exclusions_are_known

    offering = Offering.parse(given.pop("by", None), given.pop("exclude", None), given.get("ignore_case"))
    wanted = offers_wanted(n)
    options, loaded = Options.parse("recommend", given), rules if isinstance(rules, Result) else load(rules)
    if not isinstance(loaded, Rules):
        raise InputError(f"Offers come from rules, and these are {loaded.noun}s. Mine some with: kavosh rules")
    if isinstance(data, Baskets):
        raise InputError("Baskets that were read for mining have lost their ids. Pass the original input.")
    index, threads = loaded.offer_index(offering), options.thread_count
    known = Recipe.from_json(loaded.parameters["recipe"]) if "recipe" in loaded.parameters else None
    with ExitStack() as stack:
        if options.runner == "embedded":
            input = settle(sources_of(data, options), options, known)
            check_scorable(input, options)
            scorer = Scorer(index, input.recipe, wanted)
            scored = scorer.score_all(input.pieces("Making offers", threads), threads, options.memory_budget)
            tally = scorer.tally
        else:
            from kavosh.mapreduce import driver

            runner = stack.enter_context(driver.prepared("recommend", data, options, recipe=known))
            check_scorable(input := runner.staged.input, options)
            tally = Tally(Catalogue(index.ignore_case))
            scored = driver.recommend(runner, loaded, offering, wanted, tally)
        ledger = Ledger(index, bool(input.recipe.basket), threads)
        parameters: dict[str, Any] = {"format": "recommendations", "options": {}}

        def tables() -> Iterator[pa.Table]:
            yield from ledger.tables(once_exclusions_are_known(scored, index, tally))
            summary = [f"Read {input.name}: {input.recipe}.", *describe_skipped(tally.skipped)]
            summary += [f"Ranked by {offering.by}, from {counted(len(loaded), 'rule')}.", ledger.describe()]
            parameters.update(rows=ledger.offers, baskets=ledger.baskets, summary=summary)

        yield Writable(ledger.template, tables, parameters, threads)


def read_with(data: Any, options: Options) -> Baskets:
    if isinstance(data, Baskets):
        if given := options.given(READING).keys() - {"population"}:
            raise OptionError(f"These baskets have been read already. Pass {min(given)}= to kavosh.read instead.")
        return replace(data, dictionary=data.dictionary.within(options.population))
    input = with_bins(settle(sources_of(data, options), options), options)
    dictionary, parts = read_input(input, options)
    return Baskets(input.name, input.recipe, dictionary.within(options.population), parts, options, input.files)


def mine(command: str, data: Any, options: Options) -> Result:
    with mining(command, data, options) as result:
        return result


@contextmanager
def mining(command: str, data: Any, options: Options) -> Iterator[Result]:
    """The result. A named store keeps the batch only if the block, which may write the result, succeeds."""
    with ExitStack() as stack:
        if options.runner == "embedded":
            baskets = read_with(data, options)
            plan = Plan(command, options, baskets.recipe, baskets.dictionary)
            name, inputs = baskets.name, baskets.files
            plan, harvest = embedded.mine(plan, baskets.parts, not isinstance(data, Baskets))
        else:
            from kavosh.mapreduce import driver

            staged, plan, harvest = stack.enter_context(driver.mining(command, data, options))
            name, inputs = staged.name, staged.input.files
        table = finish(plan, harvest).table()
        parameters = parameters_of(plan, name, len(table), harvest)
        del plan, harvest
        yield RESULT_TYPES[command](table, parameters, options.threads, inputs)
