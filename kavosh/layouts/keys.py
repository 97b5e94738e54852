"""What a basket's key is: the trimmed texts of its columns. It is blank if any of them is.

A log's keys are normalised too, but never through floats: 17.0 is 17, while 007 is not 7, nor 1.10 the same as 1.1.
"""

from collections.abc import Callable

import numpy as np
import pyarrow as pa
lazy import pyarrow.compute as pc

from kavosh.baskets import cells
from kavosh.baskets.item_codes import tidy
from kavosh.baskets.recipe import Recipe
from kavosh.baskets.tags import ZERO, key_of
from kavosh.common import arrays
from kavosh.errors import Place
from kavosh.kernels.jit import inlined, kernel
from kavosh.kernels.types import Bytes, Texts
from kavosh.layouts import dates
from kavosh.sources.source import Piece

# ASCII's own unit separator joins the parts of a key, so that (1, 23) is not (12, 3). People are shown commas.
JOINT, SHOWN_JOINT = "\x1f", ", "
# Kernels trim every byte up to a space, and `tidy` trims the rest.
ASCII_SPACES = "".join(map(chr, range(1, 33)))
# What `plain_length` does, as PostgreSQL's regular expressions. 17.000 may be seventeen thousand.
WHOLE_NUMBER, NULL = r"^(?![0-9]{1,3}\.000$)(-?[0-9]+)\.0+$", r"^([Nn][Uu][Ll][Ll]|\\N)$"
POINT, MINUS, BACKSLASH, CAPITAL_N, NINE = b".-\\N9"
NULL_LETTERS, LOWER_CASE = tuple(b"null"), 0x20


def wide_spaces() -> str:
    return "".join(chr(code) for code in range(128, 2**16) if not tidy(chr(code)))


def normalised(parts: list[pa.Array], recipe: Recipe, piece: Piece) -> list[pa.Array]:
    orders = {spelling.column: spelling.style for spelling in recipe.particulars.key_dates}

    def one(name: str, column: pa.Array, place: Callable[[int], Place]) -> pa.Array:
        if has_few_values(column):
            codes = arrays.to_numpy(column.indices)
            values = one(name, column.dictionary, lambda value: place(int(np.argmax(codes == value))))
            return pa.DictionaryArray.from_arrays(column.indices, values, safe=False)
        if pa.types.is_decimal(column.type):
            column = without_zero_fraction(column)
        if pa.types.is_date32(column.type):
            return column
        if not pa.types.is_integer(column.type) or name in orders:
            column = plain(cells.as_text(column))
        return (
            dates.standardised(column, orders[name], recipe.particulars.date_format, place)
            if name in orders
            else column
        )

    return [one(name, column, piece.place) for name, column in zip(recipe.basket, parts, strict=True)]


def has_few_values(column: pa.Array) -> bool:
    """As a partition's column has. A data frame's categories may be many, and some of them unused."""
    if not pa.types.is_dictionary(column.type) or column.null_count or not cells.is_text(column.type.value_type):
        return False
    values = len(column.dictionary)
    return 8 * values < len(column) and bool(np.bincount(arrays.to_numpy(column.indices), minlength=values).all())


def without_zero_fraction(decimals: pa.Array) -> pa.Array:
    return pc.replace_substring_regex(cells.as_text(decimals), r"\.0+$", "")


def plain(keys: pa.Array) -> pa.Array:
    """Whole numbers without their point, and nulls as blanks."""
    texts = cells.buffers_of(keys)
    written = texts.text.tobytes()
    # One byte is much the quickest to look for.
    if not any(mark[:1] in written and mark in written for mark in (b".0", b"\\N", b"UL", b"ul", b"Ul", b"uL")):
        return keys
    out = Texts(np.zeros(len(keys) + 1, np.int32), np.empty(len(written), np.uint8))
    _make_plain(texts, out)
    return arrays.strings_of(out.offsets, out.text[: out.offsets[-1]])


@kernel
def _make_plain(keys: Texts, out: Texts) -> None:
    end = 0
    for row in range(len(keys.offsets) - 1):
        key = key_of(keys, row)
        for byte in key[: plain_length(key)]:
            out.text[np.uint64(end)] = byte
            end += 1
        out.offsets[row + 1] = end


@inlined
def plain_length(key: Bytes) -> int:
    is_null = len(key) == len(NULL_LETTERS)
    for place in range(len(NULL_LETTERS)):
        is_null = is_null and key[place] | LOWER_CASE == NULL_LETTERS[place]
    if is_null or (len(key) == 2 and key[0] == BACKSLASH and key[1] == CAPITAL_N):
        return 0
    first = point = 1 if len(key) and key[0] == MINUS else 0
    while point < len(key) and ZERO <= key[point] <= NINE:
        point += 1
    is_whole = first < point < len(key) - 1 and key[point] == POINT
    for byte in key[point + 1 :]:
        is_whole &= byte == ZERO
    may_be_thousands = first == 0 and point <= 3 and len(key) == point + 4
    return point if is_whole and not may_be_thousands else len(key)


def joined(parts: list[pa.Array]) -> pa.Array:
    """One key from its columns. A lone column is left for the kernel that reads it to trim."""
    if len(parts) == 1:
        return cells.as_text(parts[0])
    texts = list(map(trimmed, parts))
    complete = np.all([np.diff(cells.buffers_of(text).offsets) > 0 for text in texts], axis=0)
    keys = pc.binary_join_element_wise(*texts, arrays.text(JOINT))
    return keys if complete.all() else pc.if_else(arrays.to_arrow(complete), keys, arrays.text(""))


def trimmed(column: pa.Array) -> pa.Array:
    if pa.types.is_dictionary(column.type) and not column.null_count and len(column.dictionary) < len(column):
        return trimmed(column.dictionary).take(column.indices)
    if pa.types.is_integer(column.type):
        return cells.as_text(column)
    return pc.ascii_trim(cells.as_text(column), ASCII_SPACES)


def never_blank(column: pa.Array) -> pa.Array:
    """For a part of a key whose blank is a value like any other."""
    if pa.types.is_integer(column.type) and not column.null_count:
        encoded = column.dictionary_encode()  # It has few values, so each is spelled once.
        return pa.DictionaryArray.from_arrays(encoded.indices, cells.as_text(encoded.dictionary), safe=False)
    texts = trimmed(column)
    is_blank = np.diff(cells.buffers_of(texts).offsets) == 0
    return pc.if_else(arrays.to_arrow(is_blank), arrays.text("(blank)"), texts) if is_blank.any() else texts


def shown(keys: pa.Array) -> pa.Array:
    return pc.replace_substring(keys, JOINT, SHOWN_JOINT)


def shown_parts(parts: list[pa.Array]) -> pa.Array:
    """For rows that are baskets already, where a blank part is only shown as blank."""
    return pc.binary_join_element_wise(*map(trimmed, parts), arrays.text(SHOWN_JOINT))
