"""The entries of a log, sorted into buckets by their basket's key, so that any run of buckets holds whole baskets.

Such a run fits the processor's cache, or the memory budget. An entry is a run of uint32: its item,
its key's tag in two words, and its weight in two if there are weights. A key that is text follows, after its
length in words.
"""

from typing import NamedTuple

import numpy as np

from kavosh.baskets.rows import copy, scrambled, slot_of
from kavosh.baskets.tags import BLANK, IS_TEXT, MOST_DIGITS, ZERO, key_of
from kavosh.kernels.jit import inlined, kernel, spliced
from kavosh.kernels.types import Bytes, Ids, Ints, Texts, Words

BUCKETS = 1024
TAG, WEIGHT = 1, 3  # Places in an entry.


class Entries(NamedTuple):
    words: Ids
    head: int  # Words in an entry before its key's text.


class Bucketed(NamedTuple):
    """Bucket `b` holds `words[starts[b] : starts[b + 1]]`."""

    words: Ids
    starts: Ints


def head_of(is_weighted: bool) -> int:
    return WEIGHT + 2 * is_weighted


def bucket(tags: Words, keys: Texts, items: Ids, weights: Ints | None) -> Bucketed:
    """Rows with a blank key are left out. `keys` is read only where a tag is for text."""
    head, starts = head_of(weights is not None), np.zeros(BUCKETS + 1, np.int64)
    _measure(tags, keys, head, starts[1:])
    np.cumsum(starts, out=starts)
    out = Entries(np.empty(starts[-1], np.uint32), head)
    _write(tags, keys, items, starts if weights is None else weights, starts.copy(), out, out.words.view(np.uint8))
    return Bucketed(out.words, starts)


@kernel
def _measure(tags: Words, keys: Texts, head: int, bucket_sizes: Ints) -> None:
    for row, tag in enumerate(tags):
        if tag != BLANK:
            size = head + 1 + (len(key_of(keys, row)) + 3) // 4 if tag >= IS_TEXT else head
            bucket_sizes[np.uint64(slot_of(scrambled(tag), BUCKETS))] += size


@kernel
def _write(tags: Words, keys: Texts, items: Ids, weights: Ints, ends: Ints, out: Entries, as_bytes: Bytes) -> None:
    for row, tag in enumerate(tags):
        if tag == BLANK:
            continue
        home = np.uint64(slot_of(scrambled(tag), BUCKETS))
        start, end = ends[home], ends[home] + out.head
        out.words[np.uint64(start)] = items[row]
        put_pair(out, start + TAG, tag)
        if out.head > WEIGHT:
            put_pair(out, start + WEIGHT, np.uint64(weights[row]))
        if tag >= IS_TEXT:
            key = key_of(keys, row)
            length = (len(key) + 3) // 4
            out.words[end], out.words[end + length] = length, 0
            copy(key, as_bytes[4 * (end + 1) :])
            end += 1 + length
        ends[home] = end


@inlined
def put_pair(entries: Entries, place: int, value: np.uint64) -> None:
    entries.words[np.uint64(place)], entries.words[np.uint64(place + 1)] = value, value >> np.uint64(32)


@inlined
def pair_at(entries: Entries, place: int) -> np.uint64:
    return np.uint64(entries.words[np.uint64(place + 1)]) << np.uint64(32) | np.uint64(entries.words[np.uint64(place)])


@spliced
def text_at(entries: Entries, start: int) -> Ids:
    first = start + entries.head + 1
    return entries.words[first : first + entries.words[first - 1]]


@inlined
def entry_after(entries: Entries, start: int) -> int:
    if pair_at(entries, start + TAG) >= IS_TEXT:
        return start + entries.head + 1 + len(text_at(entries, start))
    return start + entries.head


def keys_at(entries: Entries, starts: Ints) -> Texts:
    """The keys of the entries that begin there."""
    room = np.empty(MOST_DIGITS * len(starts) + entries.words.nbytes, np.uint8)
    offsets = np.zeros(len(starts) + 1, np.int32)
    _spell_keys(entries, entries.words.view(np.uint8), starts, Texts(offsets, room))
    return Texts(offsets, room[: offsets[-1]].copy())


@kernel
def _spell_keys(entries: Entries, as_bytes: Bytes, starts: Ints, keys: Texts) -> None:
    end = 0
    for number, start in enumerate(starts):
        tag = pair_at(entries, start + TAG)
        if tag >= IS_TEXT:
            for byte in as_bytes[4 * (start + entries.head + 1) : 4 * entry_after(entries, start)]:
                keys.text[end] = byte
                end += byte != 0
        else:
            end += spell_number(int(np.int64(tag)), keys.text[end:])
        keys.offsets[number + 1] = end


@inlined
def spell_number(number: int, out: Bytes) -> int:
    digits, power = 1, 10
    while number >= power:
        digits, power = digits + 1, power * 10
    for place in range(digits - 1, -1, -1):
        number, out[place] = number // 10, ZERO + number % 10
    return digits
