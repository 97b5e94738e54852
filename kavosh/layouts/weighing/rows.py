"""Readings in which each row is a basket: its items in a cell each, in one cell, in one-hot columns, or a table's."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

from kavosh.baskets.recipe import Recipe
from kavosh.layouts.weighing.columns import BLANK, Column, Kind, separator_in
from kavosh.layouts.weighing.rival import Rival
from kavosh.sources import clues
from kavosh.sources.clues import Grid
from kavosh.sources.column_names import Role
from kavosh.sources.source import Sample

CERTAIN = 100
# A table has yes and no as well, but seldom these.
MARKS = clues.BINARY | {"x", "t", "?"}
# A table of one or two columns would have little to say.
TABLE_BY_WIDTH = (0, 0.02, 0.25, 0.6)


def row_rivals(recipe: Recipe, sample: Sample, columns: list[Column]) -> Iterator[Rival]:
    body = [each for each in columns if not (sample.has_header and each.is_id)] or columns
    grid = cells_of(body)
    yield Rival(
        baskets_odds(sample, body, grid),
        replace(recipe, layout="baskets"),
        "each row is a basket, and each cell an item",
        lambda: (filter(None, row) for row in grid),
    )
    yield Rival(
        table_odds(sample, body, grid),
        replace(recipe, layout="table"),
        "each row is a record, and its items are column=value",
        lambda: ((f"{each.name}={cell}" for each, cell in zip(body, row, strict=True) if cell) for row in grid),
    )
    yield from onehot_rivals(recipe, sample, body)
    for column in columns:
        if column.kind is Kind.LIST:
            yield list_rival(recipe, column, columns)


def cells_of(columns: list[Column]) -> Grid:
    spelled = ([*each.values, ""] for each in columns)
    by_column = [[values[code] for code in each.codes.tolist()] for each, values in zip(columns, spelled, strict=True)]
    return list(zip(*by_column, strict=True))


def baskets_odds(sample: Sample, columns: list[Column], grid: Grid) -> float:
    if len(columns) == 1:
        return 0.01 if len(sample.columns) > 1 and sample.has_header else CERTAIN
    wanders = clues.wanders(grid)
    if not sample.has_header:
        if are_numbered_items(columns):
            return CERTAIN
        if are_records(columns, grid):
            return 0.15
        return 3 if wanders or clues.is_padded(grid) else 1 if len(grid) < 20 or len(columns) > 4 else 0.5
    stem = clues.numbered_stem([each.name for each in columns])
    is_uneven = clues.is_ragged(sample.rows) or clues.is_padded(grid)
    if (
        (stem and clues.is_item_name(stem))
        or clues.is_ragged(sample.rows)
        or (wanders and (is_uneven or stem is not None))
    ):
        return 10
    if stem is not None and is_uneven:
        return 10 if stem == "" else 1.5
    return 1 if wanders else 0.01


def are_numbered_items(columns: list[Column]) -> bool:
    """Baskets of one size. Their columns draw on the same numbers, which rise along each row or fill three or more."""
    if any(each.kind is not Kind.WHOLE or each.filled < 20 for each in columns):
        return False
    pairs = list(pairwise(columns))
    are_shared = all(
        len({*this.values} & {*that.values}) > max(this.distinct, that.distinct) / 2 for this, that in pairs
    )
    if all((this.numbers < that.numbers).all() for this, that in pairs):
        return are_shared
    return are_shared and len(columns) > 2 and all((this.numbers != that.numbers).all() for this, that in pairs)


def are_records(columns: list[Column], grid: Grid) -> bool:
    """Whether cells without a header would lose their meaning with their column: 40 may be an age, or hours."""
    if len(grid) > 2 and clues.repeats_within_rows(grid):
        return True
    is_shared = len({value for each in columns for value in each.values}) < sum(each.distinct for each in columns)
    has_measures = any(each.kind in (Kind.AMOUNT, Kind.DAY, Kind.TIME) for each in columns)
    return (is_shared or has_measures) and clues.has_own_field(grid)


def table_odds(sample: Sample, columns: list[Column], grid: Grid) -> float:
    if not sample.has_header:
        return 0.3 if are_records(columns, grid) else 0.1
    odds = TABLE_BY_WIDTH[len(columns)] if len(columns) < len(TABLE_BY_WIDTH) else 1
    # Many names that each recur are more like a shop's range than a record's field.
    has_range = any(
        each.kind in (Kind.NAME, Kind.CODE) and 50 <= each.distinct <= 0.6 * each.filled for each in columns
    )
    return odds / 2 if has_range else odds


def onehot_rivals(recipe: Recipe, sample: Sample, columns: list[Column]) -> Iterator[Rival]:
    others = [each for each in columns if each.kind not in (Kind.BOOLEAN, Kind.BLANK)]
    numbers = [each for each in others if each.kind is Kind.WHOLE and each.numbers.max() < 10**6]
    if len(columns) == 1:
        return
    if not others:
        odds = CERTAIN if sample.has_header else 0.4
    elif len(numbers) == len(others):
        absent = sum(int((each.numbers == 0).sum()) for each in columns) / (len(columns) * len(sample.rows))
        odds = 4 if absent > 0.7 and len(columns) > 5 else 1.5 if absent > 0.4 else 0.5 if absent > 0.1 else 0
        total = sum(each.numbers for each in columns)  # A column of the rows' sums is half of it.
        others = [each for each in others if (2 * each.numbers == total).all()]
        odds /= 1 if sample.has_header else 5
    else:
        marked = [each for each in columns if {*map(str.casefold, each.values)} <= MARKS]
        odds = 4 if all(each.kind in (Kind.DAY, Kind.TIME) for each in others) else 1.2
        odds = odds if len(marked) >= 0.8 * len(columns) and sample.has_header else 0
        # An item's column with an odd cell stays. Reading it names that cell, if it is no number.
        others = [each for each in others if sample.cells(each.name).count("0") < each.filled / 3] if odds else others
    held = [each for each in columns if each not in others]

    def baskets() -> Iterator[list[str]]:
        for row in cells_of(held):
            yield [
                each.name
                for each, cell in zip(held, row, strict=True)
                if cell.casefold() not in clues.FALSE | clues.GAPS
            ]

    ignored = (*recipe.ignored, *(each.name for each in others))
    yield Rival(
        odds,
        replace(recipe, layout="onehot", ignored=ignored),
        "each column is an item, held if true or above zero",
        baskets,
    )


def list_rival(recipe: Recipe, column: Column, columns: list[Column]) -> Rival:
    """The more other columns there are, the more it may be just one field of a table."""
    ids = [each.name for each in columns if each.is_id and each is not column]
    odds = max(10 * 0.6 ** (len(columns) - len(ids) - 1), 1.5) * (4 if column.role in (Role.ITEM, Role.ORDER) else 1)
    separator = separator_in(column.values) or ","

    def baskets() -> Iterator[list[str]]:
        for code in column.codes[column.codes != BLANK].tolist():
            yield [part.strip(" '\"[]{}()") for part in column.values[code].split(separator)]

    return Rival(
        odds * (column.filled / len(column.codes)) ** 6,
        replace(recipe, layout="baskets", basket=recipe.basket or tuple(ids[:1]), item=column.name),
        f"each cell of {column.name} holds a whole basket",
        baskets,
    )
