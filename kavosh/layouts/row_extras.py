"""What rows hold beside their items: markers of their group or side, ancestors, and facts about the items."""

from collections.abc import Callable, Mapping
from functools import partial

import numpy as np
import pyarrow as pa

from kavosh.baskets import cells
from kavosh.baskets.catalogue import ancestor_name
from kavosh.baskets.facts import FactCounter
from kavosh.baskets.item_codes import ItemCoder
from kavosh.baskets.markers import MARK, SIDES
from kavosh.baskets.recipe import Extras, Formula, Recipe
from kavosh.baskets.rows import Rows
from kavosh.errors import InputError
from kavosh.kernels.types import NO_ID, Flags, Floats, Ids, Ints
from kavosh.layouts.filtering import as_table, condition_of
from kavosh.sources.source import Piece

# So that the sum of any number of rows stays within 64 bits.
MOST_VALUE = 10**13


class RowExtras:
    """Of one piece. `columns` has those that the recipe's extras take `of_each_row`."""

    def __init__(
        self, columns: Mapping[str, pa.Array], size: int, piece: Piece, recipe: Recipe, facts: FactCounter
    ) -> None:
        self.columns, self.size, self.piece, self.recipe, self.extras = columns, size, piece, recipe, recipe.extras
        self.facts, coded = facts, filter(None, [*recipe.extras.tallied, recipe.extras.group])
        self.texts = {name: cells.item_codes(columns[name], facts.texts) for name in coded}

    def table_for(self, formula: Formula, option: str) -> pa.Table:
        columns = [self.columns[spelling.column] for _, spelling in formula.columns]
        return as_table(formula.columns, columns, self.size, self.recipe, self.piece, option)

    def values(self, formula: Formula, used: Flags) -> Floats:
        values = condition_of(formula.sql, "--value").numbers(self.table_for(formula, "--value"))
        if len(misfits := np.flatnonzero(used & ~(np.abs(values) < MOST_VALUE))):
            raise InputError(
                f": --value gives {values[misfits[0]]:g} here, and must give a number within ±{MOST_VALUE:.0e}. "
                "Correct that row, or leave it out with --where.",
                self.piece.place(int(misfits[0])),
            )
        return values

    def as_items(self, column: str, name: Callable[[str], str], type: str | None) -> Ids:
        texts = self.facts.texts.names
        places = np.minimum(self.texts[column], blank := len(texts))
        used, codes = np.flatnonzero(np.bincount(places)).tolist(), np.empty(blank + 1, np.uint32)
        codes[used] = self.facts.coder.codes([name("" if place == blank else texts[place]) for place in used], type)
        return codes[places]

    def markers(self) -> Ids:
        if self.extras.group:
            return self.as_items(self.extras.group, MARK.__add__, None)
        assert self.extras.split
        is_a = condition_of(self.extras.split.sql, "--split").holds(self.table_for(self.extras.split, "--split"))
        return np.where(is_a, *self.facts.coder.codes(SIDES, type=None))

    def ancestors(self) -> list[Ids]:
        """At each of the input's own levels."""
        own = (level for level in self.extras.levels if level in self.texts and not self.extras.is_catalogued(level))
        return [self.as_items(level, partial(ancestor_name, level), "string") for level in own]

    def add_facts(self, items: Ids, ancestors: list[Ids], used: Flags, weights: Ints | None) -> None:
        """Of a log's rows that are `used`."""
        for column in self.extras.tallied:
            self.facts.add(column, items[used], self.texts[column][used])
        if self.extras.value:
            values = self.values(self.extras.value, used)
            groups = self.texts[self.extras.group] if self.extras.group else np.full(self.size, NO_ID, np.uint32)
            for codes in (items, *ancestors):
                rows = used & (codes != NO_ID)
                self.facts.add_money(codes[rows], groups[rows], values[rows], 1 if weights is None else weights[rows])


def with_markers(rows: Rows, piece: Piece, recipe: Recipe, coder: ItemCoder) -> Rows:
    """For a layout whose rows are baskets."""
    recipe = recipe.with_particulars(extras=Extras(group=recipe.extras.group, split=recipe.extras.split))
    names = recipe.extras.of_each_row
    extras = RowExtras(dict(zip(names, piece.read(names), strict=True)), rows.size, piece, recipe, FactCounter(coder))
    items = np.insert(rows.items, rows.offsets[1:], extras.markers())
    return Rows(rows.offsets + np.arange(rows.size + 1), items, rows.weights)
