"""Dated items. Each carries its period in its name, so the conversion and the sample need not know of them."""

from collections.abc import Sequence

import numpy as np

from kavosh.baskets.item_codes import ItemCoder
from kavosh.kernels.types import NO_ID, Ids, Ints

DAY = 86_400 * 10**6
# Period p holds what is more than AGES[p - 1] days old, and at most AGES[p]. The recent past needs the finest ones.
AGES = np.array([0, 1, 2, 4, 7, 14, 21, 30, 45, 60, 90, 135, 180, 270, 365, 730])
FUTURE, PERIODS = 0, len(AGES) + 1
MARK = "\x1f"


def periods_of(times: Ints, now: int) -> Ints:
    return np.searchsorted(AGES * DAY, now - times)


def dated(items: Ids, periods: Ints, coder: ItemCoder) -> Ids:
    """The codes of these items in these periods."""
    is_item = items != NO_ID
    pairs, places = np.unique(items[is_item] * np.int64(PERIODS) + periods[is_item], return_inverse=True)
    names = [f"{coder.names[pair // PERIODS]}{MARK}{pair % PERIODS}" for pair in pairs.tolist()]
    codes = items.copy()
    codes[is_item] = coder.codes(names, type=None)[places]
    return codes


def undated(names: Sequence[str], ignore_case: bool) -> tuple[list[str], Ids, Ints]:
    """The plain names, and for each of the dated ones its place among those, and its period."""
    parts, coder = [name.rpartition(MARK) for name in names], ItemCoder(ignore_case)
    items = coder.codes([plain for plain, _, _ in parts])
    return coder.names, items, np.array([int(period) for _, _, period in parts], np.int64)
