"""Read a table's records into baskets, by the bins of its recipe."""

from itertools import pairwise

import numpy as np
import pyarrow as pa

from kavosh.baskets import cells
from kavosh.baskets.item_codes import ItemCoder, tidy
from kavosh.baskets.recipe import Attribute, Recipe
from kavosh.baskets.rows import Rows
from kavosh.common import arrays
from kavosh.errors import InputError
from kavosh.kernels.types import NO_ID, Ids
from kavosh.layouts.baskets import from_grid, rows_in_use, weighed
from kavosh.layouts.table import numbers
from kavosh.sources.source import Piece


def read_table(piece: Piece, recipe: Recipe, coder: ItemCoder) -> Rows:
    columns = piece.read([attribute.name for attribute in recipe.attributes])
    codes = []
    for attribute, column in zip(recipe.attributes, columns, strict=True):
        labels, places = label_numbers(attribute, column, piece) if attribute.decimal else label_text(column)
        used = [place for place in np.flatnonzero(np.bincount(places, minlength=1)).tolist() if labels[place]]
        by_place = np.full(len(labels), NO_ID, np.uint32)
        by_place[used] = coder.codes([f"{attribute.name}={labels[place]}" for place in used])
        codes.append(by_place[places])
    rows = from_grid(codes)
    return weighed(rows, piece, recipe, rows_in_use(piece, recipe, rows))


def label_text(column: pa.Array) -> tuple[list[str], Ids]:
    values, places = cells.distinct(column)
    labels = map(tidy, values)
    return [label.lower() if label.lower() in ("true", "false") else label for label in labels], places


def label_numbers(attribute: Attribute, column: pa.Array, piece: Piece) -> tuple[list[str], Ids]:
    assert attribute.decimal
    values, places = numbers.encode(column)
    # Only text has a decimal mark to choose.
    parsed = numbers.parse(values, attribute.decimal if cells.is_text(column.type) else ".")
    missing = np.isnan(parsed)
    if (misfits := missing & ~numbers.are_gaps(values)).any():
        row = int(np.argmax(misfits[places]))
        raise InputError(
            f": the recipe has numbers in column {attribute.name!r}, but this row has "
            f"{arrays.take(values, places[row : row + 1])[0].as_py()!r}. Correct or empty that cell.",
            piece.place(row),
        )
    if not attribute.edges:
        return [numbers.spell(number) for number in parsed.tolist()], places
    # The outer ranges are open, so that the numbers of a later batch always fit.
    bounds = ["", *map(numbers.spell, attribute.edges), ""]
    labels = [f"{'[' if low else '('}{low}..{high})" for low, high in pairwise(bounds)]
    bins = np.where(missing, len(labels), np.searchsorted(attribute.edges, parsed, side="right"))
    return [*labels, ""], bins[places]
