"""What a row of delimited text is. Blocks, samples, line numbers and ragged baskets all come from these kernels.

A cell runs to the next delimiter or line break. If it starts with a quote, after any spaces, it first runs to the
quote that closes it, and a doubled quote stays open. A line break outside quotes ends the row. Rows of equal width
are parsed faster by Arrow, which is held to the same definition by a test.
"""

import re
from typing import NamedTuple

import numpy as np

from kavosh.baskets.rows import Rows, room_for, trimmed
from kavosh.baskets.vocabulary import IS_FULL, Vocabulary, WordTable, absorb, number_of
from kavosh.kernels.jit import inlined, kernel
from kavosh.kernels.types import Bytes, Flags, Ints

LINE_FEED, CARRIAGE_RETURN, QUOTE, SPACE = b'\n\r" '
# As a delimiter, any run of spaces and tabs. Such cells have no quotes, and are never blank.
SPACES = " "
QUOTED = re.compile(r' *"((?:[^"]|"")*)"(.*)', re.DOTALL)


class Syntax(NamedTuple):
    ends_cell: Flags  # For each byte value.
    has_quotes: bool
    keeps_blanks: bool  # So that a cell's place in its row is its column.


def split_cells(
    lines: bytes, delimiter: str, keeps_blanks: bool, vocabulary: Vocabulary, has_quotes: bool = True
) -> tuple[Rows, Ints]:
    """A row of the vocabulary's numbers for each row that holds a cell, and the position of its line break.

    `lines` ends with a line break outside quotes. Cells keep their quotes and spaces: tidying each distinct one
    later is cheaper than tidying them all.
    """
    text, by_spaces = np.frombuffer(lines, np.uint8), delimiter == SPACES
    syntax = Syntax(np.zeros(256, np.bool_), has_quotes and not by_spaces, keeps_blanks and not by_spaces)
    syntax.ends_cell[[*(b" \t" if by_spaces else delimiter.encode()), LINE_FEED, CARRIAGE_RETURN]] = True
    most = len(text) if keeps_blanks else len(text) // 2
    room, ends = room_for(most, most), np.empty(most, np.int64)
    rows = vocabulary.with_room(lambda words: _split_cells(text, syntax, words, room, ends))
    return trimmed(room, rows), ends[:rows]


def unquoted(cell: bytes) -> str:
    text = cell.decode()
    quoted = '"' in text and QUOTED.fullmatch(text)
    return quoted[1].replace('""', '"') + quoted[2] if quoted else text


@kernel
def _split_cells(text: Bytes, syntax: Syntax, words: WordTable, out: Rows, ends: Ints) -> int:
    """Returns the number of rows."""
    rows = cells = position = 0
    while position < len(text):
        start = position
        tail = mixed = np.uint64(0)
        if syntax.has_quotes:
            position = skip_quoted(text, position)
            for byte in text[start:position]:
                tail, mixed = absorb(tail, mixed, byte)
        while not syntax.ends_cell[text[np.uint64(position)]]:
            tail, mixed = absorb(tail, mixed, text[np.uint64(position)])
            position += 1
        ends_row = is_line_break(text[np.uint64(position)])
        if position > start or (syntax.keeps_blanks and (not ends_row or cells > out.offsets[rows])):
            number = number_of(text[start:position], tail, mixed, words)
            if number == IS_FULL:
                return IS_FULL
            out.items[np.uint64(cells)] = number
            cells += 1
        if ends_row and cells > out.offsets[rows]:
            out.weights[rows], ends[rows] = 1, position
            rows += 1
            out.offsets[rows] = cells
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
def end_of_last_row(text: Bytes, delimiter: int) -> int:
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
            if byte == delimiter:
                break
    return end


@kernel
def next_cell_of_several_lines(text: Bytes, delimiter: int, position: int) -> tuple[int, int]:
    """The start and the end of the next quoted part that holds a line break. Both are `len(text)` if there is none."""
    while position < len(text):
        start, position = position, skip_quoted(text, position)
        for byte in text[start:position]:
            if is_line_break(byte):
                return start, position
        while position < len(text) and text[position] != delimiter and not is_line_break(text[position]):
            position += 1
        position += 1
    return len(text), len(text)
