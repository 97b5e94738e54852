"""Read spans of files as the rows of one table, with their partitions' columns. Every runner does it this way."""

import zlib
from bisect import bisect_right
from collections.abc import Generator, Iterable, Iterator, Sequence
from itertools import accumulate, batched, chain, groupby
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
# Handing one over between threads would cost as much as reading it.
FILES_IN_ONE_GO = 8
BYTES_JOINED = 2**23


class TableReader:
    def __init__(self, form: TableForm, recipe: Recipe, options: Options, storage: Storage) -> None:
        self.form, self.recipe, self.options, self.storage = form, recipe, options, storage
        used = {*map(fold, [*recipe.needed_columns, *recipe.ignored, *(each.name for each in recipe.attributes)])}
        self.supplied = {fold(name): name for name in form.partition_columns if fold(name) in used}
        is_plain_log = recipe.layout == "log" and not (
            recipe.particulars.where or recipe.particulars.time or recipe.extras.of_each_row
        )
        self.keys = set(map(fold, recipe.basket if is_plain_log else ()))
        self.known = set(map(fold, form.columns))
        self.may_lack = self.known - set(map(fold, recipe.named_columns)) if form.evolves else set()

    def pieces(self, spans: Iterable[Span], threads: int) -> Iterator[Piece]:
        for are_small, run in groupby(spans, lambda span: span.file.size <= SMALL_FILE):
            own = list(run)
            if not are_small or len(own) == 1:
                yield from (piece for span in own for piece in self.pieces_of(span, threads))
                continue
            is_local = self.storage.system_of(own[0].file.location) is LOCAL
            together = batched(own, min(FILES_IN_ONE_GO, len(own) // FETCHED_AT_ONCE + 1), strict=False)
            read = in_threads(self.all_pieces_of, together, threads if is_local else FETCHED_AT_ONCE)
            yield from joined(chain.from_iterable(read))

    def all_pieces_of(self, spans: Iterable[Span]) -> list[Piece]:
        return [piece for span in spans for piece in self.pieces_of(span, 1)]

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
                yield piece if is_plain and not self.supplied else InTable([piece], [span.file.partition], self)
        finally:
            content.check_unchanged()

    def check_columns(self, columns: Sequence[str], name: str) -> None:
        """For a file that was not examined: one column more may change what its rows mean."""
        if self.form.columns and self.recipe.layout in ("table", "log"):
            new = [each for each in columns if fold(each) not in self.known]
            if telling := [each for each in new if self.recipe.layout == "table" or is_quantity_name(each)]:
                raise InputError(f"{name} and the first file differ in their columns: {listed(telling)}.")


class InTable(Piece):
    """Pieces of files, with the columns and the spellings of their table.

    Those of small files come several together, since each would cost as much as a large one.
    """

    def __init__(self, parts: list[Piece], partitions: list[Partition], reader: TableReader) -> None:
        self.parts, self.partitions, self.reader, self.starts = parts, partitions, reader, [0]
        self.source, self.nbytes, self.is_text = parts[0].source, sum(each.nbytes for each in parts), parts[0].is_text

    @property
    def columns(self) -> Sequence[str]:
        return self.parts[0].columns

    def read(self, columns: Sequence[str]) -> list[pa.Array]:
        constants = {name: values for name in columns if (values := self.constants(name)) is not None}
        own = [name for name in columns if name not in constants] or [self.columns[0]]
        read = [part.read(own) for part in self.parts]
        lengths = [len(each[0]) for each in read]
        self.starts = [0, *accumulate(lengths)]
        found = {
            name: drift.respelled(
                pa.concat_arrays(parts) if parts[1:] else parts[0], self.reader.form.types.get(fold(name), "")
            )
            for name, *parts in zip(own, *read, strict=True)
        }
        if constants:
            numbers = arrays.to_arrow(np.repeat(np.arange(len(lengths), dtype=np.int32), lengths))
        for name, values in constants.items():
            # A key's column stays as codes, so that each value is tidied once.
            is_key = fold(name) in self.reader.keys and not values.null_count
            found[name] = (
                pa.DictionaryArray.from_arrays(numbers, values, safe=False) if is_key else values.take(numbers)
            )
        return [found[name] for name in columns]

    def constants(self, name: str) -> pa.Array | None:
        """For a column that is in none of the files, its value in each."""
        if name == PARTITION_MARK:
            return arrays.to_arrow(
                np.array([zlib.crc32(repr(sorted(each.items())).encode()) for each in self.partitions])
            )
        if own_name := self.reader.supplied.get(fold(name)):
            values = [each.get(own_name) for each in self.partitions]
            return arrays.texts([each or "" for each in values]) if all(values) else pa.array(values, pa.string())
        is_lacking = fold(name) in self.reader.may_lack and fold(name) not in map(fold, self.columns)
        return pa.nulls(len(self.parts), pa.string()) if is_lacking else None

    def place(self, row: int) -> Place:
        number = min(bisect_right(self.starts, row), len(self.parts)) - 1
        return self.parts[number].place(row - self.starts[number])


def joined(pieces: Iterable[Piece]) -> Iterator[Piece]:
    def form_of(piece: Piece) -> object:
        if not isinstance(piece, InTable):
            return id(piece)
        (part,) = piece.parts
        return part.table.schema if isinstance(part, Records) else (part.columns, getattr(part, "dialect", None))

    def fullness(piece: InTable) -> float:
        (part,) = piece.parts
        if isinstance(part, Records):
            return len(part.table) * max(part.table.num_columns / 32, 1) / ROWS_PER_PIECE
        return part.nbytes / BYTES_JOINED

    def as_one(alike: list[InTable]) -> InTable:
        return InTable([each.parts[0] for each in alike], [each.partitions[0] for each in alike], alike[0].reader)

    for _, alike in groupby(pieces, form_of):
        waiting, filled = [], 0.0
        for piece in alike:
            if not isinstance(piece, InTable):
                yield piece
                continue
            waiting.append(piece)
            if (filled := filled + fullness(piece)) >= 1:
                yield as_one(waiting)
                waiting, filled = [], 0
        if waiting:
            yield as_one(waiting)
