"""Delimited text files, compressed or not."""

import functools
import re
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from typing import IO, Self

import pyarrow as pa

from kavosh.baskets.recipe import Recipe
from kavosh.common.locations import compression_of
from kavosh.options.options import Options
from kavosh.sources.content import Content
from kavosh.sources.dialect import Dialect
from kavosh.sources.source import FileSource, Piece, Sample
from kavosh.sources.text import excerpts, hive
from kavosh.sources.text.lines import count_lines, cut_into_lines, wrong_encoding
from kavosh.sources.text.sniffing import sniff

SMALLEST_BLOCK, LARGEST_BLOCK = 2**19, 2**23
LINE_BREAK = re.compile(rb"\r\n|\n|\r(?=[^\n])")


class TextFile(FileSource):
    dialect: Dialect
    piped: IO[bytes] | None = None
    takes: tuple[str, ...] = ("delimiter", "encoding", "header", "skip_lines", "columns", "null", "format")

    def __init__(self, content: Content, dialect: Dialect, sample: Sample | None = None) -> None:
        super().__init__(content)
        self.dialect, self.sample = dialect, sample or Sample(dialect.columns, [])
        self.nbytes = None if content.compression else content.file.size

    @classmethod
    def sniffed(cls, content: Content, options: Options, like: Dialect | None = None) -> Self:
        with content.decompressed() as stream:
            parts = excerpts.from_file(stream) if content.can_seek else excerpts.from_stream(stream)
            if not (parts.reaches_end or content.compression):
                end = content.storage.last_kilobyte(content.file.location)
                parts = excerpts.Excerpts(parts.head, [*parts.later, end], reaches_end=True)
        dialect, sample = sniff(content.name, parts, options, like)
        has_breaks = any("\n" in cell for row in [sample.columns, *sample.rows] for cell in row)
        return cls(content, replace(dialect, has_breaks_in_cells=has_breaks), sample)

    @classmethod
    def written_like(cls, content: Content, like: Dialect, options: Options) -> Self | None:
        """For one of a table's many files, if its first line bears that out."""
        first = re.split(rb"[\r\n]", content.plain_start(), maxsplit=1)[0].decode(like.encoding, "replace")
        if like.is_hive:
            return cls(content, replace(like, columns=hive.columns_of(first, like, options, content.name)))
        has_same_top = like.top_lines == bool(like.header) and like.header in ("", first)
        return cls(content, like) if has_same_top and like.delimiter in first else None

    @property
    def has_ranges(self) -> bool:  # type: ignore[override]
        return self.content.can_seek and self.dialect.are_lines_rows

    @property
    def can_be_piped(self) -> bool:
        """Hadoop knows a compression by the file's name, and can enter only bzip2 in the middle."""
        compression = self.content.compression
        is_known = compression == compression_of(self.content.file.location)
        return self.dialect.are_lines_rows and is_known and compression in (None, "bz2")

    def take_from(self, piped: IO[bytes], start: int) -> None:
        """Its lines from about this byte on come through a pipe."""
        self.piped, self.start = piped, start
        self.name += f" (counting from byte {start:,})" if start else ""

    @contextmanager
    def own_lines(self) -> Iterator[pa.NativeFile]:
        """Those of its range, in UTF-8."""
        with nullcontext(pa.PythonFile(self.piped, "r")) if self.piped else self.content.decompressed() as stream:
            if not self.piped and (self.start, self.end) != (0, self.content.file.size):
                self.start, self.end = line_at(stream, self.start), line_at(stream, self.end)
                stream = stream.get_stream(self.start, self.end - self.start)
            try:
                yield pa.transcoding_input_stream(stream, self.dialect.encoding, "utf-8")
            except UnicodeError as error:
                raise wrong_encoding(self.name, self.dialect.encoding) from error

    def pieces(self, recipe: Recipe, threads: int) -> Iterator[Piece]:
        # Few blocks, since each has its own vocabulary to look up, but enough for every thread.
        size = (self.nbytes or 4 * self.content.file.size) // (2 * threads) + 1
        with self.own_lines() as stream:
            size = min(max(size, SMALLEST_BLOCK), LARGEST_BLOCK)
            dialect = replace(self.dialect, top_lines=0) if self.start else self.dialect
            yield from cut_into_lines(stream, dialect, self.name, size, functools.cache(self.lines_above))

    def lines_above(self) -> int:
        """Counted only for a message."""
        if self.piped or not self.start:
            return 0
        with self.content.open() as file:
            sizes = (min(LARGEST_BLOCK, self.start - done) for done in range(0, self.start, LARGEST_BLOCK))
            return sum(count_lines(file.read(size)) for size in sizes)

    def __str__(self) -> str:
        return f"{self.name} ({self.dialect})"


def line_at(file: pa.NativeFile, position: int) -> int:
    """Where the first line begins that does not begin before this byte."""
    size, reach = file.size(), 2**12
    while 0 < position < size:
        ahead = file.read_at(reach, position - 1)
        if found := LINE_BREAK.search(ahead):
            return position - 1 + found.end()
        if len(ahead) < reach:
            return int(size)
        reach *= 8
    return min(position, int(size))
