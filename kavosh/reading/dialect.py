"""How a text file is written: its encoding, its delimiter, and what stands above and below its rows."""

import csv
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from kavosh.conversion.catalogue import tidy

DELIMITERS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "pipes"}
SPACES = " "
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
        details += [self.encoding] * (self.encoding != "utf-8")
        details += [f"header on line {self.top_lines}" if self.header else "no header"]
        details += [f"rows from line {self.top_lines + 1}"] * bool(self.top_lines and not self.header)
        details += ["units row skipped"] * bool(self.units) + ["totals row skipped"] * bool(self.footer)
        return ", ".join(details)

    def split(self, text: str) -> Iterator[tuple[int, list[str]]]:
        """Each row that is not blank, with the number of its last line."""
        lines = io.StringIO(text, newline="")
        if self.delimiter == SPACES:
            yield from ((number, cells) for number, line in enumerate(lines, 1) if (cells := line.split()))
            return
        reader = csv.reader(lines, delimiter=self.delimiter, skipinitialspace=True)
        try:
            for row in reader:
                if any(cells := [tidy(cell) for cell in row]):
                    yield reader.line_num, cells
        except csv.Error:
            return  # A quote that never closes. Reading the rows reports it, with its line.
