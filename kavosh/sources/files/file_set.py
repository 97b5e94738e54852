"""Any number of files as one source. Some are examined, and their samples stand for all."""

import hashlib
import shutil
import sys
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from dataclasses import replace
from functools import cached_property

from kavosh.baskets.recipe import Recipe, fold
from kavosh.common import files
from kavosh.common.locations import Kind, Location
from kavosh.common.phrases import counted, listed
from kavosh.errors import InputError
from kavosh.options.options import Options
from kavosh.sources.content import Content, DataFile, reading
from kavosh.sources.dialect import Dialect
from kavosh.sources.files import drift
from kavosh.sources.files.listing import Listing, is_pipe
from kavosh.sources.files.partitions import Pruning, columns_of, partition_of
from kavosh.sources.files.reading import TableReader
from kavosh.sources.formats import open_file
from kavosh.sources.source import Division, FileSource, Piece, Request, Sample, Source, Split
from kavosh.sources.spans import FileSplit, Span, TableForm, divided
from kavosh.sources.text.file import TextFile
from kavosh.storage.globs import fixed_part
from kavosh.storage.schemes import Storage

# One writer makes all the files of a warehouse's table, so fewer need a look.
EXAMINED, EXAMINED_IN_A_TABLE = 64, 8


class FileSet(Source):
    def __init__(
        self, locations: list[Location], options: Options, storage: Storage, pruning: Pruning | None = None
    ) -> None:
        self.locations, self.options, self.storage = locations, options, storage
        self.copies: list[files.Temporary] = []
        listing = Listing(storage, pruning)
        found = [
            file for each in locations for file in ([self.copy_of(each)] if is_pipe(each) else listing.files_of(each))
        ]
        self.files, self.identities = [each for each in found if each.size], listing.seen
        self.is_table = any(each.partition or each.renamed for each in self.files)
        self.name = ", ".join(map(str, locations))
        if not found:
            problem = "has no partition that meets --where" if listing.has_pruned else "holds no files"
            raise InputError(f"{'' if listing.has_pruned else 'The folder '}{self.name} {problem}.")
        self.examined = self.examine(found[0].name if len(found) == 1 else self.name)
        self.leave_out_enclosing_folders()
        first = next(iter(self.examined.values()))
        self.recipe, self.takes, self.sample = first.recipe, first.takes, first.sample
        self.nbytes = self.stored_bytes if all(each.nbytes for each in self.examined.values()) else None

    def copy_of(self, pipe: Location) -> DataFile:
        """A sample is read first, and a table is read twice."""
        is_stdin = pipe.kind is Kind.STDIN
        copy, name = files.Temporary("".join(pipe.path.suffixes)), "standard input" if is_stdin else str(pipe)
        with (
            reading(name),
            nullcontext(sys.stdin.buffer) if is_stdin else pipe.path.open("rb") as stream,
            copy.path.open("wb") as file,
        ):
            shutil.copyfileobj(stream, file, 2**20)
        self.copies.append(copy)
        return Content.of_copy(copy.path, name).file

    def examine(self, name: str) -> dict[str, FileSource]:
        """By location, those with rows. Parts of a job's output are often empty, so one empty file is no error."""
        most = EXAMINED_IN_A_TABLE if self.is_table else EXAMINED
        count, filled, has_header = len(self.files), dict[str, FileSource](), False
        chosen = {round(step * (count - 1) / (most - 1)) for step in range(most)}
        chosen |= {max(range(count), key=lambda number: self.files[number].size, default=0)}
        like: Dialect | None = None
        for number, file in enumerate(self.files):
            content = Content(file, self.storage)
            is_stored = file.name.lower().endswith(".kavosh")  # Each has a recipe of its own to check.
            if is_stored or not filled or (number in chosen and content.is_direct):
                source = open_file(content, self.options, like)
                has_header |= bool(source.sample.has_header and source.sample.columns)
                if source.sample.rows:
                    filled[file.location], like = source, like or source.dialect
        if not filled:
            problem = "has a header but no rows" if has_header else "is empty"
            raise InputError(f"{name} {problem}, so there are no baskets. Check how it was made.")
        return filled

    def leave_out_enclosing_folders(self) -> None:
        """A folder above all that was named is a column only where a file has none of that name."""
        named = [partition_of(fixed_part(each.text)).items() for each in self.locations]
        self.enclosing = [name for name, _ in set.intersection(*map(set, named))]
        own = {fold(name) for each in self.examined.values() for name in each.sample.columns}
        shadowed = [name for name in self.enclosing if fold(name) in own]
        self.partition_columns = [
            name for name in columns_of([each.partition for each in self.files]) if name not in shadowed
        ]
        self.is_table = self.is_table and any(
            each.renamed or each.partition.keys() - {*self.enclosing} for each in self.files
        )

    @cached_property
    def form(self) -> TableForm:
        sources = list(self.examined.values())
        columns = {fold(name): name for each in reversed(sources) for name in each.sample.columns}
        ordered = dict.fromkeys(fold(name) for each in sources for name in each.sample.columns)
        like = next((each.dialect for each in sources if each.dialect), None)
        types = drift.common_spellings(each.schema for each in sources if each.schema)
        return TableForm([columns[name] for name in ordered], [*self.partition_columns], like, types, self.is_table)

    def members(self, partition_columns: Sequence[str] | None = None) -> list[Source]:
        """In a table, whose files may be tiny, the largest comes first."""
        shown = self.partition_columns if partition_columns is None else partition_columns
        sources = list(self.examined.values())
        if not (self.is_table or shown):
            return list(sources)
        sources.sort(key=lambda each: -each.content.file.size)
        return [Member(each, self.form.columns if self.is_table else each.sample.columns, shown) for each in sources]

    def whole(self, file: DataFile) -> Span:
        """A workbook is read from the text that it was written out as."""
        if source := self.examined.get(file.location):
            return Span(source.content.file, 0, source.content.file.size, source.dialect)
        return Span(file, 0, file.size)

    def pieces(self, recipe: Recipe, threads: int) -> Iterator[Piece]:
        try:
            yield from self.reader(recipe).pieces(map(self.whole, self.files), threads)
        finally:
            self.check_exported_unchanged()

    def reader(self, recipe: Recipe) -> TableReader:
        return TableReader(self.form, recipe, self.options, self.storage)

    def check_exported_unchanged(self) -> None:
        for file in self.files:
            if file.location in self.examined and self.examined[file.location].content.file.location != file.location:
                Content(file, self.storage).check_unchanged()

    @property
    def has_ranges(self) -> bool:
        return all(each.has_ranges for each in self.examined.values())

    @property
    def is_lines(self) -> bool:
        """Whether Hadoop could cut its files, and hand their lines over."""
        return all(isinstance(each, TextFile) and each.can_be_piped for each in self.examined.values())

    def divide(self, request: Request) -> Division:
        runs = divided(list(map(self.whole, self.files)), request.mappers, self.has_ranges)
        splits: list[Split] = [FileSplit(self.name, self.stamp, spans, self.form) for spans in runs]
        return Division(splits, request.recipe)

    @cached_property
    def stamp(self) -> str:
        """A pipe's copy is new on every run, whatever it holds."""
        digest = hashlib.sha256(
            repr([(each.name, each.size, each.modified, each.deleted) for each in self.files]).encode()
        )
        for copy in self.copies:
            with copy.path.open("rb") as file:
                digest.update(hashlib.file_digest(file, "sha256").digest())
        return digest.hexdigest()

    @property
    def stored_bytes(self) -> int:
        return sum(each.size for each in self.files)

    def __str__(self) -> str:
        first, others = next(iter(self.examined.values())), len(self.files) - 1
        where = f" where {self.options.where}" if self.is_filtered else ""
        if not self.is_table:
            return f"{first} and {counted(others, 'more file')}{where}" if others else f"{first}{where}"
        details = [counted(len(self.files), "file"), *([str(first.dialect)] if first.dialect else [])]
        details += [f"partitions: {listed(self.partition_columns)}"] if self.partition_columns else []
        return f"{self.name} ({'; '.join(details)}){where}"


class Member(Source):
    """An examined file, whose sample has all the table's `columns`, and these of its partition."""

    def __init__(self, source: FileSource, columns: list[str], partition_columns: Sequence[str]) -> None:
        self.source, self.name, self.takes, self.recipe = source, source.name, source.takes, source.recipe
        self.dialect = source.dialect
        self.partition = {name: source.content.file.partition.get(name) or "" for name in partition_columns}
        self.columns = [name for name in columns if fold(name) not in map(fold, self.partition)]
        self.sample = self.widened(source.sample)

    @cached_property
    def survey(self) -> Sample:
        return self.widened(self.source.survey)

    def widened(self, sample: Sample) -> Sample:
        """Rows of any number of cells have no columns to add to."""
        if any(len(row) != len(sample.columns) for row in sample.rows):
            return sample
        own = list(map(fold, sample.columns))
        places = [own.index(fold(name)) if fold(name) in own else None for name in self.columns]
        values = list(self.partition.values())
        rows = [["" if place is None else row[place] for place in places] + values for row in sample.rows]
        return replace(sample, columns=[*self.columns, *self.partition], rows=rows)

    def pieces(self, recipe: Recipe, threads: int) -> Iterator[Piece]:
        return self.source.pieces(recipe, threads)
