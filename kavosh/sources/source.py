"""What every kind of input offers: a sample to judge its layout by, its rows in pieces, and its splits for a job."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from types import MappingProxyType
from typing import NamedTuple

import pyarrow as pa

from kavosh.baskets.recipe import Recipe, find_columns
from kavosh.common.arrays import whole
from kavosh.common.files import Identity
from kavosh.common.phrases import counted
from kavosh.common.servers import Server
from kavosh.errors import OptionError, Place
from kavosh.sources.content import Content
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


def renamed_columns(columns: Sequence[str], given: Sequence[str], source: str) -> list[str]:
    """For --columns."""
    names = [name.strip() for each in given for name in each.split(",")]
    if len(names) != len(columns):
        raise OptionError(
            f"--columns gives {counted(len(names), 'name')}, and {source} has {counted(len(columns), 'column')}."
        )
    return names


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
    identities: Collection[Identity] = ()  # Of its files, which no result may replace.
    partition_columns: Sequence[str] = ()
    dialect: Dialect | None = None  # Of one file of text.
    is_filtered = False  # Whether it holds only the rows that --where keeps.
    takes: tuple[str, ...] = ()  # Which of the options that describe a file apply to this kind.

    @property
    def survey(self) -> Sample:
        """A sample from across the input, where that takes more work than one from its start."""
        return self.sample

    @abstractmethod
    def pieces(self, recipe: Recipe, threads: int) -> Iterator[Piece]: ...

    def members(self, partition_columns: Sequence[str] | None = None) -> list[Source]:
        """The parts whose samples stand for it. Those have these of its partition columns, or else all."""
        return [self]

    def divide(self, request: Request) -> Division:
        raise NotImplementedError

    @property
    def stored_bytes(self) -> int:
        """About how large it is, to choose a job's size by."""
        return 0

    def __str__(self) -> str:
        return self.name


class FileSource(Source):
    """One file. If it `has_ranges`, it reads only the rows that begin from byte `start` up to `end`."""

    has_ranges = False
    schema: pa.Schema | None = None
    column_names: Sequence[str] = ()  # All of them, where pieces have only those that are needed.

    def __init__(self, content: Content) -> None:
        self.content, self.name, self.start, self.end = content, content.name, 0, content.file.size
