"""How a text file is written: its encoding, its delimiter, and what stands above and below its rows."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np

from kavosh.baskets.item_codes import tidy
from kavosh.baskets.vocabulary import Vocabulary
from kavosh.sources.rows import SPACES, end_of_last_row, split_cells, unquoted

DELIMITERS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "pipes"}
# Fixed-width exports pad a cell with NULs.
NUL_PADDING = re.compile(rb'(?<=[^\0][^\0\r\n])\0{1,255}(?=[,;|"\t\r\n])')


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

    def __str__(self) -> str:
        details = [DELIMITERS.get(self.delimiter, "spaces" if self.delimiter == SPACES else repr(self.delimiter))]
        if self.encoding != "utf-8":
            details.append(self.encoding)
        details.append(f"header on line {self.top_lines}" if self.header else "no header")
        if self.top_lines and not self.header:
            details.append(f"rows from line {self.top_lines + 1}")
        details += [f"{what} row skipped" for what, line in (("units", self.units), ("totals", self.footer)) if line]
        return ", ".join(details)

    @property
    def decode(self) -> Callable[[bytes], str]:
        """From a cell's bytes to its text."""
        return bytes.decode if self.delimiter == SPACES else unquoted

    def split(self, text: str) -> Iterator[tuple[int, list[str]]]:
        """Each row that is not blank, with the number of its last line.

        It stops before a quote that never closes. Reading the rows reports that, with its line.
        """
        data, vocabulary = f"{text}\n".encode(errors="replace"), Vocabulary()
        if self.delimiter != SPACES and b'"' in data:
            data = data[: end_of_last_row(np.frombuffer(data, np.uint8), ord(self.delimiter))]
        rows, ends = split_cells(data, self.delimiter, True, vocabulary)
        words, numbers = [tidy(self.decode(word)) for word in vocabulary.words_from(0)], rows.items.tolist()
        line_breaks = [found.start() for found in re.finditer(rb"\r\n?|\n", data)]
        lines = np.searchsorted(line_breaks, ends, "right").tolist()
        for line, (start, end) in zip(lines, pairwise(rows.offsets.tolist()), strict=True):
            if any(cells := [words[number] for number in numbers[start:end]]):
                yield line, cells
