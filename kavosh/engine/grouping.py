"""Group the entries of a log by their basket key, exactly, whatever their order.

Entries are first dealt into buckets by a hash of the key, so that any run of buckets holds whole baskets.
Such a run fits the processor's cache, or the memory budget, or one reducer. An entry is a run of uint32:
its item, the number of words that follow, its weight in two words if there are weights, and its key.
"""

from typing import NamedTuple

import numpy as np

from kavosh.engine.jit import inlined, kernel, view
from kavosh.engine.rows import GOLDEN_RATIO, Rows, equal, hash_of, slot_of
from kavosh.engine.types import NO_ID, Bytes, Flags, Ids, Ints, Words

BUCKETS = 1024
HEAD, WEIGHT_WORDS = 2, 2
SPACE = ord(" ")
NO_CONFLICT = -1


class Texts(NamedTuple):
    """The buffers of an Arrow string array."""

    offsets: np.ndarray
    text: Bytes


class Bucketed(NamedTuple):
    """Bucket `b` holds `entries[starts[b] : starts[b + 1]]`."""

    entries: Ids
    starts: Ints


class ConflictingWeights(Exception):
    """Two entries of the basket with this key differ in weight."""


def hashes_of(texts: Texts) -> Words:
    hashes = np.empty(len(texts.offsets) - 1, np.uint64)
    _hash(texts, hashes, np.zeros(BUCKETS + 1, np.int64), 0)
    return hashes


def bucket(keys: Texts, items: Ids, weights: Ints | None) -> tuple[Bucketed, Flags]:
    """Deal out the entries, and say which were left out because their key, trimmed of spaces, is blank."""
    hashes, starts = np.empty(len(items), np.uint64), np.zeros(BUCKETS + 1, np.int64)
    _hash(keys, hashes, starts[1:], HEAD if weights is None else HEAD + WEIGHT_WORDS)
    np.cumsum(starts, out=starts)
    entries = np.zeros(starts[-1], np.uint32)
    weights = np.empty(0, np.int64) if weights is None else weights
    _write(keys, hashes, items, weights, starts.copy(), entries, entries.view(np.uint8))
    return Bucketed(entries, starts), hashes == 0


@view
def key_of(keys: Texts, row: int) -> Bytes:
    start, end = np.int64(keys.offsets[row]), np.int64(keys.offsets[row + 1])
    while start < end and keys.text[np.uint64(start)] <= SPACE:
        start += 1
    while start < end and keys.text[np.uint64(end - 1)] <= SPACE:
        end -= 1
    return keys.text[start:end]


@kernel
def _hash(keys: Texts, hashes: Words, bucket_sizes: Ints, overhead: int) -> None:
    """A blank key, and no other, hashes to 0."""
    for row in range(len(hashes)):
        key = key_of(keys, row)
        mixed = np.uint64(0)
        for byte in key:
            mixed = mixed * np.uint64(257) + byte
        mixed *= GOLDEN_RATIO
        mixed = (mixed ^ (mixed >> np.uint64(32))) * GOLDEN_RATIO
        hashes[row] = mixed | np.uint64(len(key) > 0)
        if len(key):
            bucket_sizes[slot_of(mixed, BUCKETS)] += overhead + (len(key) + 3) // 4


@kernel
def _write(keys: Texts, hashes: Words, items: Ids, weights: Ints, ends: Ints, out: Ids, as_bytes: Bytes) -> None:
    weight_words = WEIGHT_WORDS if len(weights) else 0
    for row in range(len(hashes)):
        key = key_of(keys, row)
        if len(key):
            home = slot_of(hashes[row], BUCKETS)
            start, words = ends[home], weight_words + (len(key) + 3) // 4
            ends[home] += HEAD + words
            out[start], out[start + 1] = items[row], words
            if weight_words:
                out[start + HEAD], out[start + HEAD + 1] = weights[row], weights[row] >> 32
            first_byte = np.uint64(4 * (start + HEAD + weight_words))
            for position in range(len(key)):
                as_bytes[first_byte + np.uint64(position)] = key[position]


@kernel
def recode_entries(entries: Ids, codes: Ids) -> None:
    start = 0
    while start < len(entries):
        if entries[start] != NO_ID:
            entries[start] = codes[entries[start]]
        start += HEAD + entries[start + 1]


class Grouping(NamedTuple):
    table: Ids  # An open hash table of baskets.
    first_entries: Ints  # Where each basket's key can be read.
    baskets: Ids  # For each entry, its basket and its item.
    items: Ids
    lengths: Ints


def group(entries: Ids, weighted: bool) -> tuple[Rows, Ints]:
    """A row for each key, and where in `entries` each key first stands. Rows may be empty or repeat items."""
    most = len(entries) // (HEAD + 1) + 1
    work = Grouping(
        np.full(most + most // 4 + 1, NO_ID, np.uint32),
        np.empty(most, np.int64),
        np.empty(most, np.uint32),
        np.empty(most, np.uint32),
        np.zeros(most + 1, np.int64),
    )
    baskets, kept, conflict = _number_keys(entries, WEIGHT_WORDS * weighted, work)
    if conflict != NO_CONFLICT:
        raise ConflictingWeights(key_at(entries, conflict, weighted))
    first_entries = work.first_entries[:baskets]
    weights = np.ones(baskets, np.int64)
    if weighted:
        weights = entries[first_entries + HEAD] + (entries[first_entries + HEAD + 1].astype(np.int64) << 32)
    rows = Rows(np.cumsum(work.lengths[: baskets + 1]), np.empty(kept, np.uint32), weights)
    _gather(work.baskets[:kept], work.items, rows.offsets.copy(), rows.items)
    return rows, first_entries


def key_at(entries: Ids, start: int, weighted: bool) -> bytes:
    words = entries[start + HEAD + WEIGHT_WORDS * weighted : start + HEAD + entries[start + 1]]
    return words.tobytes().rstrip(b"\0")


def keys_at(entries: Ids, starts: Ints) -> Texts:
    """The keys of these entries, which have no weights."""
    keys = Texts(np.zeros(len(starts) + 1, np.int32), np.empty(4 * int(entries[starts + 1].sum()), np.uint8))
    _copy_keys(entries, entries.view(np.uint8), starts, keys)
    return keys


@kernel
def _copy_keys(entries: Ids, as_bytes: Bytes, starts: Ints, keys: Texts) -> None:
    end = 0
    for number, start in enumerate(starts):
        for byte in as_bytes[4 * (start + HEAD) : 4 * (start + HEAD + entries[start + 1])]:
            keys.text[np.uint64(end)] = byte
            end += byte != 0
        keys.offsets[number + 1] = end


@view
def key_words(entries: Ids, start: int, weight_words: int) -> Ids:
    return entries[start + HEAD + weight_words : start + HEAD + entries[start + 1]]


@kernel
def _number_keys(entries: Ids, weight_words: int, work: Grouping) -> tuple[int, int, int]:
    """Returns the number of baskets, of entries with an item, and an entry whose weight conflicts."""
    start = baskets = kept = 0
    while start < len(entries):
        slot = find_basket(entries, key_words(entries, start, weight_words), weight_words, work)
        if work.table[slot] == NO_ID:
            work.table[slot] = baskets
            work.first_entries[baskets] = start
            baskets += 1
        basket = work.table[slot]
        for word in range(HEAD, HEAD + weight_words):
            if entries[start + word] != entries[work.first_entries[basket] + word]:
                return baskets, kept, start
        if entries[start] != NO_ID:
            work.baskets[kept], work.items[kept] = basket, entries[start]
            work.lengths[basket + 1] += 1
            kept += 1
        start += HEAD + entries[start + 1]
    return baskets, kept, NO_CONFLICT


@inlined
def find_basket(entries: Ids, key: Ids, weight_words: int, work: Grouping) -> int:
    slot = slot_of(hash_of(key), len(work.table))
    while work.table[slot] != NO_ID:
        if equal(key, key_words(entries, work.first_entries[work.table[slot]], weight_words)):
            break
        slot = slot + 1 if slot + 1 < len(work.table) else 0
    return slot


@kernel
def _gather(baskets: Ids, items: Ids, next_slot: Ints, out: Ids) -> None:
    for entry in range(len(baskets)):
        out[next_slot[baskets[entry]]] = items[entry]
        next_slot[baskets[entry]] += 1
