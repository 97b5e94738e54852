"""Which items a name in an option stands for, and which of a table's columns an item comes from."""

from collections.abc import Mapping, Sequence
from functools import cached_property

import numpy as np

from kavosh.baskets.descriptions import Descriptions
from kavosh.baskets.dictionary import Dictionary
from kavosh.baskets.item_codes import identity, tidy
from kavosh.baskets.recipe import Recipe, fold
from kavosh.common.phrases import did_you_mean, listed
from kavosh.errors import OptionError
from kavosh.kernels.types import Ints


class ItemFinder:
    def __init__(self, names: Sequence[str], recipe: Recipe, labels: Mapping[str, str] | None = None) -> None:
        self.names, self.ignore_case, self.labels = names, recipe.ignore_case, dict(labels or {})
        self.codes = {identity(name, self.ignore_case): code for code, name in enumerate(names)}
        self.columns = {
            fold(name): name for name in (*(each.name for each in recipe.attributes), *recipe.extras.levels)
        }

    @cached_property
    def by_label(self) -> dict[str, list[int]]:
        found: dict[str, list[int]] = {}
        for code, name in enumerate(self.names):
            if name in self.labels:
                found.setdefault(identity(self.labels[name], self.ignore_case), []).append(code)
        return found

    def find(self, given: str) -> tuple[list[int], list[str]]:
        """For a name, or names with commas between: the codes of their items, and the names that match none."""
        if whole := self.matches(tidy(given)):
            return whole, []
        parts = {part: self.matches(part) for part in map(tidy, given.split(","))}
        return [code for codes in parts.values() for code in codes], [part for part in parts if not parts[part]]

    def matches(self, name: str) -> list[int]:
        """An item, or else those with this label, or else each item `name=value`, as of a table's column.

        Column names and booleans ignore case.
        """
        spellings, prefix = [name], None if "=" in name else f"{name}="
        column, _, value = (part.strip() for part in name.partition("="))
        if column := self.columns.get(fold(column), ""):
            value = value.lower() if value.lower() in ("true", "false") else value
            spellings.append(f"{column}={value}" if value else column)
            prefix = None if value else f"{column}="
        for spelling in spellings:
            if (code := self.codes.get(identity(spelling, self.ignore_case))) is not None:
                return [code]
        if labelled := self.by_label.get(identity(name, self.ignore_case)):
            return labelled
        return [code for code, item in enumerate(self.names) if prefix and item.startswith(prefix)]


def refuse_another_spelling(option: str, missing: list[str], names: Sequence[str]) -> None:
    """Where the input is not at hand, a name that matches nothing is surely a slip only if it nearly does."""
    by_folded = {fold(name): name for name in names} if missing else {}
    for name in missing:
        if twin := by_folded.get(fold(name)):
            raise OptionError(f"{option} {name!r} is not an item here. Did you mean {twin!r}?")


def not_an_item(option: str, name: str, dictionary: Dictionary, recipe: Recipe) -> OptionError:
    commonest = [dictionary.names[code] for code in np.argsort(-dictionary.counts)[:50_000].tolist()]
    labels = Descriptions(dictionary, recipe).labels or {}
    hint = (
        did_you_mean(tidy(name), [*commonest, *filter(None, map(labels.get, commonest))])
        or f" The commonest are {listed(commonest[:5])}."
    )
    if fold(name.partition("=")[0]) in map(fold, recipe.left_out):
        hint = " Its column was left out, because it looks like an id."
    return OptionError(f"{option} {tidy(name)!r} is not an item of the input.{hint}")


def columns_of(names: Sequence[str], recipe: Recipe) -> Ints:
    """A number for each item, which the values of one column of a table share. Any other item has its own."""
    numbers = np.arange(len(names))
    if recipe.layout == "table":
        # A column's name may hold = too, so the longest that fits is the one.
        prefixes = sorted((tidy(f"{each.name}=") for each in recipe.attributes), key=len, reverse=True)
        firsts: dict[str, int] = {}
        for code, name in enumerate(names):
            numbers[code] = firsts.setdefault(next(filter(name.startswith, prefixes), name), code)
    return numbers
