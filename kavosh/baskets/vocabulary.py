"""Number distinct words, so that only a word's first appearance costs a Python object."""

from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from kavosh.baskets.rows import GOLDEN_RATIO, copy, equal, slot_of
from kavosh.kernels.jit import inlined, kernel
from kavosh.kernels.types import Bytes, Ids, Ints, Records, Texts, record

# `tail` is a word's last eight bytes: all of most words, so that a lookup seldom reads the text again.
# `size` is one more than its length, which leaves 0 to mark a free slot.
SLOT = record(tail=np.uint64, size=np.uint32, number=np.uint32)
IS_FULL = -1
MOST_BYTES = 2**31 - 1  # As in an Arrow string array.


class WordTable(NamedTuple):
    """An open hash table of the first `size[0]` of `words`."""

    table: Records
    words: Texts
    size: Ints


def new_word_table(slots: int, nbytes: int) -> WordTable:
    words = Texts(np.zeros(slots // 2 + 1, np.int32), np.empty(nbytes, np.uint8))
    return WordTable(np.zeros(slots, SLOT), words, np.zeros(1, np.int64))


class Vocabulary:
    """A table of words that grows. It serves one thread."""

    def __init__(self) -> None:
        self._word_table = new_word_table(2**13, 2**16)

    def numbers_of(self, texts: Texts) -> Ids:
        numbers = np.empty(len(texts.offsets) - 1, np.uint32)
        self.with_room(lambda word_table: _number_all(texts, word_table, numbers))
        return numbers

    def words_from(self, first: int) -> list[bytes]:
        (offsets, text), (size,) = self._word_table.words, self._word_table.size
        spelled = text[offsets[first] : offsets[size]].tobytes()
        return [spelled[start:end] for start, end in pairwise((offsets[first : size + 1] - offsets[first]).tolist())]

    def with_room(self, attempt: Callable[[WordTable], int]) -> int:
        """Call a kernel until it does not return `IS_FULL`. Words keep their numbers, so it may start afresh."""
        while (outcome := attempt(self._word_table)) == IS_FULL:
            table, (offsets, text), (size,) = self._word_table
            has_slots = size < len(offsets) - 1
            if has_slots and len(text) == MOST_BYTES:
                raise MemoryError("The distinct items' names take more than 2 GB.")
            self._word_table = new_word_table(len(table) * (1 if has_slots else 4), min(4 * len(text), MOST_BYTES))
            self.numbers_of(Texts(offsets[: size + 1], text).read_only())
        return outcome


@kernel
def _number_all(texts: Texts, word_table: WordTable, numbers: Ids) -> int:
    for row in range(len(numbers)):
        word = texts.text[texts.offsets[row] : texts.offsets[row + 1]]
        tail = mixed = np.uint64(0)
        for byte in word:
            tail, mixed = absorb(tail, mixed, byte)
        number = number_of(word, tail, mixed, word_table)
        if number == IS_FULL:
            return IS_FULL
        numbers[row] = number
    return len(numbers)


@inlined
def absorb(tail: np.uint64, mixed: np.uint64, byte: np.uint8) -> tuple[np.uint64, np.uint64]:
    return (tail << np.uint64(8)) | byte, mixed * np.uint64(257) + byte


@inlined
def number_of(word: Bytes, tail: np.uint64, mixed: np.uint64, word_table: WordTable) -> int:
    """`tail` and `mixed` have absorbed the word. A new one is added, if there is room."""
    table, offsets, text = word_table.table, word_table.words.offsets, word_table.words.text
    place = np.uint64(slot_of(mixed * GOLDEN_RATIO, len(table)))
    while table[place].size:
        slot = table[place]
        if slot.tail == tail and slot.size == len(word) + 1:  # noqa: SIM102 (the inner test is the rare one)
            if len(word) <= 8 or equal(word[:-8], text[offsets[slot.number] : offsets[slot.number + 1] - 8]):
                return int(np.int64(slot.number))
        place = (place + np.uint64(1)) & np.uint64(len(table) - 1)

    number = word_table.size[0]
    if number == len(offsets) - 1 or offsets[number] + len(word) > len(text):
        return IS_FULL
    copy(word, text[offsets[number] :])
    offsets[number + 1] = offsets[number] + len(word)
    table[place].tail, table[place].size, table[place].number = tail, len(word) + 1, number
    word_table.size[0] += 1
    return number
