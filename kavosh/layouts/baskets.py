"""The baskets layout: a row holds a basket's items, across its cells, in one cell, or in a list."""

import functools
import re
from collections.abc import Callable

import numpy as np
import pyarrow as pa
lazy import pyarrow.compute as pc

from kavosh.baskets import cells
from kavosh.baskets.item_codes import ItemCoder, Spellings, tidy
from kavosh.baskets.recipe import Recipe, find_columns
from kavosh.baskets.rows import Rows, cleaned, recode
from kavosh.common import arrays
from kavosh.kernels.types import NO_ID, Ids
from kavosh.sources.rows import split_cells
from kavosh.sources.source import Piece
from kavosh.sources.text.lines import Lines

BRACKETS = (("[", "]"), ("{", "}"), ("(", ")"))


def read_baskets(piece: Piece, recipe: Recipe, coder: ItemCoder) -> Rows:
    """For a piece that comes as columns. A row that is no basket gets no weight."""
    if recipe.item is None:
        columns = piece.read(recipe.item_columns(piece.columns))
        rows = from_grid([cells.item_codes(column, coder) for column in columns])
    else:
        (column,) = piece.read([recipe.item])
        is_list = cells.is_list(column.type)
        rows = from_lists(column if is_list else lists_in_cells(column, recipe.item_separator), coder)
        if is_list and not recipe.basket:
            return weighed(rows, piece, recipe, arrays.to_numpy(column.is_valid()))
    return weighed(rows, piece, recipe, rows_in_use(piece, recipe, rows))


def from_lines(lines: Lines, recipe: Recipe, coder: ItemCoder) -> tuple[Rows, list[pa.Array]]:
    """For lines of any number of cells. Returns the baskets, and their cells in the key's columns."""
    dialect = lines.dialect
    named = [name for name in (*recipe.basket, *recipe.ignored, recipe.weight) if name is not None]
    places = [lines.columns.index(name) for name in find_columns(named, lines.columns, lines.source)]
    decode = dialect.decode
    # Ids would bloat the vocabulary that this thread keeps, and SPMF's numbers mean something else in each file.
    spellings = Spellings(decode) if places or dialect.item_names else coder.spellings(decode)
    rows, _ = split_cells(lines.data, dialect.separator, bool(places), spellings.vocabulary, dialect.has_quotes)
    lines.check_quotes(rows.size, has_columns=False)
    try:
        if not (places or dialect.item_names):
            return recode(rows, coder.noting("string", spellings.codes_so_far(coder))), []
        texts = [dialect.item_names.get(text, text) for text in map(decode, spellings.vocabulary.words_from(0))]
        if not places:
            return recode(rows, coder.codes(texts)), []
        return set_columns_aside(rows, [*map(tidy, texts), ""], places, lines, recipe, coder)
    except UnicodeDecodeError as error:
        raise lines.diagnosis(error) from error


def set_columns_aside(
    rows: Rows, texts: list[str], places: list[int], lines: Lines, recipe: Recipe, coder: ItemCoder
) -> tuple[Rows, list[pa.Array]]:
    """Take the cells at `places` out of the rows. The key's come first, and any weight last."""
    blank, spelled = len(texts) - 1, arrays.texts(texts)

    def column_at(place: int) -> pa.Array:
        tokens = np.full(rows.size, blank)
        tokens[rows.lengths > place] = rows.items[rows.offsets[:-1][rows.lengths > place] + place]
        return arrays.take(spelled, tokens)

    used = np.logical_or.reduceat(np.array(list(map(bool, texts)))[rows.items], rows.offsets[:-1])
    weights = used.astype(np.int64)
    if recipe.weight is not None:
        weights = cells.weights_of(column_at(places[-1]), used, lines.place)
    keys = [column_at(place).filter(arrays.to_arrow(weights > 0)) for place in places[: len(recipe.basket)]]
    for place in places:
        rows.items[rows.offsets[:-1][rows.lengths > place] + place] = blank
    present = np.flatnonzero(np.bincount(rows.items, minlength=1))
    codes = np.full(len(texts), NO_ID, np.uint32)
    codes[present] = coder.codes([texts[token] for token in present.tolist()])
    return recode(rows._replace(weights=weights), codes, keep_empty=True), keys


def from_grid(columns: list[Ids]) -> Rows:
    """A row of codes from each column, gaps left out."""
    grid = np.column_stack(columns)
    present = grid != NO_ID
    return Rows(arrays.offsets_of(present.sum(axis=1)), grid[present], np.ones(len(grid), np.int64))


def from_lists(lists: pa.Array, coder: ItemCoder) -> Rows:
    codes = cells.item_codes(lists.flatten(), coder)
    offsets, present = arrays.offsets_of(arrays.filled(lists.value_lengths(), 0)), codes != NO_ID
    if not present.all():
        offsets, codes = arrays.offsets_of(present)[offsets], codes[present]
    return Rows(offsets, codes, np.ones(len(lists), np.int64))


def lists_in_cells(column: pa.Array, separator: str | None) -> pa.Array:
    """Split cells such as `a, b`, `{a,b}` and `['a', 'b']` into lists."""
    column = pc.utf8_trim_whitespace(cells.as_text(column))
    text = cells.buffers_of(column).text.tobytes()  # Most columns have no bracket or quote, and need no regex.
    for opening, closing in (pair for pair in BRACKETS if pair[0].encode() in text):
        # Only a pair that wraps the whole cell: "(a) b, c (d)" keeps its own.
        inside = "." if opening == "[" else f"[^\\{closing}]"
        column = pc.replace_substring_regex(column, f"(?s)^\\{opening}({inside}*)\\{closing}$", r"\1")
    separator = separator or "\0"
    has_quotes = b'"' in text or b"'" in text
    if not (has_quotes and pc.any(pc.match_substring_regex(column, f"(^|{re.escape(separator)}) *['\"]")).as_py()):
        return pc.split_pattern(column, separator)
    find = items_in_cell(separator)
    return pa.array([["".join(groups) for groups in find(cell)] for cell in column.to_pylist()], pa.list_(pa.string()))


@functools.cache
def items_in_cell(separator: str) -> Callable[[str], list[tuple[str, ...]]]:
    end = re.escape(separator)
    return re.compile(f""" *(?:'([^']*)'|"([^"]*)") *(?={end}|$)|([^{end}]+)""").findall


def rows_in_use(piece: Piece, recipe: Recipe, rows: Rows) -> np.ndarray:
    """A row without items is an empty basket, unless it is a blank row of a text file."""
    used = (rows.lengths > 0) | (not piece.is_text or recipe.blank_rows_count)
    if not used.all():
        for column in piece.read(list(dict.fromkeys(piece.columns))):
            used |= cells.is_filled(column)
    return used


def weighed(rows: Rows, piece: Piece, recipe: Recipe, used: np.ndarray) -> Rows:
    if recipe.weight is None:
        return rows._replace(weights=used.astype(np.int64))
    return rows._replace(weights=cells.weights_of(piece.read([recipe.weight])[0], used, piece.place))


def without_repeats(rows: Rows, coder: ItemCoder) -> Rows:
    return cleaned(rows, len(coder.names), keep_empty=True)
