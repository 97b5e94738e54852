"""Which items the user's options name, and so what part each item may play."""

from dataclasses import dataclass

import numpy as np

from kavosh.conversion.catalogue import identity, tidy
from kavosh.conversion.dictionary import Dictionary
from kavosh.engine.types import Flags
from kavosh.errors import OptionError
from kavosh.options import Options
from kavosh.phrases import did_you_mean, listed
from kavosh.reading.recipe import Recipe, fold


@dataclass(frozen=True)
class Roles:
    """A flag for each item of a dictionary."""

    included: Flags
    may_condition: Flags  # May stand in an itemset or an antecedent.
    may_follow: Flags  # May stand in a consequent.

    @classmethod
    def of(cls, dictionary: Dictionary, recipe: Recipe, options: Options, for_rules: bool) -> "Roles":
        def named(option: str) -> Flags:
            return find_items(getattr(options, option), f"--{option}", dictionary, recipe)

        included, excluded, targets = named("include"), named("exclude"), named("target")
        for clashing, option in ((included, "--include"), (targets, "--target")):
            if (both := np.flatnonzero(clashing & excluded)).size and (
                option == "--include" or both.size == targets.sum()
            ):
                raise OptionError(f"{option} and --exclude both name {dictionary.names[both[0]]!r}. Drop one.")
        allowed = ~excluded & (dictionary.counts > 0)
        may_condition = allowed & (named("only") | included) if options.only else allowed
        may_follow = allowed & ~included & (targets if options.target else for_rules)
        return cls(included, may_condition, may_follow)


def find_items(given: tuple[str, ...], option: str, dictionary: Dictionary, recipe: Recipe) -> Flags:
    found = np.zeros(len(dictionary.names), np.bool_)
    if not given:
        return found
    places = {identity(name, recipe.ignore_case): place for place, name in enumerate(dictionary.names)}
    columns = {fold(attribute.name): attribute.name for attribute in recipe.attributes}

    def matches(name: str) -> list[int]:
        """An item, or else each item `name=value`, as of a table's column. Column names and booleans ignore case."""
        spellings, prefix = [name], None if "=" in name else f"{name}="
        column, _, value = (part.strip() for part in name.partition("="))
        if column := columns.get(fold(column), ""):
            value = value.lower() if value.lower() in ("true", "false") else value
            spellings.append(f"{column}={value}" if value else column)
            prefix = None if value else f"{column}="
        for spelling in spellings:
            if (place := places.get(identity(spelling, recipe.ignore_case))) is not None:
                return [place]
        return [place for place, item in enumerate(dictionary.names) if prefix and item.startswith(prefix)]

    for name in map(tidy, given):
        parts = [matches(name)]
        if not parts[0]:
            parts = [matches(part.strip()) for part in name.split(",")]
        if not all(parts):
            raise OptionError(f"{option} {name!r} is not an item of the input.{hint(name, dictionary, recipe)}")
        found[[place for part in parts for place in part]] = True
    return found


def hint(name: str, dictionary: Dictionary, recipe: Recipe) -> str:
    if fold(name.partition("=")[0]) in map(fold, recipe.left_out):
        return " Its column was left out, because it looks like an id."
    commonest = [dictionary.names[place] for place in np.argsort(-dictionary.counts)[:50_000].tolist()]
    return did_you_mean(name, commonest) or f" The commonest are {listed(commonest[:5])}."
