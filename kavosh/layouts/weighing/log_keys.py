"""Which columns may be a log's key. A key gathers a few rows at a time, and they are mostly neighbours."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from kavosh.layouts.weighing.columns import Column, Grouping, Kind
from kavosh.layouts.weighing.rival import UNLIKELY
from kavosh.sources.column_names import ID_ROLES, Role, words_of
from kavosh.sources.source import Sample

KEY_BY_KIND = {Kind.WHOLE: 1, Kind.CODE: 1, Kind.NAME: 0.5, Kind.TIME: 0.3, Kind.DAY: 0.2}
KEY_BY_ROLE = {None: 1, Role.ORDER: 6, Role.CUSTOMER: 3, Role.ID: 2, Role.MEASURE: 0.3, Role.SHOP: 0.3}
# The day that a subscription began is no visit to the shop.
STARTS = {"activation", "activated", "start", "since", "subscribed", "subscription"}
KEYS_WEIGHED, COLUMNS_EXPLAINED = 4, 40


class Key(NamedTuple):
    odds: float
    columns: tuple[Column, ...]
    groups: Grouping
    # A key that may need a second column is judged as if it had it, so that the user gets to choose between them.
    finer: Grouping | None = None


def key_odds(column: Column, groups: Grouping, sample: Sample) -> float:
    rows, is_named = len(groups.codes), column.role in ID_ROLES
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
    return bool(np.count_nonzero(steps == 1) > 0.9 * np.count_nonzero(steps) and column.numbers.max() > 120)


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
    for column in columns:
        if column in key.columns or not column.filled:
            continue
        if returns_on_other_days(key, column, sample) or recurs_in_other_places(key.groups, column):
            joint = key.groups.joined(column)
            may_repeat = joint.repeats > (joint.filled / 50 if key.groups.is_clustered or sample.is_whole else 1)
            is_start = not STARTS.isdisjoint(words_of(column.name))
            yield Key(key.odds * (1.2 if may_repeat and not is_start else 0.4), (*key.columns, column), joint)


def returns_on_other_days(key: Key, column: Column, sample: Sample) -> bool:
    """As a member does. A sample of a long log may not show it."""
    may_return = key.columns[0].role is Role.CUSTOMER and not sample.is_whole and column.distinct > 1
    return column.kind is Kind.DAY and (may_return or key.groups.variety_of(column) > 0.1)


def recurs_in_other_places(groups: Grouping, column: Column) -> bool:
    """As a receipt's number does in each store. The column changes between baskets, and not within them."""
    if not groups.is_clustered or (column.distinct >= groups.distinct and column.kind not in (Kind.DAY, Kind.TIME)):
        return False
    joint = groups.joined(column)
    parts_key = joint.distinct > 1.02 * groups.distinct and joint.runs <= 1.1 * joint.distinct
    keeps_baskets = joint.repeats > 0.6 * (groups.filled - groups.runs)
    comes_back = groups.runs > 1.1 * groups.distinct + 2
    return parts_key and keeps_baskets and (joint.runs <= 1.05 * groups.runs if comes_back else is_shop(column, joint))


def is_shop(column: Column, joint: Grouping) -> bool:
    """Tills that number their receipts alike, in a log that is sorted by that number."""
    return column.role in (Role.ID, Role.SHOP) and column.distinct > 1 and joint.runs <= 1.02 * joint.distinct
