"""Inputs that come as Arrow tables: Parquet, Arrow files, and tables in memory."""

import math
import re
from abc import abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from itertools import islice
from pathlib import Path

import pyarrow as pa

from kavosh.baskets import cells
from kavosh.baskets.recipe import Recipe, find_columns
from kavosh.errors import InputError
from kavosh.sources.source import (
    ROWS_PER_PIECE,
    SAMPLE_ROWS,
    Division,
    FileSplit,
    Piece,
    Records,
    Request,
    Sample,
    Source,
    Split,
    rows_per_stretch,
    stretches,
)

CELLS_PER_PIECE = 2**23
CELLS_SURVEYED = 2**21
BYTES_PER_PARQUET_SPLIT, MOST_PARQUET_SPLITS = 2**26, 8


def sample_of(table: pa.Table | pa.RecordBatch, has_header: bool = True) -> Sample:
    lists = [field.name for field in table.schema if cells.is_list(field.type)]
    rows: list[list[str]] = []
    for span in stretches(len(table), rows_per_stretch(table.num_columns)):
        rows += map(list, zip(*map(as_sample, table[span].columns), strict=True))
    return Sample(table.column_names, rows, has_header, lists)


def as_sample(column: pa.Array) -> list[str]:
    if pa.types.is_integer(column.type) or pa.types.is_decimal(column.type):  # Most of a warehouse, and quick.
        return cells.as_strings(column).to_pylist()
    return [cells.name_of(value) for value in column.to_pylist()]


def rows_per_piece(columns: int) -> int:
    return max(2**10, min(ROWS_PER_PIECE, CELLS_PER_PIECE // max(columns, 1)))


class Batches(Source):
    """A source of record batches."""

    @abstractmethod
    def batches(self, recipe: Recipe | None) -> Iterator[pa.RecordBatch | pa.Table]:
        """Without a recipe, only a sample is wanted."""

    @cached_property
    def sample(self) -> Sample:  # type: ignore[override]
        return next((sample_of(batch) for batch in self.batches(None) if len(batch)), Sample([], []))

    def pieces(self, recipe: Recipe, threads: int) -> Iterator[Piece]:
        row = 1
        for batch in self.batches(recipe):
            step = rows_per_piece(batch.num_columns)
            for start in range(0, len(batch), step):
                yield Records(batch.slice(start, step), self.name, row + start)
            row += len(batch)

    def divide(self, request: Request) -> Division:
        """Rows that are in no file are written out as Arrow files."""
        if self.path:
            return super().divide(request)
        splits: list[Split] = []
        for number, batch in enumerate(self.batches(request.recipe)):
            with pa.ipc.new_stream(str(path := request.scratch / f"batch-{number}.arrow"), batch.schema) as writer:
                writer.write(batch)
            splits.append(FileSplit(self.name, self.content_stamp(path), str(path)))
        return Division(splits, request.recipe)


class Table(Batches):
    def __init__(self, table: pa.Table, name: str, has_header: bool = True) -> None:
        self.table, self.name = table, name
        sample = sample_of(table, has_header)
        self.sample = replace(sample, is_whole=len(sample.rows) == len(table))

    def batches(self, recipe: Recipe | None) -> Iterator[pa.Table]:
        yield self.table

    @property
    def stored_bytes(self) -> int:
        return int(self.table.nbytes)


@contextmanager
def reading(name: str, format: str) -> Iterator[None]:
    try:
        yield
    except (OSError, pa.ArrowException) as error:
        if getattr(error, "errno", None):
            raise InputError(f"Cannot read {name}: {error}.") from error
        raise InputError(
            f"{name} is not {format}, or was cut short ({str(error).strip()}). Copy or export it again."
        ) from error


class ColumnarFile(Batches):
    path: Path

    def __init__(self, path: Path, name: str) -> None:
        self.path, self.name = path, name


class ParquetFile(ColumnarFile):
    part, parts = 0, 1  # Mappers divide the row groups.

    def divide(self, request: Request) -> Division:
        (whole_file,) = super().divide(request).splits
        assert isinstance(whole_file, FileSplit)
        return Division(in_parts(whole_file, self.stored_bytes / BYTES_PER_PARQUET_SPLIT), request.recipe)

    @cached_property
    def survey(self) -> Sample:
        """A row group can be entered only at its start."""
        import pyarrow.parquet as pq

        with reading(self.name, "a Parquet file"), pq.ParquetFile(self.path, buffer_size=2**16) as file:
            groups = sorted({0, file.num_row_groups // 2, file.num_row_groups - 1})
            size = max(CELLS_SURVEYED // (len(file.schema) * len(groups) ** 3), SAMPLE_ROWS)
            batches = [batch for group in groups for batch in islice(file.iter_batches(size, [group]), 1)]
            sample = sample_of(pa.Table.from_batches(batches, file.schema_arrow))
            return replace(sample, is_whole=len(sample.rows) == file.metadata.num_rows) if batches else self.sample

    def batches(self, recipe: Recipe | None) -> Iterator[pa.RecordBatch]:
        import pyarrow.parquet as pq

        with reading(self.name, "a Parquet file"):
            schema = pq.ParquetFile(self.path).schema
            wanted, as_codes = None, None
            if recipe and recipe.item is not None:
                wanted = find_columns(recipe.needed_columns, schema.to_arrow_schema().names, self.name)
                # Items are mostly stored as codes already, and need not become strings on the way.
                as_codes = [leaf.path for leaf in schema if re.match(rf"{re.escape(wanted[0])}(\.|$)", leaf.path)]
            with pq.ParquetFile(self.path, read_dictionary=as_codes, page_checksum_verification=True) as file:
                size = rows_per_piece(len(wanted or schema)) if recipe else SAMPLE_ROWS
                # A batch that spanned row groups would span their dictionaries too.
                for group in range(*(file.num_row_groups * end // self.parts for end in (self.part, self.part + 1))):
                    yield from file.iter_batches(size, [group], wanted and list(dict.fromkeys(wanted)))


def in_parts(file: FileSplit, wanted: float) -> list[Split]:
    parts = min(math.ceil(wanted), MOST_PARQUET_SPLITS)
    return [replace(file, part=part, parts=parts) for part in range(parts)]


class ArrowFile(ColumnarFile):
    def batches(self, recipe: Recipe | None) -> Iterator[pa.RecordBatch]:
        with reading(self.name, "an Arrow file"), pa.OSFile(str(self.path)) as file:
            if file.read_at(6, 0) == b"ARROW1":
                reader = pa.ipc.open_file(file)
                yield from map(reader.get_batch, range(reader.num_record_batches))
            else:
                file.seek(0)
                yield from pa.ipc.open_stream(file)


def table_of_records(records: list[dict[str, object]]) -> pa.Table:
    names = dict.fromkeys(name for record in records for name in record)
    return pa.table({str(name): array_of([record.get(name) for record in records]) for name in names})


def array_of(values: list[object]) -> pa.Array:
    """Values of one type keep it. Mixed ones, which Arrow cannot hold, become text."""
    try:
        return pa.array(values, from_pandas=True)
    except (pa.ArrowException, OverflowError):
        if any(isinstance(value, cells.NESTED) for value in values):
            lists = [value if isinstance(value, list | tuple | set | frozenset) else [value] for value in values]
            return pa.array([[cells.item_text(each) for each in items] for items in lists], pa.list_(pa.string()))
        return pa.array([cells.text_of(value) for value in values])
