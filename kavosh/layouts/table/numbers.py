"""Read a table's numbers, however a spreadsheet or a locale spells them."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kavosh.baskets import cells
from kavosh.common import arrays
from kavosh.kernels.types import Flags, Floats
from kavosh.sources import clues

DECIMAL_MARKS = (".", ",")
ORNAMENTS = r"[$€£¥%]"


class Cells(NamedTuple):
    """A column's distinct values, trimmed, and each row's place among them."""

    values: pa.Array
    places: np.ndarray


def encode(column: pa.Array) -> Cells:
    if pa.types.is_floating(column.type):
        column = column.cast(pa.string())
    encoded = pc.utf8_trim_whitespace(cells.as_text(column)).dictionary_encode()
    return Cells(encoded.dictionary, arrays.to_numpy(encoded.indices))


def are_gaps(values: pa.Array) -> Flags:
    return arrays.to_numpy(pc.is_in(pc.utf8_lower(values), arrays.texts(sorted(clues.GAPS))))


def parse(values: pa.Array, decimal: str) -> Floats:
    """The values as numbers with this decimal mark, and NaN for those that are none.

    A leading zero makes a code, as in a postcode, and not a number.
    """
    mark, grouping = ("\\.", "[, ']") if decimal == "." else (",", "[. ']")
    whole = rf"(0|[1-9]\d*|[1-9]\d?\d?({grouping}\d\d\d)+)"
    pattern = rf"^[+-]?({whole}({mark}\d*)?|{mark}\d+)([eE][+-]?\d\d?)?$"
    if cells.buffers_of(values).text.max(initial=0) > 127:
        values = pc.replace_substring(pc.utf8_normalize(values, "NFKC"), "\N{MINUS SIGN}", "-")
    values = pc.utf8_trim_whitespace(pc.replace_substring_regex(values, ORNAMENTS, ""))
    fits = pc.match_substring_regex(values, pattern)
    plain = pc.replace_substring(pc.replace_substring_regex(values.filter(fits), rf"{grouping}|^\+", ""), ",", ".")
    numbers = np.full(len(values), np.nan)
    numbers[arrays.to_numpy(fits)] = arrays.to_numpy(plain.cast(pa.float64()))
    numbers[np.isinf(numbers)] = np.nan  # Hundreds of digits make a code.
    return numbers + 0.0  # No negative zero.


def spell(number: float) -> str:
    return cells.text_of(float(number))
