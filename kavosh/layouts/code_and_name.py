"""Notice a log that has both a code and a name for its items."""

import shlex

from kavosh.baskets.recipe import Recipe
from kavosh.sources.source import Sample

COLUMNS_TRIED, FEWEST_REPEATS = 30, 3
# Names get corrected, and two codes may share one.
NEARLY_ALL = 0.8


def suggestion(recipe: Recipe, sample: Sample) -> tuple[str, ...]:
    """A note for the summary, if it has."""
    if not sample.has_header or recipe.item not in sample.columns:
        return ()
    item, rows = sample.columns.index(recipe.item), [row for row in sample.rows if len(row) == len(sample.columns)]
    is_coded = are_codes({row[item] for row in rows})
    for name in recipe.item_columns(sample.columns)[:COLUMNS_TRIED]:
        other = sample.columns.index(name)
        filled = [(row[item], row[other]) for row in rows if row[item] and row[other]]
        pairs = set(filled)
        items, others = {each for each, _ in pairs}, {each for _, each in pairs}
        is_one_to_one = min(len(items), len(others)) >= max(NEARLY_ALL * len(pairs), 2)
        if is_one_to_one and len(filled) - len(pairs) >= FEWEST_REPEATS and are_codes(others) != is_coded:
            if is_coded:
                return (f"{name} names these codes. To see the names, add {shlex.join(['--label', name])}.",)
            if not any("." in each or "," in each for each in others):  # Prices are no codes.
                options = shlex.join(["--item", name, "--label", recipe.item])
                return (f"{name} has a code for each item. To count by code and show these names, pass {options}.",)
    return ()


def are_codes(texts: set[str]) -> bool:
    joined = "".join(texts)
    return 3 * sum(map(str.isdigit, joined)) > len(joined)
