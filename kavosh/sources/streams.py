"""Arrow data that may be larger than the memory: a pyarrow Dataset, or any stream of batches."""

from collections.abc import Iterator
from itertools import chain
from typing import Any

import pyarrow as pa

from kavosh.baskets.recipe import Recipe, find_columns
from kavosh.common import files
from kavosh.sources.columnar import Batches, Table
from kavosh.sources.content import reading
from kavosh.sources.source import ROWS_PER_PIECE, SAMPLE_ROWS, Source


class Dataset(Batches):
    def __init__(self, dataset: Any, name: str) -> None:
        self.dataset, self.name = dataset, name

    def batches(self, recipe: Recipe | None) -> Iterator[pa.Table]:
        columns = None
        if recipe and recipe.item is not None:
            columns = list(dict.fromkeys(find_columns(recipe.needed_columns, self.dataset.schema.names, self.name)))
        with reading(self.name):
            batches = self.dataset.to_batches(columns=columns, batch_readahead=2, fragment_readahead=2)
            yield from in_tables(batches, ROWS_PER_PIECE if recipe else 2 * SAMPLE_ROWS)


class Spooled(Batches):
    """A stream can be read only once, and a table's rows are needed twice."""

    def __init__(self, batches: Iterator[pa.RecordBatch], schema: pa.Schema, name: str) -> None:
        self.copy, self.name = files.Temporary(".arrows"), name
        with pa.ipc.new_stream(str(self.copy.path), schema, options=pa.ipc.IpcWriteOptions(compression="lz4")) as file:
            for batch in batches:
                file.write(batch)

    def batches(self, recipe: Recipe | None) -> Iterator[pa.Table]:
        with pa.OSFile(str(self.copy.path)) as file:
            yield from in_tables(pa.ipc.open_stream(file), ROWS_PER_PIECE)

    @property
    def stored_bytes(self) -> int:
        return self.copy.path.stat().st_size


def from_stream(stream: Any, name: str, budget: int) -> Source:
    with reading(name):
        reader, held, size = pa.RecordBatchReader.from_stream(stream), [], 0
        for batch in reader:
            held.append(batch)
            if (size := size + batch.nbytes) > budget:
                return Spooled(chain(held, reader), reader.schema, name)
    return Table(pa.Table.from_batches(held, reader.schema), name)


def in_tables(batches: Iterator[pa.RecordBatch], rows: int) -> Iterator[pa.Table]:
    """Small batches are joined, since each has a cost of its own."""
    waiting, size = [], 0
    for batch in batches:
        waiting.append(batch)
        if (size := size + len(batch)) >= rows:
            yield pa.Table.from_batches(waiting)
            waiting, size = [], 0
    if waiting:
        yield pa.Table.from_batches(waiting)
