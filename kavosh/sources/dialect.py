"""How a text file is written: its encoding, its delimiter, and what stands above, below and between its rows."""

import functools
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np

from kavosh.baskets.item_codes import tidy
from kavosh.baskets.vocabulary import Vocabulary
from kavosh.sources.rows import SPACES, end_of_last_row, split_cells, unquoted

DELIMITERS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "pipes", "::": "double colons"}
# ASCII's unit separator stands in for a delimiter of several characters, which no fast parser takes.
STAND_IN = "\x1f"
ARRAY_MARK = "\x02"
# Fixed-width exports pad a cell with NULs.
NUL_PADDING = re.compile(rb'(?<=[^\0][^\0\r\n])\0{1,255}(?=[,;|"\t\r\n])')
# What is not an item in SPMF's lines: utilities, the ends of itemsets and sequences, and times.
SPMF_MARKS = {
    "utilities": re.compile(rb":[^\r\n]*"),
    "sequences": re.compile(rb"-1\b|-2\b[^\r\n]*|<\d+>|\[\d+\]"),
}


@dataclass(frozen=True)
class Dialect:
    encoding: str
    delimiter: str
    # The lines above the first row, header included, and the text of the header, a units row and a totals row.
    top_lines: int = 0
    header: str = ""
    units: str = ""
    footer: str = ""
    columns: list[str] = field(default_factory=list)
    spaced_quotes: bool = False
    item_names: dict[str, str] = field(default_factory=dict)  # From SPMF's @ITEM lines.
    spmf: str = ""  # One of SPMF_MARKS.
    comment: str = ""  # A pattern for the start of a comment line.
    # Where the delimiter is a guess, those others that would prove it wrong by parting a line.
    rivals: list[str] = field(default_factory=list)
    null: str | None = None  # A cell that stands for a blank.
    escapes_quotes: bool = False  # With a backslash, where CSV doubles them.
    has_breaks_in_cells: bool = False
    is_hive: bool = False
    arrays: list[str] = field(default_factory=list)  # Those of Hive's columns that are lists.

    def __str__(self) -> str:
        details = [f"SPMF's {self.spmf}" if self.spmf else "Hive's text" if self.is_hive else name_of(self.delimiter)]
        if self.encoding != "utf-8":
            details.append(self.encoding)
        details.append(f"header on line {self.top_lines}" if self.header else "no header")
        if self.top_lines and not self.header:
            details.append(f"rows from line {self.top_lines + 1}")
        details += [f"{what} row skipped" for what, line in (("units", self.units), ("totals", self.footer)) if line]
        return ", ".join(details)

    @property
    def has_quotes(self) -> bool:
        return self.delimiter != SPACES and not self.is_hive

    @property
    def are_lines_rows(self) -> bool:
        """Whether the file can be cut at any line break, and each part be read alone."""
        is_narrow = "\n".encode(self.encoding) == b"\n"
        return is_narrow and self.top_lines <= bool(self.header) and not self.has_breaks_in_cells

    @property
    def decode(self) -> Callable[[bytes], str]:
        """From a cell's bytes to its text."""
        return decoder(self.has_quotes, self.null)

    @property
    def separator(self) -> str:
        """The one character that parts the cells of `plain` lines."""
        return self.delimiter if len(self.delimiter) == 1 else STAND_IN

    def plain(self, lines: bytes) -> bytes:
        """Nothing but cells and separators, each row still on its own line."""
        if self.comment and any(mark in lines for mark in (b"#", b"%", b"@")):
            lines = re.sub(rb"(?<![^\r\n])(?:%s)[^\r\n]*" % self.comment.encode(), self._unless_a_row, lines)
        if self.spmf:
            lines = SPMF_MARKS[self.spmf].sub(b"", lines)
        return lines if len(self.delimiter) == 1 else lines.replace(self.delimiter.encode(), STAND_IN.encode())

    def with_doubled_quotes(self, data: bytes) -> bytes:
        if not (self.escapes_quotes and b'\\"' in data):
            return data
        return re.sub(rb'\\\\|\\"', lambda found: b'""' if found[0] == b'\\"' else found[0], data)

    def _unless_a_row(self, comment: re.Match[bytes]) -> bytes:
        is_row = self.header and comment[0].count(self.delimiter.encode()) >= len(self.columns) - 1 > 0
        return comment[0] if is_row else b""

    def split(self, text: str, keeps_blank_rows: bool = False) -> Iterator[tuple[int, list[str]]]:
        """Each row that holds anything, with the number of its last line.

        It stops before a quote that never closes. Reading the rows reports that, with its line.
        """
        data, vocabulary = self.plain(self.with_doubled_quotes(f"{text}\n".encode(errors="replace"))), Vocabulary()
        if self.has_quotes and b'"' in data:
            data = data[: end_of_last_row(np.frombuffer(data, np.uint8), ord(self.separator))]
        rows, ends = split_cells(data, self.separator, True, vocabulary, self.has_quotes)
        words, numbers = [tidy(self.decode(word)) for word in vocabulary.words_from(0)], rows.items.tolist()
        line_breaks = [found.start() for found in re.finditer(rb"\r\n?|\n", data)]
        lines = np.searchsorted(line_breaks, ends, "right").tolist()
        for line, (start, end) in zip(lines, pairwise(rows.offsets.tolist()), strict=True):
            cells = [words[number] for number in numbers[start:end]]
            if any(cells) or (keeps_blank_rows and len(cells) == len(self.columns)):
                yield line, cells


@functools.cache
def decoder(has_quotes: bool, null: str | None) -> Callable[[bytes], str]:
    """Always the same one, since the spellings that a thread has met are kept by it."""
    decode, blank = unquoted if has_quotes else bytes.decode, (null or "").encode()
    return (lambda cell: "" if cell == blank else decode(cell)) if null else decode


def name_of(delimiter: str) -> str:
    return DELIMITERS.get(delimiter, "spaces" if delimiter == SPACES else repr(delimiter))
