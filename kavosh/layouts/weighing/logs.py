"""Readings as a log.

Its key gathers a few rows at a time, and its item differs within a basket but recurs across them.
Each piece of evidence multiplies a reading's odds.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial, reduce
from typing import NamedTuple, cast

import numpy as np

from kavosh.baskets.recipe import Recipe
from kavosh.layouts.weighing.columns import BLANK, Column, Grouping, Kind
from kavosh.layouts.weighing.rival import Rival
from kavosh.sources.column_names import Role, words_of
from kavosh.sources.source import Sample

KEY_BY_KIND = {Kind.WHOLE: 1, Kind.CODE: 1, Kind.NAME: 0.5, Kind.TIME: 0.3, Kind.DAY: 0.2}
ITEM_BY_KIND = {Kind.NAME: 1, Kind.CODE: 1, Kind.WHOLE: 0.6}
UNLIKELY = 0.02
# The share of a code's rows that may show a new name for it, before names are too unsteady to be the items.
MOST_RENAMED = 0.005
KEY_BY_ROLE = {None: 1, Role.ORDER: 6, Role.CUSTOMER: 3, Role.ID: 2, Role.MEASURE: 0.3, Role.SHOP: 0.3}
ITEM_BY_ROLE = {None: 1, Role.ITEM: 4, Role.DESCRIPTION: 3, Role.GROUP: 1.5, Role.ID: 1}
# The day that a subscription began is no visit to the shop.
STARTS = {"activation", "activated", "start", "since", "subscribed", "subscription"}
KEYS_WEIGHED, ITEMS_WEIGHED, COLUMNS_EXPLAINED = 4, 4, 40


class Key(NamedTuple):
    odds: float
    columns: tuple[Column, ...]
    groups: Grouping
    # A key that may need a second column is judged as if it had it, so that the user gets to choose between them.
    finer: Grouping | None = None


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


def key_odds(column: Column, groups: Grouping, sample: Sample) -> float:
    rows, is_named = len(groups.codes), column.role in (Role.ORDER, Role.CUSTOMER, Role.ID)
    if groups.filled < rows / 2 or column.counts_rows:
        return 0
    size = groups.filled / groups.distinct
    if groups.is_clustered and (groups.repeats > 1 or sample.has_header):
        is_sorted_category = groups.filled / groups.runs > 200 or (groups.runs < 8 and size > 20)
        structure = 0.1 if is_sorted_category else 6 if groups.runs <= 1.1 * groups.distinct + 2 else 3
        if column.kind is Kind.WHOLE and groups.runs >= 20 and size <= 50 and counts_up(column):
            structure *= 3
        if groups.distinct < 3 and not sample.has_header:
            structure = min(structure, 0.3 if column.kind is Kind.NAME else 2)
    elif groups.repeats < rows / 50:
        # The rows of a large, shuffled log seldom meet in a sample.
        is_shuffled = column.values not in (
            sorted(column.values),
            sorted(column.values, key=lambda each: (len(each), each)),
        )
        structure = 0.3 if is_shuffled and not sample.is_whole else 0.01
    else:
        structure = 1 if (groups.distinct >= 10 and size <= 30) or (is_named and size <= 100) else UNLIKELY
        structure *= 0.5 if groups.repeats < rows / 8 else 1
    kind = KEY_BY_KIND.get(column.kind, 1 if is_named and column.kind is Kind.BOOLEAN and rows < 10 else UNLIKELY)
    return structure * kind * KEY_BY_ROLE.get(column.role, 0.05)


def counts_up(column: Column) -> bool:
    """As receipts are numbered. The ages that a table is sorted by do too, but stay small."""
    steps = np.diff(column.numbers)
    return bool(np.mean(steps[steps != 0] == 1) > 0.9 and column.numbers.max() > 120)


def likely_keys(columns: list[Column], sample: Sample) -> list[Key]:
    singles = [Key(key_odds(each, each, sample), (each,), each) for each in columns if each.filled]
    singles = sorted((each for each in singles if each.odds), key=lambda each: -each.odds)[:KEYS_WEIGHED]
    keys = []
    for key in singles:
        # What is the same throughout each basket of a finer key describes that basket, as its customer does.
        finer = (each for each in singles if each.odds >= key.odds / 2 and is_finer(each, key, singles))
        if any(each.groups.determines(key.groups) for each in finer):
            keys.append(key._replace(odds=key.odds / 10))
        else:
            joint = list(joint_keys(key, columns[:COLUMNS_EXPLAINED], sample))
            keys += [key._replace(finer=joint[0].groups if joint else None), *joint]
    return keys


def is_finer(key: Key, other: Key, ranked: list[Key]) -> bool:
    """Of two that make the same baskets, the likelier counts as finer."""
    if key.groups.distinct > 1.05 * other.groups.distinct:
        return key.columns[0].kind not in (Kind.TIME, Kind.DAY)
    return key.groups.distinct >= 0.95 * other.groups.distinct and ranked.index(key) < ranked.index(other)


def joint_keys(key: Key, columns: list[Column], sample: Sample) -> Iterator[Key]:
    """A member comes back on another day, and a receipt's number comes back in another store."""
    groups = key.groups
    comes_back = groups.is_clustered and groups.runs > 1.1 * groups.distinct + 2
    for column in columns:
        is_day = column.kind is Kind.DAY
        is_coarser = column.distinct < groups.distinct or column.kind is Kind.TIME
        if column in key.columns or not column.filled or not (is_day or (groups.is_clustered and is_coarser)):
            continue
        joint = groups.joined(column)
        parts_key = joint.distinct > 1.02 * groups.distinct
        # It changes between baskets and not within them, and leaves no basket in two places.
        parts_baskets = (
            groups.is_clustered
            and joint.repeats > 0.6 * (groups.filled - groups.runs)
            and (joint.runs <= 1.05 * groups.runs if comes_back else is_shop(column, joint))
        )
        may_come_back = key.columns[0].role is Role.CUSTOMER and not sample.is_whole and column.distinct > 1
        if (parts_key and parts_baskets and joint.runs <= 1.1 * joint.distinct) or (
            is_day and (may_come_back or groups.variety_of(column) > 0.1)
        ):
            may_repeat = joint.repeats > (joint.filled / 50 if groups.is_clustered or sample.is_whole else 1)
            is_start = not STARTS.isdisjoint(words_of(column.name))
            yield Key(key.odds * (1.2 if may_repeat and not is_start else 0.4), (*key.columns, column), joint)


def is_shop(column: Column, joint: Grouping) -> bool:
    """Tills that number their receipts alike, in a log that is sorted by that number."""
    return column.role in (Role.ID, Role.SHOP) and column.distinct > 1 and joint.runs <= 1.02 * joint.distinct


def item_odds(column: Column, key: Key) -> float:
    if not column.filled:
        return 0
    odds = ITEM_BY_KIND.get(column.kind, UNLIKELY) * ITEM_BY_ROLE.get(column.role, 0.1)
    odds *= (column.filled / len(column.codes)) ** 2
    if key.groups.repeats:
        odds *= max(key.groups.variety_of(column), 0.1) ** 2
    if column.filled >= 20 and column.repeats < column.filled / 50:
        odds *= 0 if column.counts_rows else 0.05
    elif not column.repeats:
        odds *= 0.1 if column.counts_rows else 0.4
    if column.kind is Kind.WHOLE and numbers_lines(column, key.groups):
        return odds * UNLIKELY
    if column.role is not Role.ITEM:
        # Quantities and ratings are small, and Unix times are about a thousand million.
        if column.kind is Kind.WHOLE and (np.percentile(column.numbers, 90) <= 6 or is_unix_time(column)):
            odds *= 0.1
        elif column.distinct < 5 <= column.filled / 10:
            odds *= 0.3
    return odds


def numbers_lines(column: Column, groups: Grouping) -> bool:
    same_basket = np.diff(groups.codes) == 0
    if same_basket.sum() < 10:
        return False
    steps, firsts = np.diff(column.numbers)[same_basket], column.numbers[1:][~same_basket]
    return bool(np.isin(steps, (1, 10)).mean() > 0.95 and np.isin(firsts, (0, 1, 10)).sum() >= 0.9 * len(firsts))


def is_unix_time(column: Column) -> bool:
    return bool(column.numbers.min() > 6e8 and column.numbers.max() < 2.2e9) and column.distinct > column.filled / 3


def likely_items(key: Key, columns: list[Column]) -> list[tuple[float, Column]]:
    weighed = [(odds, each) for each in columns if (odds := item_odds(each, key))]
    weighed = sorted(weighed, key=lambda each: -each[0])[:ITEMS_WEIGHED]
    items = []
    for odds, item in weighed:
        rivals = [(other_odds, other) for other_odds, other in weighed if other is not item and other_odds >= odds / 4]
        if any(gives_way(item, other, (other_odds, item.place) > (odds, other.place)) for other_odds, other in rivals):
            odds /= 20
        items.append((odds, item))
    return items


def gives_way(item: Column, other: Column, is_likelier: bool) -> bool:
    """An item's category or its price follows from the item. Its code and its name follow from each other."""
    coarse, fine = sorted((item, other), key=lambda each: each.distinct)
    if not fine.determines(coarse):
        return False
    is_code_of_several = (
        coarse.role is Role.ITEM and coarse.kind is not Kind.NAME and coarse.distinct >= fine.distinct / 2
    )
    if coarse.determines(fine) or is_code_of_several:
        return is_better_name(other, item, is_likelier)
    return item is coarse


def is_better_name(column: Column, twin: Column, is_likelier: bool) -> bool:
    """Of a code and a name, people can read the name. But only the code holds together an item that was renamed."""
    if (column.kind is Kind.NAME) == (twin.kind is Kind.NAME):
        return is_likelier
    name, code = (column, twin) if column.kind is Kind.NAME else (twin, column)
    return column is (code if code.variety_of(name) > MOST_RENAMED else name)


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
