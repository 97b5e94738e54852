"""Give rows what a catalogue has for their items: a log's rows its columns, and baskets their items' ancestors."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from kavosh.baskets import cells
from kavosh.baskets.item_codes import ItemCoder, tidy
from kavosh.baskets.recipe import Recipe
from kavosh.baskets.rows import Rows
from kavosh.common import arrays
from kavosh.errors import Place
from kavosh.kernels.types import NO_ID
from kavosh.sources.source import Piece


class WithCatalogue(Piece):
    def __init__(self, piece: Piece, recipe: Recipe) -> None:
        assert recipe.extras.catalogue and recipe.item
        self.piece, self.catalogue, self.item = piece, recipe.extras.catalogue, recipe.item
        self.source, self.nbytes, self.is_text = piece.source, piece.nbytes, piece.is_text

    @property
    def columns(self) -> Sequence[str]:
        return self.piece.columns

    def read(self, columns: Sequence[str]) -> list[pa.Array]:
        if not (joined := [name for name in columns if name in self.catalogue.columns]):
            return self.piece.read(columns)
        own = list(dict.fromkeys([self.item, *(name for name in columns if name not in joined)]))
        found = dict(zip(own, self.piece.read(own), strict=True))
        items, places = cells.distinct(found[self.item])
        rows = [self.catalogue.row_of(tidy(item)) for item in items]
        for name in joined:
            found[name] = arrays.take(arrays.texts([self.catalogue.columns[name][row] for row in rows]), places)
        return [found[name] for name in columns]

    def place(self, row: int) -> Place:
        return self.piece.place(row)


def as_catalogued(baskets: Rows, recipe: Recipe, coder: ItemCoder) -> Rows:
    """With just the items that are kept, and their ancestors. A basket may then repeat some."""
    levels = list(filter(recipe.extras.is_catalogued, recipe.extras.levels))
    if not (catalogue := recipe.extras.catalogue) or not (levels or catalogue.kept):
        return baskets
    rows = catalogue.rows_by_code(coder)[baskets.items]
    grid = np.column_stack([baskets.items, *(catalogue.ancestors(level, coder)[rows] for level in levels)])
    is_held = grid != NO_ID
    if catalogue.kept:
        is_held &= np.array(catalogue.kept)[rows, None]
    return Rows(arrays.offsets_of(is_held.ravel())[baskets.offsets * grid.shape[1]], grid[is_held], baskets.weights)
