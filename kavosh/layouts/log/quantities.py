"""Returns and voided lines: a log's row with a quantity of 0 or less is no purchase. A blank one is."""

import re
from collections.abc import Callable

import numpy as np
import pyarrow as pa

from kavosh.baskets import cells
from kavosh.baskets.recipe import Recipe, find_columns
from kavosh.common import arrays
from kavosh.errors import AmbiguousLayout, Place
from kavosh.kernels.types import Flags
from kavosh.options.options import Options
from kavosh.sources import clues
from kavosh.sources.column_names import is_quantity_name
from kavosh.sources.source import Source

# Accountants write -2 as (2), and SAP as 2-. A unit may follow.
QUANTITY = re.compile(r"([-\N{MINUS SIGN}\N{EN DASH}(]|\+)? ?([\d.,' ]*\d)\.?([eE][+-]?\d+)?(-|\))? ?[^\W\d]*\.?")


def is_purchase(cell: str) -> bool:
    if cell.casefold() in clues.GAPS or cells.is_null_text(cell):
        return True
    if not (found := QUANTITY.fullmatch(cell)):
        raise ValueError(f"the quantity {cell!r} is not a number. Correct that row, or pass --no-quantity.")
    return found[1] in (None, "+") and not found[4] and bool(found[2].strip("0.,' "))


def purchases(column: pa.Array, place: Callable[[int], Place]) -> Flags:
    if pa.types.is_decimal(column.type):
        column = column.cast(pa.float64())
    if pa.types.is_integer(column.type) or column.type in (pa.float32(), pa.float64()):
        return ~(arrays.filled(column, 1) <= 0)  # NaN is a blank.
    held = are_plainly_positive(column := cells.as_text(column))
    others = np.flatnonzero(~held)
    held[others] = cells.looked_up(arrays.take(column, others), is_purchase, lambda row: place(int(others[row]))) > 0
    return held


def are_plainly_positive(quantities: pa.Array) -> Flags:
    """Nearly all begin with a digit from 1 to 9, and end with a digit."""
    offsets, text = cells.buffers_of(quantities)
    if not len(text):
        return np.zeros(len(quantities), np.bool_)
    first, last = text.take(offsets[:-1], mode="clip"), text.take(offsets[1:] - 1, mode="clip")
    return (offsets[1:] > offsets[:-1]) & (first - ord("1") < 9) & (last - ord("0") < 10)


def quantity_column(recipe: Recipe, source: Source, options: Options) -> str | None:
    """The one that the user named, or else one whose name and cells are a quantity's."""
    if options.quantity or options.counts_returns:
        return find_columns([options.quantity], source.sample.columns, source.name)[0] if options.quantity else None
    named = [
        name for name in recipe.item_columns(source.sample.columns) if name != recipe.item and is_quantity_name(name)
    ]
    for name in sorted(named, key=len):
        quantities = [cell for cell in source.sample.cells(name) if QUANTITY.fullmatch(cell)]
        if len(quantities) < len(source.sample.cells(name)) / 2:
            continue
        if sum(map(is_purchase, quantities)) < len(source.sample.rows) / 2:
            ask_about_returns(name, source)
        return name
    return None


def ask_about_returns(name: str, source: Source) -> None:
    """A ledger of stock has its sales below zero."""
    rows = [cell for cell in source.survey.cells(name) if QUANTITY.fullmatch(cell)]
    if sum(not is_purchase(cell) for cell in rows) > len(source.survey.rows) / 2:
        raise AmbiguousLayout(
            f"Cannot tell how to read {source.name}: most of {name!r} is 0 or less, as a return's is.",
            [
                (["--no-quantity", "--where", f'"{name}" < 0'], "the rows below 0 are the purchases"),
                (["--no-quantity"], "every row is a purchase"),
                (["--quantity", name], "only the rows above 0 are purchases"),
            ],
        )
