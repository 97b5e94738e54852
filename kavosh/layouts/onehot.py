"""The one-hot layout: a column for each item, which a basket holds if its cell is true or above zero."""

import functools

import numpy as np
import pyarrow as pa

from kavosh.baskets import cells
from kavosh.baskets.item_codes import ItemCoder
from kavosh.baskets.recipe import Recipe, fold
from kavosh.baskets.rows import Rows, deliver
from kavosh.common import arrays
from kavosh.kernels.types import Flags
from kavosh.layouts.baskets import rows_in_use, weighed
from kavosh.sources import clues
from kavosh.sources.source import Piece


def read_onehot(piece: Piece, recipe: Recipe, coder: ItemCoder) -> Rows:
    names = recipe.item_columns(piece.columns)
    columns = piece.read(names)
    occurrences = [np.flatnonzero(is_held(column, name, piece)) for name, column in zip(names, columns, strict=True)]
    spelled = {fold(each.name): each.name for each in recipe.attributes}
    spelled |= {each.name: each.name for each in recipe.attributes}
    held = [place for place, rows in enumerate(occurrences) if len(rows)]
    codes = coder.codes([spelled.get(names[place]) or spelled.get(fold(names[place]), names[place]) for place in held])

    # The columns list rows for each item, so transposing them lists items for each row.
    size = len(columns[0])
    by_column = np.concatenate(occurrences).astype(np.uint32)
    offsets = arrays.offsets_of(np.bincount(by_column, minlength=size))
    starts = arrays.offsets_of(np.array([len(occurrences[place]) for place in held], np.int64))
    items = np.empty(len(by_column), np.uint32)
    deliver(starts, by_column, 0, len(held), offsets.copy(), items)
    rows = Rows(offsets, codes[items], np.ones(size, np.int64))
    return weighed(rows, piece, recipe, rows_in_use(piece, recipe, rows))


def is_held(column: pa.Array, name: str, piece: Piece) -> Flags:
    if not column.null_count and (pa.types.is_boolean(column.type) or pa.types.is_integer(column.type)):
        values = arrays.to_numpy(column)
        if values.min(initial=0) >= 0:
            return values > 0
    return cells.looked_up(column, functools.partial(meaning, name), piece.place) > 0


def meaning(column: str, cell: str) -> bool:
    folded = cell.casefold()
    if clues.is_boolean(cell):
        return folded in clues.TRUE
    if clues.is_number(cell) and not cell.startswith("-"):
        return any(digit in "123456789" for digit in folded.partition("e")[0])
    raise ValueError(
        f"column {column!r} holds {cell!r}, which is neither true, false nor a quantity. "
        "Leave the column out with --ignore, or read the input with --layout table."
    )
