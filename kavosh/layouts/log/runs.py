"""A log's rows, packed to be sent. Most logs keep a basket's rows together, so a run of them needs its key once."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa

from kavosh.baskets import cells
from kavosh.baskets.rows import (
    Rows,
    concatenate,
    equal,
    room_for,
    scrambled,
    shape_of,
    slot_of,
    taken,
    trimmed,
)
from kavosh.baskets.tags import BLANK, IS_TEXT, key_of, tags_of
from kavosh.common import arrays
from kavosh.kernels.jit import kernel
from kavosh.kernels.types import Ints, Texts, Words
from kavosh.layouts.log.entries import Bucketed, bucket
from kavosh.layouts.log.rows import LogRows

SALT = np.uint64(0x5DEECE66D)


class Runs(NamedTuple):
    """Each of the rows is a run. Where all keys are whole numbers, they are an array of those."""

    rows: Rows
    keys: Ints | pa.Array

    @classmethod
    def of(cls, log: LogRows) -> Self:
        room, firsts = room_for(len(log.tags), len(log.tags)), np.empty(len(log.tags), np.int64)
        weights = np.empty(0, np.int64) if log.weights is None else log.weights
        firsts = firsts[: _find_runs(log.tags, log.keys, log.items, weights, room, firsts)]
        if (tags := log.tags[firsts]).max(initial=0) < IS_TEXT:
            return cls(trimmed(room, len(firsts)), tags.view(np.int64))
        return cls(trimmed(room, len(firsts)), arrays.take(arrays.strings_of(*log.keys), firsts))

    @classmethod
    def joined(cls, parts: Sequence[Runs]) -> Runs:
        if len(parts) == 1:
            return parts[0]
        all_rows, keys = [each.rows for each in parts], [each.keys for each in parts]
        rows = concatenate(all_rows, *shape_of(all_rows))
        if all(isinstance(each, np.ndarray) for each in keys):
            return cls(rows, np.concatenate(keys))
        texts = (arrays.to_arrow(each).cast(pa.string()) if isinstance(each, np.ndarray) else each for each in keys)
        return cls(rows, pa.concat_arrays(list(texts)))

    @property
    def tags(self) -> Words:
        return self.keys.view(np.uint64) if isinstance(self.keys, np.ndarray) else tags_of(cells.buffers_of(self.keys))

    def dealt(self, owners: int, most_items: int) -> Iterator[tuple[int, Runs]]:
        """All runs of a key go to one owner, in parts of about so many items."""
        homes = np.empty(self.rows.size, np.uint16)
        _find_owners(self.tags, owners, homes)
        order, lengths = np.argsort(homes, kind="stable"), self.rows.lengths
        for owner, own in enumerate(np.split(order, np.cumsum(np.bincount(homes, minlength=owners))[:-1])):
            for wanted in np.array_split(own, lengths.take(own).sum() // most_items + 1):
                if len(wanted):
                    yield owner, self.part(wanted)

    def part(self, wanted: Ints) -> Runs:
        """Numbers come in order, and so travel as their steps, which are small."""
        if not isinstance(self.keys, np.ndarray):
            return Runs(taken(self.rows, wanted), arrays.take(self.keys, wanted))
        rows, keys = taken(self.rows, wanted), self.keys.take(wanted)
        least, bits = keys.min(), len(keys).bit_length()
        if int(keys.max() - least).bit_length() + bits > 63:
            return Runs(rows, keys)
        # With its place in its low bits, since this sort is several times quicker than `argsort`.
        packed = np.sort((keys - least) << bits | np.arange(len(keys)))
        return Runs(taken(rows, packed & (1 << bits) - 1), (packed >> bits) + least)

    def as_entries(self, is_weighted: bool) -> Bucketed:
        lengths, keys = self.rows.lengths, arrays.texts([])
        if not isinstance(self.keys, np.ndarray):
            keys = arrays.take(self.keys, np.repeat(np.arange(self.rows.size), lengths))
        weights = np.repeat(self.rows.weights, lengths) if is_weighted else None
        return bucket(np.repeat(self.tags, lengths), cells.buffers_of(keys), self.rows.items, weights)


@kernel
def _find_runs(tags: Words, keys: Texts, items: np.ndarray, weights: Ints, out: Rows, firsts: Ints) -> int:
    """A run also ends where the weight changes, which the grouping must get to see."""
    runs = end = first = 0
    for row, tag in enumerate(tags):
        if tag == BLANK:
            continue
        weight = weights[row] if len(weights) else 1
        goes_on = runs > 0 and tag == tags[first] and weight == out.weights[runs - 1]
        if not goes_on or (tag >= IS_TEXT and not equal(key_of(keys, row), key_of(keys, first))):
            first = firsts[runs] = row
            out.weights[runs] = weight
            runs += 1
        out.items[end] = items[row]
        end += 1
        out.offsets[runs] = end
    return runs


@kernel
def _find_owners(tags: Words, owners: int, homes: np.ndarray) -> None:
    """By another hash than the buckets', so that each owner has a use for all of those."""
    for run, tag in enumerate(tags):
        homes[run] = slot_of(scrambled(scrambled(tag) ^ SALT), owners)
