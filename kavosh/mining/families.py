"""Families, the compact form of results: measure them, pick among them, and expand them into rows."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kavosh.baskets.rows import copy
from kavosh.kernels.intrinsics import BLOCK, copy_block
from kavosh.kernels.jit import inlined, kernel
from kavosh.kernels.types import UNLIMITED, Floats, Ids, Ints, Lists, Record, plain_copy
from kavosh.mining.search.state import FAMILY, Found

ITEMS_PER_CHUNK = 2**23
NOTHING = Found(np.empty(0, FAMILY), np.empty(0, np.uint32))


class Lengths(NamedTuple):
    least: int = 1
    most: int = UNLIMITED


class Sizes(NamedTuple):
    """For each family, the rows it expands to and the items in them. Floats, since 2**1000 is possible."""

    rows: Floats
    items: Floats


class Chunk(NamedTuple):
    """Families that expand to one record batch."""

    found: Found
    lengths: Lengths
    rows: Ints
    items: int


def sizes_of(found: Found, lengths: Lengths) -> Sizes:
    sizes = Sizes(np.empty(len(found.families)), np.empty(len(found.families)))
    _measure(found, lengths, sizes)
    return sizes


@kernel
def _measure(found: Found, lengths: Lengths, sizes: Sizes) -> None:
    for index, family in enumerate(found.families):
        choices = np.int64(family.optional)
        for item in found.items[family.start + family.required :][: family.optional]:
            choices -= item == family.consequent
        rows = items = 0.0
        ways = 1.0
        for chosen in range(min(choices, lengths.most - family.required) + 1):
            if family.required + chosen >= lengths.least:
                rows += ways
                items += ways * (family.required + chosen)
            ways = ways * (choices - chosen) / (chosen + 1)
        sizes.rows[index], sizes.items[index] = rows, items


def join(batches: Sequence[Found]) -> Found:
    families = plain_copy(NOTHING.families, *(batch.families for batch in batches))
    starts = np.cumsum([0, *(len(batch.items) for batch in batches)], dtype=np.uint32)[:-1]
    families["start"] += np.repeat(starts, [len(batch.families) for batch in batches]) if batches else 0
    return Found(families, np.concatenate([NOTHING.items, *(batch.items for batch in batches)]))


def pick(found: Found, wanted: NDArray[Any]) -> Found:
    """The wanted families, with a copy of just their items."""
    families = found.families.take(np.flatnonzero(wanted) if wanted.dtype == np.bool_ else wanted)
    picked = Found(families, np.empty(int((families["required"] + families["optional"]).sum()), np.uint32))
    _move_items(found.items, picked)
    return picked


@kernel
def _move_items(items: Ids, picked: Found) -> None:
    end = 0
    for family in picked.families:
        length = family.required + family.optional
        copy(items[family.start : family.start + length], picked.items[end:])
        family.start = end
        end += int(np.int64(length))


def in_chunks(found: Found, lengths: Lengths) -> Iterator[Chunk]:
    """Cut families into runs that are quick to expand, breaking up any family that is too large alone."""
    sizes = sizes_of(found, lengths)
    large = sizes.items > ITEMS_PER_CHUNK
    for index in np.flatnonzero(large):
        yield from in_chunks(_broken_up(pick(found, np.array([index]))), lengths)
    rows, items = np.where(large, 0, sizes.rows).astype(np.int64), np.where(large, 0, sizes.items)
    cuts = np.flatnonzero(np.diff(np.cumsum(items, dtype=np.int64) // ITEMS_PER_CHUNK)) + 1
    for first, last in pairwise([0, *cuts.tolist(), len(rows)]):
        if total := int(items[first:last].sum()):
            yield Chunk(Found(found.families[first:last], found.items), lengths, rows[first:last], total)


def _broken_up(found: Found) -> Found:
    """One family as several: by the last optional item that a result takes, if any."""
    (family,) = found.families
    required, optional = np.split(found.items, [family["required"]])
    optional = optional[optional != family["consequent"]]
    masks = [required, *(np.concatenate([required, optional[last::-1]]) for last in range(len(optional)))]
    parts = np.repeat(found.families, len(masks))
    parts["start"] = np.cumsum([0, *map(len, masks)])[:-1]
    parts["required"][1:] += 1
    parts["optional"] = [0, *range(len(optional))]
    return Found(parts, np.concatenate(masks))


def expand(chunk: Chunk, codes: NDArray[Any]) -> Lists:
    """The masks of the chunk's families, in order, with each item replaced by its code."""
    families = chunk.found.families
    longest = int((families["required"] + families["optional"]).max())
    masks = Lists(np.empty(chunk.rows.sum() + 1, np.int32), np.empty(chunk.items + BLOCK, codes.dtype))
    mask, optional = np.empty(longest + BLOCK, codes.dtype), np.empty(longest, codes.dtype)
    _expand(chunk, codes, mask, optional, np.empty(longest + 1, np.int64), masks)
    return Lists(masks.offsets, masks.items[: chunk.items])


@kernel
def _expand(chunk: Chunk, codes: Ids, mask: Ids, optional: Ids, taken: Ints, out: Lists) -> None:
    """Walk the subsets of each family's optional items. `taken[length]` is the last one in such a mask."""
    least, most = chunk.lengths
    out.offsets[0] = row = end = 0
    for index, family in enumerate(chunk.found.families):
        if chunk.rows[index] == 0:
            continue
        choices = spell_out(chunk.found.items, family, codes, mask, optional)
        length, choice = int(np.int64(family.required)), 0
        is_new = True
        while True:
            if is_new and length >= least:
                for block in range(0, length, BLOCK):
                    copy_block(mask, block, out.items, end + block)
                end, row = end + length, row + 1
                out.offsets[np.uint64(row)] = end
            is_new = choice < choices and length < most and length + choices - choice >= least
            if is_new:
                mask[np.uint64(length)] = optional[np.uint64(choice)]
                length += 1
                taken[np.uint64(length)] = choice = choice + 1
            elif length > family.required:
                choice = taken[np.uint64(length)]
                length -= 1
            else:
                break


@inlined
def spell_out(items: Ids, family: Record, codes: Ids, mask: Ids, optional: Ids) -> int:
    """List a family's required codes, and its optional ones bar the consequent. Returns how many are optional."""
    for place in range(family.required):
        mask[place] = codes[items[family.start + place]]
    choices = 0
    for item in items[family.start + family.required :][: family.optional]:
        optional[choices] = codes[item]
        choices += item != family.consequent
    return choices
