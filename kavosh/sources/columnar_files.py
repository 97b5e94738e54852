"""Parquet, ORC and Arrow files. Only the columns that a recipe needs are read."""

import re
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import accumulate, islice
from typing import Any

import numpy as np
import pyarrow as pa
lazy import pyarrow.parquet as pq
lazy from pyarrow import orc

from kavosh.baskets.recipe import Recipe, fold
from kavosh.common import arrays
from kavosh.sources.columnar import Batches, rows_per_piece, sample_of
from kavosh.sources.content import Content, reading
from kavosh.sources.source import SAMPLE_ROWS, FileSource, Piece, Records, Sample, renamed_columns

CELLS_SURVEYED = 2**21
# Reading a column in steps of this size bounds the memory, however large its row group is.
BUFFER_BYTES = 2**20


class ColumnarFile(FileSource, Batches):
    """`given_names` are those of --columns."""

    takes: tuple[str, ...] = ("columns", "format")
    format: str
    first_row = 0  # Of its range.

    def __init__(self, content: Content, given_names: Sequence[str] = ()) -> None:
        super().__init__(content)
        self.given_names, self.names = given_names, dict[str, str]()

    @abstractmethod
    def stored_batches(self, recipe: Recipe | None) -> Iterator[pa.RecordBatch | pa.Table]:
        """With the columns under the names that the file has. It must first call `projection`."""

    def projection(self, schema: pa.Schema, recipe: Recipe | None) -> list[str] | None:
        """The columns to read, with the items first. Where one is missing, all are, for the message to list."""
        renamed, stored = self.content.file.renamed, schema.names
        if renamed:  # Any other has been dropped from the table.
            self.names = {name: renamed[name] for name in stored if name in renamed}
        elif self.given_names:
            self.names = dict(zip(stored, renamed_columns(stored, self.given_names, self.name), strict=True))
        self.column_names = list(self.names.values()) or stored
        if recipe and recipe.item is not None:
            pairs = [(fold(self.names.get(name, name)), name) for name in self.names or stored]
            needed = list(map(fold, recipe.needed_columns))
            if set(needed) <= {*dict(pairs), *map(fold, self.content.file.partition)}:
                return [name for each in dict.fromkeys(needed) for folded, name in pairs if folded == each] or None
        return list(self.names) if renamed else None

    def with_names(self, batch: Any) -> Any:
        return batch.rename_columns([self.names[name] for name in batch.column_names]) if self.names else batch

    def batches(self, recipe: Recipe | None) -> Iterator[pa.RecordBatch | pa.Table]:
        with reading(self.name, self.format):
            for batch in map(self.with_names, self.stored_batches(recipe)):
                self.schema = batch.schema
                yield batch

    def pieces(self, recipe: Recipe, threads: int) -> Iterator[Piece]:
        deleted = np.array(self.content.file.deleted, np.int64)
        for piece in super().pieces(recipe, threads):
            assert isinstance(piece, Records)
            piece.first_row += self.first_row
            if len(deleted):
                rows = piece.first_row - 1 + np.arange(len(piece.table))
                piece.table = piece.table.filter(arrays.to_arrow(~np.isin(rows, deleted)))
            yield piece

    def own_groups(self, sizes: list[int]) -> list[int]:
        """The row groups or stripes of its range, as if the bytes were spread evenly over these sizes."""
        total, size = sum(sizes) or 1, self.content.file.size
        before = list(accumulate(sizes, initial=0))
        own = [
            group
            for group, rows in enumerate(sizes)
            if rows and self.start <= (before[group] + rows // 2) * size // total < self.end
        ]
        self.first_row = before[own[0]] if own else 0
        return own


class ParquetFile(ColumnarFile):
    format = "a Parquet file"

    @property
    def has_ranges(self) -> bool:  # type: ignore[override]
        return self.content.can_seek

    @cached_property
    def survey(self) -> Sample:
        """A row group can be entered only at its start."""
        with reading(self.name, self.format), self.content.open() as stream:
            file = pq.ParquetFile(stream, buffer_size=2**16, pre_buffer=False)
            groups, columns = (
                sorted({0, file.num_row_groups // 2, file.num_row_groups - 1}),
                self.projection(file.schema_arrow, None),
            )
            size = max(CELLS_SURVEYED // (len(file.schema) * len(groups) ** 3), SAMPLE_ROWS)
            if not (
                batches := [batch for group in groups for batch in islice(file.iter_batches(size, [group], columns), 1)]
            ):
                return self.sample
            sample = sample_of(self.with_names(pa.Table.from_batches(batches)))
            return replace(sample, is_whole=len(sample.rows) == file.metadata.num_rows)

    def stored_batches(self, recipe: Recipe | None) -> Iterator[pa.RecordBatch]:
        with self.content.open() as stream:
            settings: dict[str, Any] = {"page_checksum_verification": True, "pre_buffer": False}
            file = pq.ParquetFile(stream, **settings)
            metadata, wanted = file.metadata, self.projection(file.schema_arrow, recipe)
            if not self.content.is_small or metadata.num_rows > 2**15:
                # Items are mostly stored as codes already, and need not become strings on the way.
                items = re.escape(wanted[0]) if wanted and recipe and recipe.item is not None else "$^"
                as_codes = [leaf.path for leaf in file.schema if re.match(rf"{items}(\.|$)", leaf.path)]
                buffer = BUFFER_BYTES if wanted else 2**16
                file = pq.ParquetFile(
                    stream, metadata=metadata, read_dictionary=as_codes, buffer_size=buffer, **settings
                )
            size = min(rows_per_piece(len(wanted or file.schema)) if recipe else SAMPLE_ROWS, metadata.num_rows or 1)
            # A batch that spanned row groups would span their dictionaries too.
            for group in self.own_groups(
                [metadata.row_group(each).num_rows for each in range(metadata.num_row_groups)]
            ):
                yield from file.iter_batches(size, [group], wanted, use_threads=not self.content.is_small)


class OrcFile(ColumnarFile):
    format = "an ORC file"

    @property
    def has_ranges(self) -> bool:  # type: ignore[override]
        return self.content.can_seek

    def stored_batches(self, recipe: Recipe | None) -> Iterator[pa.RecordBatch]:
        with self.content.open() as stream:
            file = orc.ORCFile(stream)
            wanted, stripes = self.projection(file.schema, recipe), self.own_groups([1] * file.nstripes)
            if self.first_row:  # The footer does not say how long each stripe is, and only messages need to know.
                self.name, self.first_row = f"{self.name} (from stripe {self.first_row + 1})", 0
            for stripe in stripes:
                yield file.read_stripe(stripe, wanted)


class ArrowFile(ColumnarFile):
    format = "an Arrow file"

    def stored_batches(self, recipe: Recipe | None) -> Iterator[pa.RecordBatch]:
        with self.content.open() as file:
            if self.content.start.startswith(b"ARROW1"):
                reader = pa.ipc.open_file(file)
                batches = map(reader.get_batch, range(reader.num_record_batches))
            else:
                batches = reader = pa.ipc.open_stream(file)
            self.projection(reader.schema, None)
            yield from batches
