"""What a log's rows say of its items, beyond their baskets: their texts in some columns, and their money."""

import threading
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from kavosh.baskets.item_codes import ItemCoder
from kavosh.common import arrays
from kavosh.kernels.types import NO_ID, Floats, Ids, Ints

# Money is added up in whole numbers, so that no order of adding changes it. Their texts are the rows' groups.
UNITS, MILLIONTHS = "\0units", "\0millionths"
PARTS_HELD = 16


class Tally(NamedTuple):
    """For each item and text, a number of rows or an amount. Tallies add up."""

    items: list[str]
    texts: list[str]
    amounts: list[int]

    def entries(self) -> Iterator[tuple[str, str, int]]:
        return zip(self.items, self.texts, self.amounts, strict=True)


type Facts = dict[str, Tally]


class FactCounter:
    """Adds up facts by their column, on any number of threads."""

    def __init__(self, coder: ItemCoder) -> None:
        self.coder, self.texts, self._lock = coder, ItemCoder(), threading.Lock()
        self._parts: dict[str, list[tuple[Ints, Ints]]] = {}

    def add(self, column: str, items: Ids, texts: Ids, amounts: Ints | None = None) -> None:
        """`texts` are codes of `self.texts`."""
        part = summed(items.astype(np.int64) << 32 | texts, amounts)
        with self._lock:
            (parts := self._parts.setdefault(column, [])).append(part)
            if len(parts) > PARTS_HELD:
                parts[:] = [summed(*map(np.concatenate, zip(*parts, strict=True)))]

    def add_money(self, items: Ids, groups: Ids, values: Floats, weights: Ints | int) -> None:
        units = np.trunc(values)
        for column, amounts in ((UNITS, units), (MILLIONTHS, np.rint((values - units) * 10**6))):
            self.add(column, items, groups, amounts.astype(np.int64) * weights)

    def add_facts(self, facts: Facts) -> None:
        for column, (items, texts, amounts) in facts.items():
            self.add(column, self.coder.codes(items, type=None), self.texts.codes(texts), np.array(amounts, np.int64))

    def facts(self) -> Facts:
        def tally(pairs: Ints, amounts: Ints) -> Tally:
            texts = [self.texts.names[code] if code != NO_ID else "" for code in (pairs & NO_ID).tolist()]
            return Tally([self.coder.names[code] for code in (pairs >> 32).tolist()], texts, amounts.tolist())

        return {
            column: tally(*summed(*map(np.concatenate, zip(*parts, strict=True))))
            for column, parts in self._parts.items()
        }


def summed(pairs: Ints, amounts: Ints | None) -> tuple[Ints, Ints]:
    """The distinct pairs, each with the sum of its amounts or else its number."""
    if amounts is None:
        return np.unique(pairs, return_counts=True)
    encoded = arrays.to_arrow(pairs).dictionary_encode()
    sums = np.zeros(len(encoded.dictionary), np.int64)
    np.add.at(sums, arrays.to_numpy(encoded.indices), amounts)
    return arrays.to_numpy(encoded.dictionary), sums
