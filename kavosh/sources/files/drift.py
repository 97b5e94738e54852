"""A column whose type differs between a table's files reads as one.

Values match by their text, so most changes of type are harmless. These are not: 10 is also 10.00, and a day is also
its midnight, with or without a zone.
"""

from collections.abc import Iterable
from contextlib import suppress

import pyarrow as pa
lazy import pyarrow.compute as pc

from kavosh.baskets import cells
from kavosh.baskets.recipe import fold
from kavosh.common import arrays

DAY, NUMBER, TIME = "day", "number with decimals: ", "time in zone: "


def spelling_of(type: pa.DataType) -> str:
    if cells.is_list(type) or pa.types.is_dictionary(type):
        return spelling_of(type.value_type)
    if pa.types.is_decimal(type):
        return f"{NUMBER}{max(type.scale, 0)}"
    if pa.types.is_integer(type) or pa.types.is_floating(type):
        return f"{NUMBER}0"
    return DAY if pa.types.is_date(type) else f"{TIME}{type.tz or ''}" if pa.types.is_timestamp(type) else ""


def common_spellings(schemas: Iterable[pa.Schema]) -> dict[str, str]:
    """Where they differ, a day comes before a time, and fewer decimals before more."""
    found: dict[str, str] = {}
    for each in (each for schema in schemas for each in schema):
        spelling = spelling_of(each.type)
        found[fold(each.name)] = min(found.get(fold(each.name), spelling), spelling)
    return {name: spelling for name, spelling in found.items() if spelling}


def respelled(column: pa.Array, wanted: str) -> pa.Array:
    own = spelling_of(column.type)
    if own.startswith(NUMBER) and not wanted.startswith(NUMBER):
        wanted = f"{NUMBER}0"
    if own == wanted or not own or (own.startswith(NUMBER) != wanted.startswith(NUMBER)) or not wanted:
        return column
    if cells.is_list(column.type):
        offsets = arrays.offsets_of(arrays.filled(column.value_lengths(), 0))
        values = respelled(column.flatten(), wanted)
        return pa.LargeListArray.from_arrays(arrays.to_arrow(offsets), values, mask=column.is_null())
    if pa.types.is_dictionary(column.type):
        column = column.dictionary_decode()
    return (
        with_decimals(column, int(wanted.removeprefix(NUMBER))) if own.startswith(NUMBER) else as_time(column, wanted)
    )


def with_decimals(numbers: pa.Array, least: int) -> pa.Array:
    """Each has so many, or the fewest more that it needs."""
    if pa.types.is_decimal(numbers.type):
        with suppress(pa.ArrowInvalid):
            return numbers.cast(pa.decimal128(38, least) if least else pa.int64())

    def spelled(number: str) -> str:
        whole, _, fraction = number.partition(".")
        fraction = fraction.rstrip("0").ljust(least, "0")
        return (
            f"{whole}.{fraction}"
            if number and fraction and "e" not in number.lower()
            else whole
            if not fraction
            else number
        )

    values, places = cells.distinct(numbers)
    return arrays.take(arrays.texts(list(map(spelled, values))), places)


def as_time(times: pa.Array, wanted: str) -> pa.Array:
    """Spark's older form of a time has no zone, and holds UTC."""
    if wanted == DAY:
        texts = times.cast(pa.timestamp("us"), safe=False).cast(pa.string())
        return pc.replace_substring_regex(texts, r"( 00:00:00)?\.0+$", "")
    return times.cast(pa.timestamp("us", wanted.removeprefix(TIME) or None), safe=False)
