"""Read Arrow columns of any type as items, keys and weights."""

import math
import reprlib
from collections.abc import Callable
from decimal import Decimal, InvalidOperation
from typing import Any

import numpy as np
import pyarrow as pa

from kavosh.baskets.item_codes import DIRECTLY_CODED, ItemCoder, tidy
from kavosh.common import arrays
from kavosh.errors import InputError, Place
from kavosh.kernels.types import MAX_BASKETS, NO_ID, Flags, Ids, Ints, Texts

KEPT_TYPES = (pa.types.is_integer, pa.types.is_boolean, pa.types.is_date32)
NESTED = (list, tuple, set, frozenset, dict)


def text_of(value: Any) -> str:
    """A whole float reads as an integer, because a gap in a column of ids turns them all into floats."""
    if isinstance(value, str):
        return value
    if isinstance(value, float):
        return "" if math.isnan(value) else str(int(value)) if value.is_integer() else repr(float(value))
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    return "" if value is None else str(value).lower() if isinstance(value, bool) else str(value)


def item_text(item: Any) -> str:
    if isinstance(item, NESTED):
        raise not_one_value(item)
    return text_of(item)


def not_one_value(value: Any) -> InputError:
    return InputError(
        f"An item or a key must be one value, such as a name or a number, but one is {reprlib.repr(value)}. "
        "Take one of its parts, or join them into a name."
    )


def name_of(item: Any) -> str:
    return tidy(text_of(item))


def is_null_text(cell: str) -> bool:
    """How a blank is spelled in the exports of SQL servers and Hive."""
    return cell in ("", "\\N") or cell.lower() == "null"


def is_list(type: pa.DataType) -> bool:
    return hasattr(type, "value_field")


def is_text(type: pa.DataType) -> bool:
    return type in (pa.string(), pa.large_string(), pa.string_view())


def distinct(column: pa.Array) -> tuple[list[str], Ids]:
    """A column's distinct values as text, with "" for a gap, and each row's place among them."""
    if pa.types.is_nested(column.type):
        if len(values := column.drop_null()):
            raise not_one_value(values[0].as_py())
        column = pa.nulls(len(column))
    if isinstance(column, pa.ExtensionArray):  # Such as a UUID, which Arrow cannot hash.
        column = arrays.texts([item_text(value) for value in column.to_pylist()])
    if not pa.types.is_dictionary(column.type):
        if pa.types.is_null(column.type) or pa.types.is_float16(column.type):
            column = column.cast(pa.float32())
        column = column.dictionary_encode()
    values = column.dictionary
    if pa.types.is_float32(values.type):
        values = values.cast(pa.string()).cast(pa.float64())  # 0.1, not 0.10000000149.
    spelled = values.to_pylist()
    if values.null_count or not is_text(values.type):
        spelled = [text_of(value) for value in spelled]
    return [*spelled, ""], places_in(column)


def places_in(column: pa.DictionaryArray) -> Ids:
    """A null's place is one past the dictionary's last."""
    return arrays.filled(column.indices.cast(pa.uint32()), len(column.dictionary))


def item_codes(column: pa.Array, coder: ItemCoder) -> Ids:
    if pa.types.is_dictionary(column.type):
        return np.append(item_codes(column.dictionary, coder), np.uint32(NO_ID)).take(places_in(column))
    kept = str(column.type) if any(test(column.type) for test in KEPT_TYPES) else "string"
    if pa.types.is_integer(column.type) and not column.null_count:
        numbers = arrays.to_numpy(column)
        if numbers.min(initial=0) >= 0 and numbers.max(initial=0) < DIRECTLY_CODED:
            return coder.codes_of_numbers(numbers, kept)
    if is_text(column.type) or pa.types.is_integer(column.type):
        return coder.codes_in_bulk(buffers_of(as_strings(column)), kept)
    values, places = distinct(column)
    if pa.types.is_floating(column.type):
        kept = "int64" if all(value.lstrip("-").isdigit() for value in values if value) else "double"
    return coder.codes(values, kept)[places]


def looked_up(column: pa.Array, meaning: Callable[[str], int], place: Callable[[int], Place]) -> Ints:
    """Apply `meaning` once to each distinct value. Its ValueError is reported at the first row that has it."""
    values, places = distinct(column)
    meanings = np.zeros(len(values), np.int64)
    for index in np.flatnonzero(np.bincount(places, minlength=1)).tolist():
        try:
            meanings[index] = meaning(tidy(values[index]))
        except ValueError as error:
            raise InputError(f": {error}", place(int(np.argmax(places == index)))) from None
    return meanings[places]


def weight_of(cell: str) -> int:
    try:
        number = Decimal(cell)
        if 0 <= number <= MAX_BASKETS and number == int(number):
            return int(number)
    except InvalidOperation:
        pass
    raise ValueError(f"the weight {cell!r} must be a whole number from 0 to {MAX_BASKETS:,}. Correct that row.")


def weights_of(column: pa.Array, used: Flags, place: Callable[[int], Place]) -> Ints:
    """The weight of each row that is used, and 0 for the others."""
    rows = np.flatnonzero(used)
    weights = np.zeros(len(column), np.int64)
    weights[rows] = looked_up(arrays.take(column, rows), weight_of, lambda row: place(int(rows[row])))
    return weights


def is_filled(column: pa.Array) -> Flags:
    values, places = distinct(column)
    return np.array([bool(tidy(value)) for value in values])[places]


def as_strings(column: pa.Array) -> pa.Array:
    column = column.cast(pa.string())
    return column.fill_null(arrays.text("")) if column.null_count else column


def as_text(column: pa.Array) -> pa.Array:
    """Strings without nulls. Those that are not plain ASCII are tidied too."""
    if pa.types.is_integer(column.type) or is_text(column.type):
        column = as_strings(column)
        if buffers_of(column).text.max(initial=0) < 128:
            return column
    values, places = distinct(column)
    return arrays.take(arrays.texts([tidy(value) for value in values]), places)


def buffers_of(strings: pa.Array) -> Texts:
    _, offsets, text = strings.buffers()
    starts = np.frombuffer(offsets, np.int32, len(strings) + 1, 4 * strings.offset)
    return Texts(starts, np.frombuffer(text or b"", np.uint8)).read_only()
