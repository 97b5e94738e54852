"""Split ragged basket lines into items, and number them, in one pass over the bytes.

CSV parsers want the same number of cells in every row, and a string for every cell.
"""

from typing import NamedTuple

import numpy as np

from kavosh.engine.jit import inlined, kernel
from kavosh.engine.lexicon import IS_FULL, Lexicon, Vocabulary, absorb, number_of
from kavosh.engine.rows import Rows, room_for, trimmed
from kavosh.engine.types import Bytes, Flags

LINE_FEED, CARRIAGE_RETURN, QUOTE, SPACE = b'\n\r" '


class Syntax(NamedTuple):
    ends_token: Flags  # For each byte value.
    quoted: bool
    keeps_blanks: bool  # So that a token's place in its row is its column.


def tokenize(lines: bytes, separators: bytes, quoted: bool, keeps_blanks: bool, lexicon: Lexicon) -> Rows:
    """A row of the lexicon's numbers for each line that holds a token.

    `lines` ends with a line break outside quotes. Tokens keep their quotes and spaces:
    tidying each distinct one later is cheaper than tidying them all.
    """
    text = np.frombuffer(lines, np.uint8)
    syntax = Syntax(np.zeros(256, np.bool_), quoted, keeps_blanks)
    syntax.ends_token[[*separators, LINE_FEED, CARRIAGE_RETURN]] = True
    most = len(text) if keeps_blanks else len(text) // 2
    room = room_for(most, most)
    return trimmed(room, lexicon.with_room(lambda vocabulary: _tokenize(text, syntax, vocabulary, room)))


@kernel
def _tokenize(text: Bytes, syntax: Syntax, vocabulary: Vocabulary, out: Rows) -> int:
    """Returns the number of rows."""
    rows = items = position = 0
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
            number = number_of(text[start:position], tail, mixed, vocabulary)
            if number == IS_FULL:
                return IS_FULL
            out.items[np.uint64(items)] = number
            items += 1
        if ends_line and items > out.offsets[rows]:
            out.weights[rows] = 1
            rows += 1
            out.offsets[rows] = items
        position += 1
    return rows


@inlined
def is_line_break(byte: np.uint8) -> bool:
    return (byte == LINE_FEED) | (byte == CARRIAGE_RETURN)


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
