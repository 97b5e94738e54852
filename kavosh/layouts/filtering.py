"""`--where`: keep the rows that meet a condition. Text is compared as the numbers and dates that it spells."""

import functools
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
lazy import pyarrow.compute as pc

from kavosh.baskets import cells
from kavosh.baskets.recipe import Recipe, Spelling
from kavosh.common import arrays
from kavosh.errors import InputError, Place
from kavosh.kernels.types import Flags, Ints
from kavosh.layouts import dates, keys
from kavosh.layouts.joining import WithCatalogue
from kavosh.sources.source import Piece
lazy from kavosh.common.conditions import Condition
lazy from kavosh.layouts.table import numbers

if TYPE_CHECKING:
    from kavosh.common.conditions import Condition

ARROW_TYPES = {"text": pa.string(), "number": pa.float64(), "date": pa.timestamp("us"), "clock": pa.time64("us")}


@functools.lru_cache(8)
def condition_of(sql: str, option: str = "--where") -> Condition:
    return Condition(sql, option)


def without_leading_zeros(texts: pa.Array) -> pa.Array:
    return pc.replace_substring_regex(texts, r"^0+(\d)", r"\1")


class Filtered(Piece):
    """The rows of a piece that the recipe's condition keeps. They are found by whichever thread first reads it."""

    def __init__(self, piece: Piece, recipe: Recipe) -> None:
        self.piece, self.recipe = piece, recipe
        self.source, self.nbytes, self.is_text = piece.source, piece.nbytes, piece.is_text
        self._kept: Ints | None = None

    @property
    def columns(self) -> Sequence[str]:
        return self.piece.columns

    def read(self, columns: Sequence[str]) -> list[pa.Array]:
        compared = self.recipe.particulars.where_columns if self._kept is None else ()
        found = self.piece.read([*columns, *(spelling.column for _, spelling in compared)])
        if self._kept is None:
            table = as_table(compared, found[len(columns) :], len(found[0]), self.recipe, self.piece, "--where")
            self._kept = np.flatnonzero(condition_of(self.recipe.particulars.where or "").holds(table))
        return [arrays.take(without_views(column), self._kept) for column in found[: len(columns)]]

    def place(self, row: int) -> Place:
        assert self._kept is not None
        return self.piece.place(int(self._kept[row]))


def as_table(
    names: Sequence[tuple[str, Spelling]],
    columns: Sequence[pa.Array],
    rows: int,
    recipe: Recipe,
    piece: Piece,
    option: str,
) -> pa.Table:
    """The columns as an expression sees them. One that names none still needs the number of rows."""
    values = (typed(each, spelling, recipe, piece, option) for each, (_, spelling) in zip(columns, names, strict=True))
    return pa.Table.from_arrays([*values, pa.nulls(rows)], [*(name for name, _ in names), " "])


def typed(column: pa.Array, spelling: Spelling, recipe: Recipe, piece: Piece, option: str) -> pa.Array:
    if pa.types.is_dictionary(column.type):
        column = column.dictionary_decode()
    if pa.types.is_floating(column.type):
        column = pc.if_else(pc.is_nan(column), pa.nulls(1, column.type)[0], column)
    if pa.types.is_timestamp(column.type) and column.type.tz:  # Or each machine would use its own zone.
        column = pc.local_timestamp(column)
    is_spelled = cells.is_text(column.type) or pa.types.is_null(column.type)
    if not is_spelled and (spelling.kind, pa.types.is_integer(column.type)) not in (("date", True), ("text", True)):
        return column
    encoded = keys.trimmed(column).dictionary_encode()
    values, places = encoded.dictionary, arrays.to_numpy(encoded.indices)

    def place(value: int) -> Place:
        return piece.place(int(np.argmax(places == value)))

    if spelling.kind == "number":
        return arrays.take(as_numbers(values, spelling, place, option), places)
    if spelling.kind == "clock":
        on_a_day = pc.replace_substring_regex(values, r"^(\d\d?:)", r"2000-01-01 \1")
        return arrays.take(as_times(on_a_day, spelling, None, place, option).cast(ARROW_TYPES["clock"]), places)
    if spelling.kind == "date":
        return arrays.take(as_times(values, spelling, recipe.particulars.date_format, place, option), places)
    return arrays.take(with_nulls(values, pc.match_substring_regex(values, f"^$|{keys.NULL}")), places)


def without_views(column: pa.Array) -> pa.Array:
    """Polars has its text as views, of which Arrow cannot take rows."""
    if cells.is_list(column.type) and column.type.value_type == pa.string_view():
        return column.cast(pa.large_list(pa.string()))
    return column.cast(pa.string()) if column.type == pa.string_view() else column


def with_nulls(values: pa.Array, is_null: pa.Array) -> pa.Array:
    return pc.if_else(is_null, pa.nulls(1, values.type)[0], values)


def gaps_in(values: pa.Array) -> Flags:
    return numbers.are_gaps(values) | arrays.to_numpy(pc.match_substring_regex(values, keys.NULL))


def as_numbers(values: pa.Array, spelling: Spelling, place: Callable[[int], Place], option: str) -> pa.Array:
    is_gap = gaps_in(values)
    values = with_nulls(values, arrays.to_arrow(is_gap))
    if pc.all(pc.match_substring_regex(values, r"^-?\d{1,18}$"), min_count=0).as_py():  # Floats would round long ids.
        return values.cast(pa.int64())
    parsed = numbers.parse(without_leading_zeros(cells.as_strings(values)), spelling.style)
    if len(misfits := np.flatnonzero(np.isnan(parsed) & ~is_gap)):
        otherwise = "empty it" if option == "--value" else "compare the column with text, in single quotes"
        raise InputError(
            f": {option} takes {spelling.column!r} as numbers, but this row has {values[misfits[0]].as_py()!r}. "
            f"Correct that cell, pass --decimal, or {otherwise}.",
            place(misfits[0]),
        )
    return with_nulls(arrays.to_arrow(parsed), arrays.to_arrow(is_gap))


def as_times(
    values: pa.Array, spelling: Spelling, format: str | None, place: Callable[[int], Place], option: str
) -> pa.Array:
    """A time with a zone is taken as the clock there showed it."""
    is_gap = gaps_in(values)
    standard = dates.standardised(values, spelling.style, format, place)
    standard = pc.replace_substring_regex(standard, r"(:\d\d(?:\.\d{1,6})?)\d*(?:[+-]\d\d:?\d\d)?$", r"\1")
    standard = with_nulls(standard, arrays.to_arrow(is_gap))
    with suppress(pa.ArrowInvalid):
        return standard.cast(ARROW_TYPES["date"])
    misfit = next(index for index, value in enumerate(standard.to_pylist()) if value and not is_time(value))
    raise InputError(
        f": {option} takes {spelling.column!r} as dates, but this row has {values[misfit].as_py()!r}. "
        "Correct that cell, or pass --date-format.",
        place(misfit),
    )


def is_time(value: str) -> bool:
    with suppress(pa.ArrowInvalid):
        return arrays.text(value).cast(ARROW_TYPES["date"]).is_valid
    return False


def filtered(pieces: Iterable[Piece], recipe: Recipe) -> Iterator[Piece]:
    """A log's rows have the columns of its catalogue too."""
    if recipe.extras.catalogue and recipe.layout == "log":
        pieces = (WithCatalogue(piece, recipe) for piece in pieces)
    return (Filtered(piece, recipe) if recipe.particulars.where else piece for piece in pieces)
