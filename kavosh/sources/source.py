"""What every kind of input offers: a sample to judge its layout by, its rows in pieces, and its splits for a job."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from types import MappingProxyType
from typing import NamedTuple

import pyarrow as pa

from kavosh.baskets.recipe import Recipe, find_columns
from kavosh.common import files
from kavosh.common.arrays import whole
from kavosh.common.servers import Server
from kavosh.errors import InputError, Place
from kavosh.sources.dialect import Dialect

SAMPLE_ROWS = 1000
STRETCH_ROWS, STRETCH_CELLS = 700, 7000
ROWS_PER_PIECE = 2**18


@dataclass(frozen=True)
class Sample:
    """Stretches of rows, as trimmed text. Without a header, the columns are named 1, 2, 3 and so on."""

    columns: list[str]
    rows: list[list[str]]
    has_header: bool = True
    list_columns: list[str] = field(default_factory=list)
    layout: str | None = None  # When the format itself says.
    by_spaces: bool = False
    was_onehot: bool = False  # A matrix, whose rows have become lists of its columns.
    is_whole: bool = False

    def cells(self, column: str) -> list[str]:
        place = self.columns.index(column)
        return [row[place] for row in self.rows if place < len(row) and row[place]]


def rows_per_stretch(width: int) -> int:
    """Wide inputs get fewer rows, so that judging them stays quick."""
    return max(15, min(STRETCH_ROWS, STRETCH_CELLS // max(width, 1)))


def stretches(rows: int, most: int) -> list[slice]:
    """So many rows from the start, the middle and the end. If that is all of them, they are one stretch."""
    if rows <= 3 * most:
        return [slice(0, rows)]
    return [slice(start, start + most) for start in (0, (rows - most) // 2, rows - most)]


def numbered(width: int) -> list[str]:
    return [str(number + 1) for number in range(width)]


class Piece(ABC):
    """Some consecutive rows of a source."""

    source: str
    nbytes: int
    is_text = False  # Where a row of blanks may be no more than an empty line.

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


@dataclass(frozen=True)
class Split:
    """What one mapper reads. `stamp` changes whenever that does."""

    name: str
    stamp: str


@dataclass(frozen=True)
class FileSplit(Split):
    """A file, or one of its `parts`. Text has its own dialect, or one that it is `like`."""

    location: str
    part: int = 0
    parts: int = 1
    dialect: Dialect | None = None
    like: Dialect | None = None


class Request(NamedTuple):
    """For about so many splits. `scratch` is a folder for whatever has to be written out first."""

    recipe: Recipe
    mappers: int
    with_keys: bool
    scratch: Path


class Division(NamedTuple):
    """Splits, the recipe that reads their rows, and the rows that are in none of them, by reason."""

    splits: list[Split]
    recipe: Recipe
    skipped: Mapping[str, int] = MappingProxyType({})


class Source(ABC):
    name: str
    sample: Sample
    recipe: Recipe | None = None  # For stored baskets, the one that has been applied already.
    server: Server | None = None  # If tasks have to ask one for their rows.
    nbytes: int | None = None  # What its pieces add up to, if that is known.
    path: Path | None = None
    copy: files.Temporary | None = None  # Keeps the file at `path` alive, if it is a copy.
    origin: Path | None = None  # The user's own file...
    stamp: tuple[int, ...] = ()  # ...and how it was before any of it was read.
    is_filtered = False  # Whether it holds only the rows that --where keeps.
    takes: tuple[str, ...] = ()  # Which of the options that describe a file apply to this kind.

    @property
    def survey(self) -> Sample:
        """A sample from across the input, where that takes more work than one from its start."""
        return self.sample

    @abstractmethod
    def pieces(self, recipe: Recipe, threads: int) -> Iterator[Piece]: ...

    def divide(self, request: Request) -> Division:
        """A file is one split, unless its format can do better."""
        assert self.path
        return Division([FileSplit(self.name, self.content_stamp(self.path), str(self.path))], request.recipe)

    def content_stamp(self, path: Path) -> str:
        if self.origin:
            return repr(self.stamp)
        with path.open("rb") as copy:  # It is new on every run, whatever it holds.
            return hashlib.file_digest(copy, "sha256").hexdigest()

    @property
    def stored_bytes(self) -> int:
        """About how large it is, to choose a job's size by."""
        return self.path.stat().st_size if self.path else 0

    @property
    def has_line_rows(self) -> bool:
        """Whether each line is a row that reads the same in any split, so that Hadoop may cut it anywhere."""
        return False

    def check_unchanged(self) -> None:
        """A file that is cut short just seems to end, and one that is rewritten reads as a mixture."""
        if self.origin and files.stamp_of(self.origin) != self.stamp:
            raise InputError(f"{self.name} changed while it was being read. Run again once it is complete.")

    def __str__(self) -> str:
        return self.name
