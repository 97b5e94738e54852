"""A Bloom filter and a cuckoo filter of item ranks. Either may hold an item by mistake, and never loses one.

The cuckoo filters on PyPI hash in pure Python, an item at a time, and cannot be shipped as an array.
"""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
from bitarray import bitarray

from kavosh.kernels.types import Flags, Ids, Ints

SLOTS_PER_BUCKET, MOST_EVICTIONS = 4, 500


def hashed(values: Ints | Ids, salt: int) -> Ints:
    """SplitMix64, less its top bit."""
    mixed = (values.astype(np.uint64) + np.uint64(salt << 40)) * np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        mixed = (mixed ^ (mixed >> np.uint64(shift))) * np.uint64(factor)
    return ((mixed ^ (mixed >> np.uint64(31))) >> np.uint64(1)).astype(np.int64)


@dataclass
class BloomFilter:
    bits: bitarray
    hashes: int

    @classmethod
    def of(cls, items: Ints, bits_per_item: int) -> Self:
        bloom = cls(
            bitarray(8 * math.ceil(max(len(items), 1) * bits_per_item / 8)), max(1, round(bits_per_item * math.log(2)))
        )
        bloom.bits[bloom._places(items).ravel().tolist()] = 1
        return bloom

    def _places(self, items: Ints) -> Ints:
        return np.array([hashed(items, salt) % len(self.bits) for salt in range(self.hashes)])

    def holds(self, items: Ints) -> Flags:
        return np.logical_and.reduce(np.frombuffer(self.bits.unpack(), np.bool_)[self._places(items)])


@dataclass
class CuckooFilter:
    """Each item's fingerprint is in one of its two buckets, and 0 marks a free slot.

    Items with the same fingerprint and buckets each keep their own copy, so deleting one leaves the others.
    """

    buckets: Ids
    bits: int

    @classmethod
    def of(cls, items: Ints, bits: int) -> Self:
        size = 1 << (len(items) // (SLOTS_PER_BUCKET - 1)).bit_length()
        while not (cuckoo := cls(np.zeros((size, SLOTS_PER_BUCKET), np.uint32), bits))._insert(items):
            size *= 2
        return cuckoo

    def _homes(self, items: Ints) -> tuple[Ints, Ints, Ints]:
        fingerprints, first = 1 + hashed(items, 1) % (2**self.bits - 1), hashed(items, 2) % len(self.buckets)
        return fingerprints, first, self._other(first, fingerprints)

    def _other(self, buckets: Ints, fingerprints: Ints) -> Ints:
        return buckets ^ hashed(fingerprints, 3) % len(self.buckets)

    def _insert(self, items: Ints) -> bool:
        for fingerprint, first, second in zip(*self._homes(items), strict=True):
            bucket = first if 0 in self.buckets[first] else second
            for eviction in range(MOST_EVICTIONS):
                slots = self.buckets[bucket]
                slot = slots.argmin() if 0 in slots else (eviction + fingerprint) % SLOTS_PER_BUCKET
                fingerprint, slots[slot] = int(slots[slot]), fingerprint
                if fingerprint == 0:
                    break
                (bucket,) = self._other(np.array([bucket]), np.array([fingerprint]))
            else:
                return False
        return True

    def holds(self, items: Ints) -> Flags:
        fingerprints, first, second = self._homes(items)
        return (np.hstack([self.buckets[first], self.buckets[second]]) == fingerprints[:, None]).any(axis=1)

    def delete(self, items: Ints) -> None:
        """Only for items that were inserted: a false positive would take another's fingerprint with it."""
        for fingerprint, first, second in zip(*self._homes(items), strict=True):
            slots = self.buckets[first if fingerprint in self.buckets[first] else second]
            slots[np.argmax(slots == fingerprint)] = 0
