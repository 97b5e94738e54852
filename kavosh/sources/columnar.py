"""Inputs that come as Arrow batches."""

import hashlib
from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

import pyarrow as pa

from kavosh.baskets import cells
from kavosh.baskets.recipe import Recipe
from kavosh.sources.content import Content
from kavosh.sources.source import (
    ROWS_PER_PIECE,
    Division,
    Piece,
    Records,
    Request,
    Sample,
    Source,
    rows_per_stretch,
    stretches,
)
from kavosh.sources.spans import FileSplit, Span, TableForm, divided

CELLS_PER_PIECE = 2**23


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
        spans, digest = [], hashlib.sha256()
        for number, batch in enumerate(self.batches(request.recipe)):
            with pa.ipc.new_stream(str(path := request.scratch / f"batch-{number}.arrow"), batch.schema) as writer:
                writer.write(batch)
            digest.update(path.read_bytes())
            spans.append(Span(file := Content.of_copy(path, self.name).file, 0, file.size))
        form = TableForm([], [], None, {}, evolves=False)
        runs = divided(spans, request.mappers, can_cut=False)
        return Division([FileSplit(self.name, digest.hexdigest(), run, form) for run in runs], request.recipe)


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


def table_of_records(records: list[dict[str, object]]) -> pa.Table:
    names = dict.fromkeys(name for record in records for name in record)
    return pa.table({str(name): array_of([record.get(name) for record in records]) for name in names})


def array_of(values: list[object]) -> pa.Array:
    """Values of one type keep it. Mixed ones, which Arrow cannot hold, become text."""
    try:
        return pa.array(values, from_pandas=True)
    except pa.ArrowException, OverflowError:
        if any(isinstance(value, cells.NESTED) for value in values):
            lists = [value if isinstance(value, list | tuple | set | frozenset) else [value] for value in values]
            return pa.array([[cells.item_text(each) for each in items] for items in lists], pa.list_(pa.string()))
        return pa.array([cells.text_of(value) for value in values])
