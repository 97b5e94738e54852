"""Which column may be a log's item. An item differs within a basket, and recurs across baskets."""

import numpy as np

from kavosh.layouts.weighing.columns import Column, Grouping, Kind
from kavosh.layouts.weighing.log_keys import Key
from kavosh.layouts.weighing.rival import UNLIKELY
from kavosh.sources.column_names import Role

ITEM_BY_KIND = {Kind.NAME: 1, Kind.CODE: 1, Kind.WHOLE: 0.6}
# The share of a code's rows that may show a new name for it, before names are too unsteady to be the items.
MOST_RENAMED = 0.005
ITEM_BY_ROLE = {None: 1, Role.ITEM: 4, Role.DESCRIPTION: 3, Role.GROUP: 1.5, Role.ID: 1}
ITEMS_WEIGHED = 4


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
