"""`--catalogue`: a table with a row for each item."""

import weakref
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from kavosh.baskets.item_codes import ItemCoder, Translation, identity
from kavosh.kernels.types import Ids


@dataclass(frozen=True, eq=False)
class Catalogue:
    """The `columns` that are used, as text. Each has one more row than there are `items`: a blank, for any other item.

    Where the input has no row for each item, `--where` and `--value` are judged here, and give `kept` and `millionths`.
    """

    name: str
    location: str | None
    items: list[str]
    columns: dict[str, list[str]]
    ignore_case: bool
    kept: list[bool] | None = None
    millionths: list[int] | None = None

    @cached_property
    def row_numbers(self) -> dict[str, int]:
        return {identity(item, self.ignore_case): row for row, item in enumerate(self.items)}

    def row_of(self, name: str) -> int:
        return self.row_numbers.get(identity(name, self.ignore_case), len(self.items))

    @cached_property
    def _by_coder(self) -> weakref.WeakKeyDictionary[ItemCoder, tuple[Translation, dict[str, Ids]]]:
        return weakref.WeakKeyDictionary()

    def __getstate__(self) -> dict[str, Any]:
        """Coders stay with their process."""
        return {name: value for name, value in vars(self).items() if name != "_by_coder"}

    def _for(self, coder: ItemCoder) -> tuple[Translation, dict[str, Ids]]:
        return self._by_coder.setdefault(coder, (Translation(weakref.proxy(coder), self.row_numbers), {}))

    def rows_by_code(self, coder: ItemCoder) -> Ids:
        return np.minimum(self._for(coder)[0].so_far(), len(self.items))

    def ancestors(self, column: str, coder: ItemCoder) -> Ids:
        """The code of each row's value, as an item."""
        if column not in (known := self._for(coder)[1]):
            known[column] = coder.codes(ancestor_name(column, text) for text in self.columns[column])
        return known[column]


def ancestor_name(column: str, text: str) -> str:
    return text and f"{column}={text}"
