"""Read spans of files as the rows of one table, with their partitions' columns. Every runner does it this way."""

import zlib
from bisect import bisect_right
from collections.abc import Generator, Iterable, Iterator, Sequence
from itertools import accumulate, chain, groupby
from typing import IO

import numpy as np
import pyarrow as pa

from kavosh.baskets.recipe import PARTITION_MARK, Recipe, fold
from kavosh.common import arrays
from kavosh.common.parallel import in_threads
from kavosh.common.phrases import listed
from kavosh.errors import InputError, Place
from kavosh.options.options import Options
from kavosh.sources.column_names import is_quantity_name
from kavosh.sources.content import SMALL_FILE, Content
from kavosh.sources.files import drift
from kavosh.sources.files.partitions import Partition
from kavosh.sources.formats import reopen_file
from kavosh.sources.source import ROWS_PER_PIECE, Piece, Records
from kavosh.sources.spans import Span, TableForm
from kavosh.sources.text.file import TextFile
from kavosh.storage.schemes import LOCAL, Storage

# A small file elsewhere is mostly waited for.
FETCHED_AT_ONCE = 8
BYTES_JOINED = 2**23


class TableReader:
    def __init__(self, form: TableForm, recipe: Recipe, options: Options, storage: Storage) -> None:
        self.form, self.recipe, self.options, self.storage = form, recipe, options, storage
        used = {*map(fold, [*recipe.needed_columns, *recipe.ignored, *(each.name for each in recipe.attributes)])}
        self.supplied = {fold(name): name for name in form.partition_columns if fold(name) in used}
        self.known = set(map(fold, form.columns))
        self.may_lack = self.known - set(map(fold, recipe.named_columns)) if form.evolves else set()

    def pieces(self, spans: Iterable[Span], threads: int) -> Iterator[Piece]:
        for are_small, run in groupby(spans, lambda span: span.file.size <= SMALL_FILE):
            own = list(run)
            if not are_small or len(own) == 1:
                yield from (piece for span in own for piece in self.pieces_of(span, threads))
                continue
            fetchers = 1 if self.storage.system_of(own[0].file.location) is LOCAL else FETCHED_AT_ONCE
            yield from joined(chain.from_iterable(in_threads(self.all_pieces_of, own, fetchers)))

    def all_pieces_of(self, span: Span) -> list[Piece]:
        return list(self.pieces_of(span, 1))

    def pieces_of(self, span: Span, threads: int, piped: IO[bytes] | None = None) -> Generator[Piece]:
        """`piped` is what Hadoop has made of the span. Where that is not its lines, the file is not divided."""
        content = Content(span.file, self.storage)
        try:
            source = reopen_file(content, self.options, span.dialect, self.form.like, self.form.evolves)
            if piped and isinstance(source, TextFile) and source.can_be_piped:
                source.take_from(piped, span.start)
            elif source.has_ranges and not piped:
                source.start, source.end = span.start, span.end
            elif span.start:
                return
            for number, piece in enumerate(source.pieces(self.recipe, threads)):
                if number == 0 and not (span.dialect or self.form.evolves):
                    self.check_columns(source.column_names or piece.columns, content.name)
                # Lines of any number of cells are not read by their columns, and must stay as they are.
                is_plain = piece.is_text and self.recipe.layout == "baskets" and self.recipe.item is None
                yield piece if is_plain and not self.supplied else InTable(piece, span.file.partition, self)
        finally:
            content.check_unchanged()

    def check_columns(self, columns: Sequence[str], name: str) -> None:
        """For a file that was not examined: one column more may change what its rows mean."""
        if self.form.columns and self.recipe.layout in ("table", "log"):
            new = [each for each in columns if fold(each) not in self.known]
            if telling := [each for each in new if self.recipe.layout == "table" or is_quantity_name(each)]:
                raise InputError(f"{name} and the first file differ in their columns: {listed(telling)}.")


class InTable(Piece):
    """A piece of one file, with the columns and the spellings of its table."""

    def __init__(self, piece: Piece, partition: Partition, reader: TableReader) -> None:
        self.piece, self.partition, self.reader = piece, partition, reader
        self.source, self.nbytes, self.is_text = piece.source, piece.nbytes, piece.is_text

    @property
    def columns(self) -> Sequence[str]:
        return self.piece.columns

    def read(self, columns: Sequence[str]) -> list[pa.Array]:
        reader, present = self.reader, set(map(fold, self.piece.columns))
        constants: dict[str, str | int | None] = {}
        for name in columns:
            if name == PARTITION_MARK:
                constants[name] = zlib.crc32(repr(sorted(self.partition.items())).encode())
            elif fold(name) in reader.supplied:
                constants[name] = self.partition.get(reader.supplied[fold(name)])
            elif fold(name) not in present and fold(name) in reader.may_lack:
                constants[name] = None
        own = [name for name in columns if name not in constants] or [self.piece.columns[0]]
        found = dict(zip(own, self.piece.read(own), strict=True))
        rows, types = len(found[own[0]]), reader.form.types
        return [
            repeated(constants[name], rows)
            if name in constants
            else drift.respelled(found[name], types.get(fold(name), ""))
            for name in columns
        ]

    def place(self, row: int) -> Place:
        return self.piece.place(row)


def repeated(value: str | int | None, rows: int) -> pa.Array:
    if isinstance(value, int):
        return arrays.to_arrow(np.full(rows, value))
    return pa.nulls(rows, pa.string()) if value is None else pa.repeat(arrays.text(value), rows)


class Joined(Piece):
    """The pieces of many small files, which would each cost as much as a large one."""

    def __init__(self, parts: list[Piece]) -> None:
        self.parts, self.starts = parts, [0]
        self.source, self.nbytes, self.is_text = parts[0].source, sum(each.nbytes for each in parts), parts[0].is_text

    @property
    def columns(self) -> Sequence[str]:
        return self.parts[0].columns

    def read(self, columns: Sequence[str]) -> list[pa.Array]:
        found = [part.read(columns) for part in self.parts]
        self.starts = [0, *accumulate(len(each[0]) for each in found)]
        return [concatenated(column) for column in zip(*found, strict=True)]

    def place(self, row: int) -> Place:
        number = min(bisect_right(self.starts, row), len(self.parts)) - 1
        return self.parts[number].place(row - self.starts[number])


def concatenated(parts: Sequence[pa.Array]) -> pa.Array:
    """Respelling leaves as text the numbers that fit no common type."""
    if texts := [each.type for each in parts if each.type != parts[0].type]:
        is_list = hasattr(texts[0], "value_field")
        parts = [each.cast(pa.large_list(pa.string()) if is_list else pa.string()) for each in parts]
    return pa.concat_arrays(parts)


def joined(pieces: Iterable[Piece]) -> Iterator[Piece]:
    def form_of(piece: Piece) -> object:
        if not isinstance(piece, InTable):
            return id(piece)
        return piece.piece.table.schema if isinstance(piece.piece, Records) else piece.columns

    def fullness(piece: Piece) -> float:
        if isinstance(piece, InTable) and isinstance(piece.piece, Records):
            return len(piece.piece.table) * max(len(piece.columns) / 32, 1) / ROWS_PER_PIECE
        return piece.nbytes / BYTES_JOINED

    waiting: list[Piece] = []
    filled = 0.0
    for piece in pieces:
        if waiting and (filled >= 1 or form_of(piece) != form_of(waiting[0])):
            yield Joined(waiting) if len(waiting) > 1 else waiting[0]
            waiting, filled = [], 0
        waiting.append(piece)
        filled += fullness(piece)
    if waiting:
        yield Joined(waiting) if len(waiting) > 1 else waiting[0]
