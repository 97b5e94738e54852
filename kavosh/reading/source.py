"""What every kind of input offers: a sample to judge its layout by, and its rows in pieces."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import pyarrow as pa

from kavosh import files
from kavosh.arrays import whole
from kavosh.errors import InputError, Place
from kavosh.reading.recipe import Recipe, find_columns

SAMPLE_ROWS, SAMPLE_CELLS = 1000, 20_000
ROWS_PER_PIECE = 2**18


@dataclass(frozen=True)
class Sample:
    """The first rows, as trimmed text. Without a header, the columns are named 1, 2, 3 and so on."""

    columns: list[str]
    rows: list[list[str]]
    has_header: bool = True
    list_columns: list[str] = field(default_factory=list)
    layout: str | None = None  # When the format itself says.
    by_spaces: bool = False
    was_onehot: bool = False  # A matrix, whose rows have become lists of its columns.

    def cells(self, column: str) -> list[str]:
        place = self.columns.index(column)
        return [row[place] for row in self.rows if place < len(row) and row[place]]


def numbered(width: int) -> list[str]:
    return [str(number + 1) for number in range(width)]


class Piece(ABC):
    """Some consecutive rows of a source."""

    source: str
    nbytes: int

    @property
    @abstractmethod
    def columns(self) -> Sequence[str]: ...

    @abstractmethod
    def read(self, columns: Sequence[str]) -> list[pa.Array]:
        """These columns, whatever their letter case."""

    @abstractmethod
    def place(self, row: int) -> Place:
        """Where a row is, for a message."""


class Records(Piece):
    def __init__(self, table: pa.Table | pa.RecordBatch, source: str, first_row: int = 1) -> None:
        self.table, self.source, self.first_row, self.nbytes = table, source, first_row, 0

    @property
    def columns(self) -> Sequence[str]:
        return self.table.column_names

    def read(self, columns: Sequence[str]) -> list[pa.Array]:
        return [whole(self.table[name]) for name in find_columns(columns, self.columns, self.source)]

    def place(self, row: int) -> Place:
        return Place(self.source, self.first_row + row, "row")


class Source(ABC):
    name: str
    sample: Sample
    nbytes: int | None = None  # What its pieces add up to, if that is known.
    path: Path | None = None
    copy: files.Temporary | None = None  # Keeps the file at `path` alive, if it is a copy.
    origin: Path | None = None  # The user's own file...
    stamp: tuple[int, ...] = ()  # ...and how it was before any of it was read.
    takes: tuple[str, ...] = ()  # Which of the options that describe a file apply to this kind.

    @abstractmethod
    def pieces(self, recipe: Recipe, threads: int) -> Iterator[Piece]: ...

    def check_unchanged(self) -> None:
        """A file that is cut short just seems to end, and one that is rewritten reads as a mixture."""
        if self.origin and files.stamp_of(self.origin) != self.stamp:
            raise InputError(f"{self.name} changed while it was being read. Run again once it is complete.")

    def __str__(self) -> str:
        return self.name
