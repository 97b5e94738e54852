"""Which items the user's options name, and so what part each item may play."""

from dataclasses import dataclass

import numpy as np

from kavosh.baskets.descriptions import Descriptions
from kavosh.baskets.dictionary import Dictionary
from kavosh.baskets.item_names import ItemFinder, not_an_item
from kavosh.baskets.markers import are_markers
from kavosh.baskets.recipe import Recipe
from kavosh.errors import OptionError
from kavosh.kernels.types import Flags
from kavosh.options.options import Options


@dataclass(frozen=True)
class Roles:
    """A flag for each item of a dictionary."""

    included: Flags
    may_condition: Flags  # May stand in an itemset or an antecedent.
    may_follow: Flags  # May stand in a consequent.

    @classmethod
    def of(cls, dictionary: Dictionary, recipe: Recipe, options: Options, for_rules: bool) -> Roles:
        def named(option: str) -> Flags:
            return find_items(getattr(options, option), f"--{option}", dictionary, recipe)

        included, excluded, targets = named("include"), named("exclude"), named("target")
        for clashing, option in ((included, "--include"), (targets, "--target")):
            if (both := np.flatnonzero(clashing & excluded)).size and (
                option == "--include" or both.size == targets.sum()
            ):
                raise OptionError(f"{option} and --exclude both name {dictionary.names[both[0]]!r}. Drop one.")
        allowed = ~excluded & (dictionary.counts > 0)
        if recipe.extras.has_markers:
            allowed &= ~are_markers(dictionary.names)
        may_condition = allowed & (named("only") | included) if options.only else allowed
        may_follow = allowed & ~included & (targets if options.target else for_rules)
        return cls(included, may_condition, may_follow)


def find_items(given: tuple[str, ...], option: str, dictionary: Dictionary, recipe: Recipe) -> Flags:
    found = np.zeros(len(dictionary.names), np.bool_)
    if given:
        finder = ItemFinder(dictionary.names, recipe, Descriptions(dictionary, recipe).labels)
        for name in given:
            places, missing = finder.find(name)
            if missing:
                raise not_an_item(option, name, dictionary, recipe)
            found[places] = True
    return found
