"""Readings as a log, each with a key and an item. Every piece of evidence multiplies a reading's odds."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial, reduce
from typing import cast

from kavosh.baskets.recipe import Recipe
from kavosh.layouts.weighing.columns import BLANK, Column, Grouping, Kind
from kavosh.layouts.weighing.log_items import likely_items
from kavosh.layouts.weighing.log_keys import COLUMNS_EXPLAINED, Key, key_odds, likely_keys
from kavosh.layouts.weighing.rival import Rival
from kavosh.sources.column_names import Role
from kavosh.sources.source import Sample


def log_rivals(recipe: Recipe, sample: Sample, columns: list[Column], named: dict[str, Column]) -> Iterator[Rival]:
    """`columns` have no role yet. The user may have `named` the key or the item."""
    if recipe.basket:
        parts = tuple(named[name] for name in recipe.basket)
        groups = reduce(Grouping.joined, parts[1:], cast(Grouping, parts[0]))
        keys = [Key(12 if groups.repeats else key_odds(parts[0], groups, sample), parts, groups)]
    else:
        keys = likely_keys(columns, sample)
    for key in keys:
        groups, key = key.groups, key._replace(groups=key.finer or key.groups)
        free = [each for each in columns if each not in key.columns]
        items = [(4.0, named[recipe.item])] if recipe.item else likely_items(key, free)
        for odds, item in items:
            names = tuple(each.name for each in key.columns)
            yield Rival(
                key.odds * odds * fit(key, item, free, sample),
                replace(recipe, layout="log", basket=names, item=item.name),
                f"a log: a basket for each {'' if sample.has_header else 'value of column '}{' and '.join(names)}",
                partial(baskets_of, groups, item),
            )


def fit(key: Key, item: Column, others: list[Column], sample: Sample) -> float:
    """How well the two go together, and explain the other columns."""
    odds = 2.0 if key.columns[0].place < item.place else 1.0
    if not key.groups.is_clustered and key.groups.distinct < item.distinct:
        odds *= 0.7
    shared = set(key.columns[0].values) & set(item.values)
    if shared and (item.kind is not Kind.WHOLE or len(sample.rows) < 20) and not sample.has_header:
        odds *= 0.05  # They are items in two places.
    explained = 1.0
    grades = [each for each in others if each.kind is Kind.WHOLE and each.distinct <= 12 and each.role is None]
    for column in others[:COLUMNS_EXPLAINED]:
        is_category = column.kind in (Kind.NAME, Kind.BOOLEAN) and column.role not in (Role.QUANTITY, Role.MEASURE)
        # One unnamed column of small numbers is likely the quantity, but many are a table's grades.
        is_category |= column in grades[1:]
        is_category &= column is not item and column.distinct < column.filled / 2
        if is_category and not (key.groups.determines(column) or item.determines(column)):
            explained *= 0.6 if key.columns[0].role is Role.ORDER or column.kind is Kind.WHOLE else 0.4
    # An order's lines may each have their own status and way of shipping.
    return odds * (max(explained, 0.05) if key.groups.is_clustered else explained)


def baskets_of(groups: Grouping, item: Column) -> Iterable[list[str]]:
    baskets = defaultdict(list)
    for group, code in zip(groups.codes.tolist(), item.codes.tolist(), strict=True):
        if BLANK not in (group, code):
            baskets[group].append(item.values[code])
    return baskets.values()
