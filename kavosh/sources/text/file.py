"""Delimited text files, compressed or not."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Self

import pyarrow as pa

from kavosh.baskets.recipe import Recipe
from kavosh.common.locations import compression_of
from kavosh.errors import InputError
from kavosh.options.options import Options
from kavosh.sources.dialect import Dialect
from kavosh.sources.source import Division, FileSplit, Piece, Request, Sample, Source
from kavosh.sources.text import excerpts
from kavosh.sources.text.lines import cut_into_lines, wrong_encoding
from kavosh.sources.text.sniffing import sniff

# Hadoop decompresses these with no native library.
HADOOP_COMPRESSIONS = (None, "gzip", "bz2")
SMALLEST_BLOCK, LARGEST_BLOCK = 2**19, 2**23


@contextmanager
def opened(path: Path, name: str) -> Iterator[pa.NativeFile]:
    """The decompressed bytes of a file."""
    try:
        with pa.input_stream(path.open("rb"), compression=compression_of(path)) as stream:
            yield stream
    except OSError as error:
        if error.errno:
            raise InputError(f"Cannot read {name}: {error.strerror}.") from error
        raise InputError(f"{name} is damaged or was cut short ({error}). Copy or export it again.") from error


def are_lines_rows(dialect: Dialect, sample: Sample) -> bool:
    return (
        "\n".encode(dialect.encoding) == b"\n"
        and dialect.top_lines <= bool(dialect.header)
        and not any("\n" in cell for row in [sample.columns, *sample.rows] for cell in row)
    )


class TextFile(Source):
    path: Path
    takes: tuple[str, ...] = ("delimiter", "encoding", "header", "skip_lines")

    def __init__(self, path: Path, name: str, dialect: Dialect, sample: Sample) -> None:
        self.path, self.name, self.dialect, self.sample = path, name, dialect, sample
        self.nbytes = None if compression_of(path) else path.stat().st_size

    @classmethod
    def sniffed(cls, path: Path, name: str, options: Options, like: Dialect | None = None) -> Self:
        with opened(path, name) as stream:
            parts = excerpts.from_stream(stream) if compression_of(path) else excerpts.from_file(path)
        return cls(path, name, *sniff(name, parts, options, like))

    @contextmanager
    def as_utf8(self) -> Iterator[pa.NativeFile]:
        with opened(self.path, self.name) as stream:
            try:
                yield pa.transcoding_input_stream(stream, self.dialect.encoding, "utf-8")
            except UnicodeError as error:
                raise wrong_encoding(self.name, self.dialect.encoding) from error

    def pieces(self, recipe: Recipe, threads: int) -> Iterator[Piece]:
        # Few blocks, since each has its own vocabulary to look up, but enough for every thread.
        size = (self.nbytes or 4 * self.path.stat().st_size) // (2 * threads) + 1
        with self.as_utf8() as stream:
            size = min(max(size, SMALLEST_BLOCK), LARGEST_BLOCK)
            yield from cut_into_lines(stream, self.dialect, self.name, size)

    def divide(self, request: Request) -> Division:
        split = FileSplit(self.name, self.content_stamp(self.path), str(self.path), dialect=self.dialect)
        return Division([split], request.recipe)

    @property
    def has_line_rows(self) -> bool:
        return compression_of(self.path) in HADOOP_COMPRESSIONS and are_lines_rows(self.dialect, self.sample)

    def __str__(self) -> str:
        return f"{self.name} ({self.dialect})"
