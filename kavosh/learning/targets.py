"""Which items `--target` names for a model."""

from dataclasses import replace

import numpy as np

from kavosh.baskets import periods
from kavosh.baskets.dictionary import Dictionary
from kavosh.baskets.item_names import columns_of
from kavosh.baskets.recipe import Recipe
from kavosh.common.phrases import listed
from kavosh.errors import OptionError
from kavosh.kernels.types import Flags
from kavosh.mining.roles import find_items

# Each has a regression of its own.
MOST_TARGETS = 100


def holds_target(dictionary: Dictionary, recipe: Recipe, given: tuple[str, ...]) -> Flags:
    """For each item of a dictionary, which may be of dated ones."""
    if not (given and recipe.particulars.time):
        return targets_among(dictionary, recipe, given)
    held = np.flatnonzero(dictionary.counts)
    names, items, _ = periods.undated([dictionary.names[code] for code in held.tolist()], recipe.ignore_case)
    plain = replace(dictionary, names=names, counts=np.bincount(items, dictionary.counts[held]).astype(np.int64))
    found = np.zeros(len(dictionary.names), np.bool_)
    found[held] = targets_among(plain, recipe, given)[items]
    return found


def targets_among(dictionary: Dictionary, recipe: Recipe, given: tuple[str, ...]) -> Flags:
    found = find_items(given, "--target", dictionary, recipe) & (dictionary.counts > 0)
    if given and not 0 < found.sum() <= MOST_TARGETS:
        raise OptionError(
            f"--target names {found.sum():,} items that the baskets to learn from hold, and a model takes from 1 to "
            f"{MOST_TARGETS}. Without --target, it makes offers of all items."
        )
    return found


def one_target(names: list[str], counts: list[int], recipe: Recipe) -> int:
    """Its place among the items that were named. Of a column's two values, such as Churn's, the rarer is meant."""
    if len(names) == 2 and len(set(columns_of(names, recipe).tolist())) == 1:
        return min(range(2), key=lambda place: (counts[place], names[place]))
    if len(names) != 1:
        raise OptionError(f"A score is for one item. Pass --target with one of these: {listed(sorted(names))}.")
    return 0
