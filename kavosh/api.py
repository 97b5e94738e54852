"""The Python API: options in, results out."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any, cast

from kavosh.baskets import Baskets
from kavosh.errors import OptionError
from kavosh.mining import embedded
from kavosh.mining.finishing import finish
from kavosh.mining.plan import Plan
from kavosh.mining.summary import parameters_of
from kavosh.options import READING, Options
from kavosh.reading.reader import open_input, read_input, with_bins
from kavosh.results.result import RESULT_TYPES, Itemsets, Rules

__all__ = ["Baskets", "Itemsets", "Rules", "load", "mine_itemsets", "mine_rules", "read"]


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


def load(path: str | os.PathLike[str]) -> Itemsets | Rules:
    """A result that was written as Parquet, CSV or JSON Lines, or a job's folder of parts, in HDFS too."""
    from kavosh.results.loading import load_result

    location = os.fspath(path)
    if "://" not in location:
        return load_result(Path(location).expanduser(), location)
    from kavosh.mapreduce.hdfs import fetched

    with fetched(location) as copy:
        return load_result(copy, location)


def read_with(data: Any, options: Options) -> Baskets:
    if isinstance(data, Baskets):
        if given := options.given(READING).keys() - {"population"}:
            raise OptionError(f"These baskets have been read already. Pass {min(given)}= to kavosh.read instead.")
        return replace(data, dictionary=data.dictionary.within(options.population))
    input = with_bins(open_input(data, options), options)
    dictionary, parts = read_input(input, options)
    return Baskets(input.name, input.recipe, dictionary.within(options.population), parts, options)


def mine(command: str, data: Any, options: Options) -> Itemsets | Rules:
    if options.runner == "embedded":
        baskets = read_with(data, options)
        plan = Plan(command, options, baskets.recipe, baskets.dictionary)
        name, (plan, harvest) = (
            baskets.name,
            embedded.mine(plan, baskets.parts, not isinstance(data, Baskets)),
        )
    else:
        from kavosh.mapreduce import driver

        name, plan, harvest = driver.mine(command, data, options)
    table = finish(plan, harvest).table()
    return RESULT_TYPES[command](table, parameters_of(plan, name, len(table), harvest.counters), options.threads)
