"""Inputs in HDFS. The driver reads a sample of the first file, to settle the recipe, and tasks read the rest."""

from collections.abc import Iterator

import pyarrow as pa

from kavosh.baskets.recipe import Recipe
from kavosh.common import hdfs
from kavosh.common.locations import Location, compression_of, format_of
from kavosh.errors import InputError
from kavosh.options.options import Options
from kavosh.sources.columnar import in_parts
from kavosh.sources.dialect import Dialect
from kavosh.sources.formats import FORMATS, PARQUET_FORMATS, open_file
from kavosh.sources.source import Division, FileSplit, Piece, Request, Sample, Source, Split
from kavosh.sources.text import excerpts
from kavosh.sources.text.file import HADOOP_COMPRESSIONS, TextFile, are_lines_rows
from kavosh.sources.text.sniffing import sniff

# Each mapper copies its whole Parquet file, so few share one.
BYTES_PER_PARQUET_SPLIT = 2**28


class RemoteFiles(Source):
    """Files that are all written like the `first`."""

    def __init__(self, first: hdfs.Listed, listed: list[hdfs.Listed], options: Options, shell: hdfs.Shell) -> None:
        self.name, self.listed, self.dialect = first.location, listed, None
        if format_of(self.name) in FORMATS:
            with hdfs.fetched(self.name, shell) as copy:
                source = open_file(copy, self.name, options)
                self.sample, self.recipe, self.takes = source.sample, source.recipe, source.takes
        else:
            self.dialect, self.sample = self.sniffed(options, shell)
            self.takes = TextFile.takes

    def sniffed(self, options: Options, shell: hdfs.Shell) -> tuple[Dialect, Sample]:
        compression = compression_of(self.name)
        try:
            with shell.opened(self.name) as stream:
                start = excerpts.from_stream(pa.input_stream(stream, compression=compression))
        except OSError as error:
            raise InputError(f"{self.name} is damaged or was cut short ({error}). Copy it again.") from error
        dialect, sample = sniff(self.name, start, options, None)
        if start.reaches_end or compression or not dialect.header:
            return dialect, sample
        tail = shell.run("-tail", hdfs.literal(self.name)).encode(dialect.encoding, "replace")
        return sniff(self.name, excerpts.Excerpts(start.head, [*start.later, tail], reaches_end=True), options, None)

    def pieces(self, recipe: Recipe, threads: int) -> Iterator[Piece]:
        raise InputError(f"{self.name} can be read only by a job. Add --runner hadoop.")

    def divide(self, request: Request) -> Division:
        splits: list[Split] = []
        for file in self.listed:
            split = FileSplit(file.location, f"{file.size} {file.modified}", file.location, like=self.dialect)
            is_parquet = format_of(file.location) in PARQUET_FORMATS
            splits += in_parts(split, file.size / BYTES_PER_PARQUET_SPLIT) if is_parquet else [split]
        return Division(splits, request.recipe)

    @property
    def stored_bytes(self) -> int:
        return sum(file.size for file in self.listed)

    @property
    def has_line_rows(self) -> bool:
        is_readable = all(compression_of(file.location) in HADOOP_COMPRESSIONS for file in self.listed)
        return self.dialect is not None and is_readable and are_lines_rows(self.dialect, self.sample)

    def __str__(self) -> str:
        first = f"{self.name} ({self.dialect})" if self.dialect else self.name
        return f"{first} and {len(self.listed) - 1:,} more" if len(self.listed) > 1 else first


def open_remote(locations: list[Location], options: Options, shell: hdfs.Shell) -> list[Source]:
    named = [location.text for location in locations]
    listed = [file for file in shell.files(named) if file.size]
    formats = {format_of(file.location) for file in listed}
    if formats & FORMATS.keys() and formats - FORMATS.keys():
        raise InputError(
            f"{' '.join(named)} mixes text with {min(formats & FORMATS.keys())} files. Name one kind with a glob."
        )
    if ".kavosh" in formats:  # Each has a recipe of its own to check.
        return [RemoteFiles(file, [file], options, shell) for file in listed]
    for file in listed:
        if (source := RemoteFiles(file, listed, options, shell)).sample.rows:
            return [source]
    raise InputError(f"{' '.join(named)} is empty, so there are no baskets. Check how it was made.")
