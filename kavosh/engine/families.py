"""Expand families, the compact form of results, into one row for each itemset or rule."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kavosh.engine.intrinsics import popcount
from kavosh.engine.jit import inlined, kernel
from kavosh.engine.state import Found
from kavosh.engine.types import Ids, Ints, Record
from kavosh.engine.verdict import MAX_OPTIONAL


class Masks(NamedTuple):
    """Mask `m` holds `items[offsets[m]:offsets[m + 1]]`: the buffers of an Arrow list array."""

    offsets: NDArray[np.int32]
    items: NDArray[Any]


class Sizes(NamedTuple):
    """For each family, the rows it expands to, and the items in all those rows."""

    rows: Ints
    items: Ints


def sizes_of(found: Found, min_length: int, max_length: int) -> Sizes:
    sizes = Sizes(np.empty(len(found.families), np.int64), np.empty(len(found.families), np.int64))
    _measure(found, min_length, max_length, np.empty(MAX_OPTIONAL, np.uint32), sizes)
    return sizes


@kernel
def _measure(found: Found, min_length: int, max_length: int, optional: Ids, sizes: Sizes) -> None:
    for index, family in enumerate(found.families):
        choices = list_optional(found, family, optional)
        rows = items = 0
        ways = 1
        for chosen in range(choices + 1):
            if min_length <= family.required + chosen <= max_length:
                rows += ways
                items += ways * (family.required + chosen)
            ways = ways * (choices - chosen) // (chosen + 1)
        sizes.rows[index], sizes.items[index] = rows, items


def expand(found: Found, min_length: int, max_length: int, rows: int, items: int, id_type: Any) -> Masks:
    """The masks of the families, in order. `rows` and `items` are the sums of `sizes_of`."""
    masks = Masks(np.empty(rows + 1, np.int32), np.empty(items, id_type))
    _expand(found, min_length, max_length, np.empty(MAX_OPTIONAL, np.uint32), masks)
    return masks


@kernel
def _expand(found: Found, min_length: int, max_length: int, optional: Ids, out: Masks) -> None:
    out.offsets[0] = row = end = 0
    for family in found.families:
        required = found.items[family.start : family.start + family.required]
        for subset in range(1 << list_optional(found, family, optional)):
            if min_length <= len(required) + np.int64(popcount(np.uint64(subset))) <= max_length:
                for item in required:
                    out.items[np.uint64(end)] = item
                    end += 1
                while subset:
                    lowest = subset & -subset
                    out.items[np.uint64(end)] = optional[popcount(np.uint64(lowest - 1))]
                    end += 1
                    subset ^= lowest
                row += 1
                out.offsets[row] = end


@inlined
def list_optional(found: Found, family: Record, optional: Ids) -> int:
    """List a family's optional items, bar its consequent: a rule's two sides share no item."""
    start = family.start + family.required
    size = 0
    for item in found.items[start : start + family.optional]:
        if item != family.consequent:
            optional[size] = item
            size += 1
    return size
