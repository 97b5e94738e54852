"""Split ragged basket lines into items, and number the distinct ones, in one pass over the bytes.

CSV parsers want the same number of cells in every row, and a string for every cell.
"""

from typing import NamedTuple

import numpy as np

from kavosh.engine.jit import inlined, kernel
from kavosh.engine.rows import GOLDEN_RATIO, Rows, room_for, slot_of, trimmed
from kavosh.engine.types import Bytes, Flags, Ints, Records, record

LINE_FEED, CARRIAGE_RETURN, QUOTE, SPACE = b'\n\r" '

# `tail` is a token's last eight bytes: all of most tokens, so that a lookup seldom reads the text again.
SLOT = record(tail=np.uint64, length=np.uint32, id=np.uint32)


class Vocabulary(NamedTuple):
    """The distinct tokens, as the buffers of an Arrow string array."""

    offsets: np.ndarray
    text: Bytes


class Tokens(NamedTuple):
    rows: Rows
    vocabulary: Vocabulary


def tokenize(text: Bytes, separators: bytes, quoted: bool) -> Tokens:
    """A row for each line that holds a token. `text` must end with a line break outside quotes.

    Tokens keep their quotes and spaces: tidying each distinct one later is cheaper than tidying them all.
    """
    ends_token = np.zeros(256, np.bool_)
    ends_token[[*separators, LINE_FEED, CARRIAGE_RETURN]] = True
    most = len(text) // 2 + 1
    room = room_for(most, most)
    vocabulary = Vocabulary(np.empty(most + 1, np.int32), np.empty(len(text), np.uint8))
    sizes = np.zeros(2, np.int64)
    slots = 2**15
    while not _tokenize(text, ends_token, quoted, np.zeros(slots, SLOT), room, vocabulary, sizes):
        slots *= 8
    rows, distinct = sizes
    offsets = vocabulary.offsets[: distinct + 1].copy()
    return Tokens(trimmed(room, rows), Vocabulary(offsets, vocabulary.text[: offsets[-1]].copy()))


@kernel
def _tokenize(
    text: Bytes, ends_token: Flags, quoted: bool, table: Records, out: Rows, words: Vocabulary, sizes: Ints
) -> bool:
    """Returns False if the table is too small."""
    words.offsets[0] = rows = items = distinct = position = 0
    while position < len(text):
        start = position
        if quoted:
            position = skip_quoted(text, position)
        tail = mixed = np.uint64(0)
        for byte in text[start:position]:
            tail, mixed = absorb(tail, mixed, byte)
        while not ends_token[text[np.uint64(position)]]:
            tail, mixed = absorb(tail, mixed, text[np.uint64(position)])
            position += 1

        if position > start:
            token = text[start:position]
            slot = table[find(token, tail, mixed, table, words)]
            if slot.length == 0:
                if 2 * distinct > len(table):
                    return False
                slot.tail, slot.length, slot.id = tail, len(token), distinct
                add_word(token, words, distinct)
                distinct += 1
            out.items[np.uint64(items)] = slot.id
            items += 1
        if is_line_break(text[position]) and items > out.offsets[rows]:
            out.weights[rows] = 1
            rows += 1
            out.offsets[rows] = items
        position += 1
    sizes[0], sizes[1] = rows, distinct
    return True


@inlined
def is_line_break(byte: np.uint8) -> bool:
    return (byte == LINE_FEED) | (byte == CARRIAGE_RETURN)


@inlined
def absorb(tail: np.uint64, mixed: np.uint64, byte: np.uint8) -> tuple[np.uint64, np.uint64]:
    return (tail << np.uint64(8)) | byte, mixed * np.uint64(257) + byte


@inlined
def find(token: Bytes, tail: np.uint64, mixed: np.uint64, table: Records, words: Vocabulary) -> np.uint64:
    """The slot that holds the token, or the free one where it belongs."""
    place = np.uint64(slot_of(mixed * GOLDEN_RATIO, len(table)))
    while table[place].length:
        slot = table[place]
        if slot.tail == tail and slot.length == len(token):
            differences = 0
            for position in range(len(token) - 8):
                differences += token[position] != words.text[np.uint64(words.offsets[slot.id] + position)]
            if differences == 0:
                break
        place = (place + np.uint64(1)) & np.uint64(len(table) - 1)
    return place


@inlined
def add_word(token: Bytes, words: Vocabulary, distinct: int) -> None:
    start = words.offsets[distinct]
    for position in range(len(token)):
        words.text[start + position] = token[position]
    words.offsets[distinct + 1] = start + len(token)


@inlined
def skip_quoted(text: Bytes, start: int) -> int:
    """The position after the quoted part of the cell at `start`, or `len(text)` if it never closes."""
    position = start
    while position < len(text) and text[position] == SPACE:
        position += 1
    if position == len(text) or text[position] != QUOTE:
        return start
    while position < len(text) and text[position] == QUOTE:  # A doubled quote closes and reopens.
        position += 1
        while position < len(text) and text[position] != QUOTE:
            position += 1
        position = min(position + 1, len(text))
    return position


@kernel
def end_of_last_line(text: Bytes, separator: int) -> int:
    """The position after the last line break that is outside quotes, or 0 if there is none."""
    end = position = 0
    while position < len(text):
        position = skip_quoted(text, position)
        while position < len(text):
            byte = text[position]
            position += 1
            if is_line_break(byte):
                end = position
                break
            if byte == separator:
                break
    return end
