"""Cut a stream of text into blocks of whole rows, and parse a block into columns."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any, Protocol

import numpy as np
import pyarrow as pa
lazy import pyarrow.compute as pc
lazy from pyarrow import csv

from kavosh.baskets.recipe import find_columns
from kavosh.common.arrays import whole
from kavosh.common.phrases import counted
from kavosh.errors import InputError, Place
from kavosh.sources.dialect import ARRAY_MARK, NUL_PADDING, Dialect
from kavosh.sources.rows import SPACES, end_of_last_row
from kavosh.sources.source import Piece
from kavosh.sources.text import watching

LONGEST_ROW = 2**27
LINE = re.compile(rb"[^\r\n]*(?:\r\n|\r|\n)")


class Stream(Protocol):
    def read(self, size: int, /) -> bytes: ...


@dataclass
class Lines(Piece):
    """Whole rows in UTF-8, ending with a line break, and made plain by their dialect."""

    is_text = True

    data: bytes
    dialect: Dialect
    source: str
    first_line: int
    nbytes: int = 0
    lines_above: Callable[[], int] = int  # Those before the range that `first_line` counts within.

    @property
    def columns(self) -> Sequence[str]:
        return self.dialect.columns

    def read(self, columns: Sequence[str]) -> list[pa.Array]:
        places = [str(self.columns.index(name)) for name in find_columns(columns, self.columns, self.source)]
        data = self._regular()
        try:
            try:
                table = self._parsed(data, places)
            except pa.ArrowInvalid:
                table = self._parsed(self._without_trailing_blanks(data), places)
        except pa.ArrowInvalid as error:
            raise self.diagnosis(error) from error
        self.check_quotes(len(table), has_columns=True)
        arrays = {str(place) for place, name in enumerate(self.columns) if name in self.dialect.arrays}
        return [self._as_lists(whole(table[place])) if place in arrays else whole(table[place]) for place in places]

    def _as_lists(self, column: pa.Array) -> pa.Array:
        null = re.escape(self.dialect.null or "")
        if self.dialect.null and self.dialect.null.encode() in self.data:
            for _ in range(2):  # Two in a row share a mark.
                column = pc.replace_substring_regex(column, rf"(^|{ARRAY_MARK}){null}($|{ARRAY_MARK})", r"\1\2")
        return pc.split_pattern(column, ARRAY_MARK)

    def _parsed(self, data: bytes, places: list[str]) -> pa.Table:
        return csv.read_csv(
            pa.py_buffer(data),
            csv.ReadOptions(
                column_names=[str(place) for place in range(len(self.columns))],
                use_threads=False,
                block_size=len(data) + 1,
            ),
            csv.ParseOptions(
                delimiter=self.dialect.separator,
                quote_char=self.dialect.has_quotes and '"',
                ignore_empty_lines=not (self.dialect.arrays and len(self.columns) == 1),  # Those are empty arrays.
                newlines_in_values=True,
                invalid_row_handler=self._pass_over_blank,
            ),
            csv.ConvertOptions(
                include_columns=list(dict.fromkeys(places)),
                column_types=dict.fromkeys(places, pa.string()),
                null_values=[self.dialect.null or ""],
                strings_can_be_null=bool(self.dialect.null),
                quoted_strings_can_be_null=False,
            ),
        )

    def _regular(self) -> bytes:
        """The rows with exactly one delimiter between cells, and each quote straight after it."""
        if self.dialect.delimiter == SPACES:
            return re.sub(rb" ?([\r\n]) ?", rb"\1", re.sub(rb"[ \t]+", b" ", self.data)).lstrip(b" ")
        if self.dialect.spaced_quotes:
            return re.sub(b'(%s) +(?="[^"])' % re.escape(self.dialect.separator.encode()), rb"\1", self.data)
        return self.data

    def _without_trailing_blanks(self, data: bytes) -> bytes:
        """Some rows end with a delimiter too many."""
        separator = re.escape(self.dialect.separator.encode())
        cell = rb'(?>(?:"(?:[^"]|"")*")?[^%s\r\n]*)' % separator
        row = rb"(%s(?:%s%s){%d})(?:%s *)*(?=[\r\n])" % (cell, separator, cell, len(self.columns) - 1, separator)
        return re.sub(rb"(?<![^\r\n])" + row, rb"\1", data)

    def check_quotes(self, rows: int, has_columns: bool) -> None:
        if self.dialect.has_quotes and b'"' in self.data and rows < count_lines(self.data):
            self.stop_at(watching.stray_quote(self.data, self.dialect, has_columns))

    def stop_at(self, contradiction: watching.Contradiction | None) -> None:
        if contradiction:
            raise InputError(contradiction.problem, self.place_of_byte(contradiction.position))

    def _pass_over_blank(self, row: Any) -> str:
        return "error" if row.text.replace(self.dialect.separator, "").strip() else "skip"

    def place(self, row: int) -> Place:
        rows = self.dialect.split(self.data.decode(errors="replace"), keeps_blank_rows=True)
        line, _ = next(islice(rows, row, None), (1, None))
        return self.place_of_line(line - 1)

    def place_of_line(self, lines_before: int) -> Place:
        return Place(self.source, self.lines_above() + self.first_line + lines_before)

    def place_of_byte(self, position: int) -> Place:
        return self.place_of_line(count_lines(self.data[:position]))

    def diagnosis(self, error: Exception) -> InputError:
        """Parsers say too little about what went wrong, so look for the line again, slowly."""
        try:
            text = self.data.decode()
        except UnicodeDecodeError as wrong:
            return wrong_encoding(self.place_of_byte(wrong.start), self.dialect.encoding)
        for line, cells in self.dialect.split(text):
            if len(cells) < len(self.columns) or any(cells[len(self.columns) :]):
                return InputError(
                    f" has {counted(len(cells), 'cell')} where the other rows have "
                    f"{len(self.columns)}: {self.dialect.delimiter.join(cells)[:80]!r}. If the file was cut short, "
                    "export it again. If a name holds the delimiter, put the name in quotes.",
                    self.place_of_line(line - 1),
                )
        return InputError(f" or a later line cannot be read: {error}", self.place_of_line(0))


def wrong_encoding(where: Place | str, encoding: str) -> InputError:
    problem = f" is not {encoding} text. Name the encoding, as in --encoding cp1252."
    return InputError(problem, where) if isinstance(where, Place) else InputError(where + problem)


def count_lines(data: bytes) -> int:
    line_feeds = int(np.count_nonzero(np.frombuffer(data, np.uint8) == ord("\n")))
    return line_feeds or data.count(b"\r")


def cut_into_lines(
    stream: Stream, dialect: Dialect, source: str, size: int, lines_above: Callable[[], int] = int
) -> Iterator[Lines]:
    """Blocks of about `size` bytes from a stream of UTF-8, less any title and header."""
    lines_to_skip, line, rest = dialect.top_lines, 1, b""
    while (more := stream.read(size)) or rest:
        while dialect.escapes_quotes and more.endswith(b"\\") and (escaped := stream.read(1)):
            more += escaped
        data, rest = whole_rows(rest, dialect.with_doubled_quotes(more), dialect)
        if line == 1:
            data = data.removeprefix(b"\xef\xbb\xbf")
        if len(rest) > LONGEST_ROW or (rest and not more):
            raise InputError(
                ": a quote opens and never closes, or the row is "
                f"longer than {LONGEST_ROW // 2**20} MB. If the file was cut short, export it again.",
                Place(source, lines_above() + line + count_lines(data)),
            )
        start = 0
        while lines_to_skip and (skipped := LINE.match(data, start)):
            start, lines_to_skip, line = skipped.end(), lines_to_skip - 1, line + 1
        if start < len(data):
            block = Lines(data[start:], dialect, source, line, len(more), lines_above)
            line += count_lines(block.data)
            yield made_plain(block)


def whole_rows(rest: bytes, more: bytes, dialect: Dialect) -> tuple[bytes, bytes]:
    """The rows that `more` completes, and what follows them."""
    if not more:
        rest, more = b"", rest.removesuffix(b"\x1a") + b"\n"  # Less the end-of-file mark of DOS.
    limit = len(more) - more.endswith(b"\r")  # Its line feed may be in the next block.
    if dialect.has_quotes and (b'"' in rest or b'"' in more):
        data = rest + more
        start = 3 * data.startswith(b"\xef\xbb\xbf")
        end = end_of_last_row(np.frombuffer(data, np.uint8)[start : len(rest) + limit], ord(dialect.delimiter[-1]))
        return (data[: start + end], data[start + end :]) if end else (b"", data)
    line_feed = more.rfind(b"\n")
    end = max(line_feed, more.rfind(b"\r", line_feed + 1, limit)) + 1
    # These blocks are large, and one thread cuts them all, so they are copied only once.
    return (b"".join([rest, memoryview(more)[:end]]), more[end:]) if end else (b"", rest + more)


def made_plain(block: Lines) -> Lines:
    """Blank out the header, wherever it is repeated, and the rows of units and totals."""
    data, dialect = block.data, block.dialect
    for line in map(str.encode, (dialect.header, dialect.units, dialect.footer)):
        if line and line in data:
            data = re.sub(rb"(?<![^\r\n])(?:\xef\xbb\xbf)?%s(?=[\r\n])" % re.escape(line), b"", data)
    if b"\0" in data:
        data = NUL_PADDING.sub(b"", data)
        if (position := data.find(b"\0")) >= 0:
            place = replace(block, data=data).place_of_byte(position)
            raise InputError(" holds binary data. The file is damaged, or is not text: export it again.", place)
    block = replace(block, data=dialect.plain(data))
    block.stop_at(watching.other_delimiter(block.data, dialect))
    return block
