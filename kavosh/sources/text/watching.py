"""Watch the lines, as they are read, for what shows that their dialect was misjudged."""

import re
from typing import NamedTuple

import numpy as np

from kavosh.sources.dialect import Dialect, name_of
from kavosh.sources.rows import SPACES, next_cell_of_several_lines

# No item's name has this many lines.
MOST_LINES_IN_A_NAME = 3


class Contradiction(NamedTuple):
    position: int
    problem: str


def other_delimiter(lines: bytes, dialect: Dialect) -> Contradiction | None:
    """A line that a rival delimiter parts. One mark may well belong to a name, unless spaces were the last resort."""
    for rival in dialect.rivals:
        mark = rival.encode()
        if mark[:1] not in lines:
            continue
        by_spaces = dialect.delimiter == SPACES
        other = rb'[^\r\n"%s]*' % (b"" if by_spaces else re.escape(dialect.separator.encode()))
        parted = rb"(?<![^\r\n])(?>%s?%s){%d}%s[\r\n]" % (other, re.escape(mark), 1 if by_spaces else 2, other)
        if found := re.search(parted, lines):
            ours, theirs = ({SPACES: "space", "\t": "tab"}.get(each, repr(each)) for each in (dialect.delimiter, rival))
            return Contradiction(
                found.start(),
                f" is parted by {name_of(rival)}, but other lines seem to be by {name_of(dialect.delimiter)}. "
                f"Pass --delimiter {theirs} or --delimiter {ours}, or save all lines alike.",
            )
    return None


def stray_quote(lines: bytes, dialect: Dialect, has_columns: bool) -> Contradiction | None:
    """Two inch marks can make one cell of all the rows between them. Such a cell's lines look like rows."""
    text, separator, end = np.frombuffer(lines, np.uint8), dialect.separator.encode(), 0
    while True:
        start, end = next_cell_of_several_lines(text, ord(separator), end)
        if start == len(lines):
            return None
        line_start = lines.rfind(b"\n", 0, start) + 1
        spanned = lines[line_start : max(lines.find(b"\n", end), end)].splitlines()
        if has_columns and len(dialect.columns) > 1:
            like_rows = sum(line.count(separator) >= len(dialect.columns) - 1 for line in spanned)
            is_stray = like_rows > 0.9 * sum(map(bool, spanned))
        else:
            is_stray = len(spanned) > MOST_LINES_IN_A_NAME or (len(spanned) > 2 and separator in spanned[1])
        if is_stray:
            return Contradiction(
                start,
                f": a quote opens, and closes {len(spanned) - 1:,} lines on, which would make one cell of the rows "
                'between. If it is part of a name, put the name in quotes and double it, as in """12 inch".',
            )
