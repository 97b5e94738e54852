"""How a mapper reads its split of the input: as lines of text, or as lines of a manifest."""

from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import IO

import pyarrow as pa

from kavosh.baskets.recipe import fold
from kavosh.common import hdfs
from kavosh.common.locations import Location
from kavosh.errors import InputError
from kavosh.sources.columnar import ParquetFile
from kavosh.sources.dialect import Dialect
from kavosh.sources.formats import open_file
from kavosh.sources.source import FileSplit, Piece, Sample, Source, Split
from kavosh.sources.text.file import LARGEST_BLOCK, TextFile
from kavosh.sources.text.lines import Lines, cut_into_lines, wrong_encoding
from kavosh.stages.task import JobTask


def pieces_of_text(stream: IO[bytes], dialect: Dialect, name: str, is_at_start: bool) -> Iterator[Piece]:
    if dialect.encoding != "utf-8":
        stream = pa.transcoding_input_stream(pa.input_stream(stream), dialect.encoding, "utf-8")
    try:
        # The header is known by its text, since only some of a folder's parts may have it.
        for piece in cut_into_lines(stream, replace(dialect, top_lines=0), name, LARGEST_BLOCK):
            if piece.first_line == 1 and dialect.header and is_at_start:
                refuse_another_header(piece)
            yield piece
    except UnicodeError as error:
        raise wrong_encoding(name, dialect.encoding) from error


def refuse_another_header(piece: Lines) -> None:
    known = set(map(fold, piece.columns))
    for line, cells in piece.dialect.split(piece.data[: 2**16].decode(errors="replace")):
        if len(known & set(map(fold, cells))) > len(cells) / 2:
            raise InputError(
                f" is a header, but the first file has {piece.dialect.header!r}. "
                "The files of a job in HDFS must be written alike.",
                piece.place_of_line(line - 1),
            )
        return


def pieces_of_split(split: Split, task: JobTask) -> Iterator[Piece]:
    recipe, threads = task.spec.row_recipe, task.options.thread_count
    if not isinstance(split, FileSplit):
        from kavosh.stores.key_ranges import QuerySplit
        from kavosh.stores.query import Query

        server = task.store("input")
        assert isinstance(split, QuerySplit) and server
        yield from Query(server, split.name, split.relation, split.stamp).pieces(recipe, threads)
        return
    is_remote = Location(split.location).scheme
    with hdfs.fetched(split.location, hdfs.in_task()) if is_remote else nullcontext(Path(split.location)) as path:
        yield from open_split(split, path, task).pieces(recipe, threads)


def open_split(split: FileSplit, path: Path, task: JobTask) -> Source:
    if split.dialect:
        return TextFile(path, split.name, split.dialect, Sample([], []))
    source = open_file(path, split.name, task.options, split.like)
    if isinstance(source, ParquetFile):
        source.part, source.parts = split.part, split.parts
    return source
