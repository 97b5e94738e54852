"""A basket's key as 64 bits. Most keys are whole numbers, which are their own tags and need no text.

Any other key has `IS_TEXT` and a hash, so two with the same tag must still be compared.
"""

import numpy as np

from kavosh.baskets.rows import scrambled
from kavosh.kernels.jit import kernel, spliced
from kavosh.kernels.types import Bytes, Texts, Words

MOST_DIGITS = 18
BLANK, IS_TEXT = np.uint64(2**62), np.uint64(2**63)
SPACE, ZERO = b" 0"


def tags_of(keys: Texts) -> Words:
    tags = np.empty(len(keys.offsets) - 1, np.uint64)
    _tag(keys, tags)
    return tags


def hashes_of(texts: Texts) -> Words:
    hashes = tags_of(texts)
    _scramble(hashes)
    return hashes


@kernel
def _tag(keys: Texts, tags: Words) -> None:
    for row in range(len(tags)):
        key = key_of(keys, row)
        number, is_number = np.uint64(0), 0 < len(key) <= MOST_DIGITS and (key[0] != ZERO or len(key) == 1)
        for byte in key:
            digit = np.uint64(byte) - np.uint64(ZERO)
            number = number * np.uint64(10) + digit
            is_number &= digit < np.uint64(10)
        if not is_number:
            for byte in key:
                number = number * np.uint64(257) + byte
            number = scrambled(number) | IS_TEXT if len(key) else BLANK
        tags[row] = number


@kernel
def _scramble(tags: Words) -> None:
    for row in range(len(tags)):
        tags[row] = scrambled(tags[row])


@spliced
def key_of(keys: Texts, row: int) -> Bytes:
    """Trimmed of spaces."""
    start, end = np.int64(keys.offsets[row]), np.int64(keys.offsets[row + 1])
    while start < end and keys.text[np.uint64(start)] <= SPACE:
        start += 1
    while start < end and keys.text[np.uint64(end - 1)] <= SPACE:
        end -= 1
    return keys.text[start:end]
