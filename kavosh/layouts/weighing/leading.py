"""Bare baskets may follow their id, or a count of their items, or both."""

from dataclasses import replace

from kavosh.baskets.recipe import Recipe
from kavosh.layouts.weighing.columns import Column, Kind
from kavosh.sources import clues
from kavosh.sources.clues import Grid
from kavosh.sources.source import Sample

# In fewer rows, items may count up by chance. In fewer than 20 they may rise.
FEWEST_ROWS, FEWEST_RISING = 8, 20
MOST_LEADING = 3


def with_leading_columns(recipe: Recipe, sample: Sample) -> Recipe:
    rows = [row for row in sample.rows if clues.filled(row) > 1]
    if len(rows) < max(FEWEST_ROWS, 0.9 * len(sample.rows)):
        return recipe
    basket = sample.columns[:1] if is_id(Column.of(sample, 0), rows) else []
    count = next((place for place in range(MOST_LEADING) if counts_items(place, rows)), -1)
    return replace(recipe, basket=tuple(basket), ignored=tuple(sample.columns[len(basket) : count + 1]))


def counts_items(place: int, rows: Grid) -> bool:
    are_counts = all(len(row) > place and row[place] == str(clues.filled(row) - place - 1) for row in rows)
    return are_counts and len({row[place] for row in rows}) > 1


def is_id(first: Column, rows: Grid) -> bool:
    """Ids never recur, as the items do. They rise, or are built unlike the items."""
    items = [cell for row in rows for cell in row[1:] if cell]
    if not first.is_unique or len(set(items)) > 0.7 * len(items):
        return False
    rises = first.kind is Kind.WHOLE and bool((first.numbers[1:] > first.numbers[:-1]).all())
    is_unlike = set(items).isdisjoint(first.values) and not all(map(str.isdigit, [*items, *first.values]))
    is_code = first.kind in (Kind.WHOLE, Kind.CODE, Kind.TIME)
    return first.counts_rows or (rises and len(rows) >= FEWEST_RISING) or (is_code and is_unlike)
