"""Split ragged basket lines into items, and number the distinct ones, in one pass over the bytes.

CSV parsers want the same number of cells in every row, and a string for every cell.
"""

from typing import NamedTuple

import numpy as np

from kavosh.engine.jit import inlined, kernel
from kavosh.engine.rows import GOLDEN_RATIO, Rows, copy, equal, room_for, slot_of, trimmed
from kavosh.engine.types import Bytes, Flags, Ints, Records, record

LINE_FEED, CARRIAGE_RETURN, QUOTE, SPACE = b'\n\r" '

# `tail` is a token's last eight bytes: all of most tokens, so that a lookup seldom reads the text again.
# `size` counts the NUL too, which leaves 0 to mark a free slot.
SLOT = record(tail=np.uint64, size=np.uint32, id=np.uint32)
TABLE_IS_FULL = -1


class Syntax(NamedTuple):
    ends_token: Flags  # For each byte value.
    quoted: bool
    keeps_blanks: bool  # So that a token's place in its row is its column.


class Vocabulary(NamedTuple):
    """The distinct tokens, each followed by a NUL."""

    offsets: Ints
    text: Bytes


def tokenize(lines: bytes, separators: bytes, quoted: bool, keeps_blanks: bool) -> tuple[Rows, list[bytes]]:
    """A row of token numbers for each line that holds a token, and the distinct tokens.

    `lines` holds no NUL, and ends with a line break outside quotes. Tokens keep their quotes and spaces:
    tidying each distinct one later is cheaper than tidying them all.
    """
    text = np.frombuffer(lines, np.uint8)
    syntax = Syntax(np.zeros(256, np.bool_), quoted, keeps_blanks)
    syntax.ends_token[[*separators, LINE_FEED, CARRIAGE_RETURN]] = True
    most = len(text) if keeps_blanks else len(text) // 2
    room = room_for(most, most)
    words = Vocabulary(np.empty(most + 1, np.int64), np.empty(len(text), np.uint8))
    rows, slots = TABLE_IS_FULL, 2**12
    while rows == TABLE_IS_FULL:
        rows, distinct = _tokenize(text, syntax, np.zeros(slots, SLOT), room, words)
        slots *= 8
    return trimmed(room, rows), words.text[: words.offsets[distinct]].tobytes().split(b"\0")[:-1]


@kernel
def _tokenize(text: Bytes, syntax: Syntax, table: Records, out: Rows, words: Vocabulary) -> tuple[int, int]:
    """Returns the number of rows and of distinct tokens."""
    words.offsets[0] = rows = items = distinct = position = 0
    while position < len(text):
        start = position
        tail = mixed = np.uint64(0)
        if syntax.quoted:
            position = skip_quoted(text, position)
            for byte in text[start:position]:
                tail, mixed = absorb(tail, mixed, byte)
        while not syntax.ends_token[text[np.uint64(position)]]:
            tail, mixed = absorb(tail, mixed, text[np.uint64(position)])
            position += 1

        ends_line = is_line_break(text[np.uint64(position)])
        if position > start or (syntax.keeps_blanks and not ends_line):
            slot = table[find(text, start, position, tail, mixed, table, words)]
            if slot.size == 0:
                if 2 * distinct > len(table):
                    return TABLE_IS_FULL, 0
                slot.tail, slot.size, slot.id = tail, position - start + 1, distinct
                add_word(text[start:position], words, distinct)
                distinct += 1
            out.items[np.uint64(items)] = slot.id
            items += 1
        if ends_line and items > out.offsets[rows]:
            out.weights[rows] = 1
            rows += 1
            out.offsets[rows] = items
        position += 1
    return rows, distinct


@inlined
def is_line_break(byte: np.uint8) -> bool:
    return (byte == LINE_FEED) | (byte == CARRIAGE_RETURN)


@inlined
def absorb(tail: np.uint64, mixed: np.uint64, byte: np.uint8) -> tuple[np.uint64, np.uint64]:
    return (tail << np.uint64(8)) | byte, mixed * np.uint64(257) + byte


@inlined
def find(
    text: Bytes, start: int, end: int, tail: np.uint64, mixed: np.uint64, table: Records, words: Vocabulary
) -> np.uint64:
    """The slot that holds the token `text[start:end]`, or the free one where it belongs."""
    place = np.uint64(slot_of(mixed * GOLDEN_RATIO, len(table)))
    while table[place].size:
        slot = table[place]
        if slot.tail == tail and slot.size == end - start + 1:
            if end - start <= 8:
                break
            if equal(text[start : end - 8], words.text[words.offsets[slot.id] : words.offsets[slot.id + 1] - 9]):
                break
        place = (place + np.uint64(1)) & np.uint64(len(table) - 1)
    return place


@inlined
def add_word(token: Bytes, words: Vocabulary, distinct: int) -> None:
    start = words.offsets[distinct]
    copy(token, words.text[start:])
    words.text[start + len(token)] = 0
    words.offsets[distinct + 1] = start + len(token) + 1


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
