"""Prepare an input for jobs. The driver reads a sample of it, to settle the recipe, and no more.

Plain text is left to Hadoop's own splits. Any other input is listed in a manifest, a line for each mapper.
"""

import hashlib
import json
import math
import posixpath
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

import pyarrow as pa

from kavosh import files
from kavosh.baskets import Baskets
from kavosh.errors import InputError, OptionError
from kavosh.mapreduce import hdfs
from kavosh.options import Options
from kavosh.reading.columnar import Batches, ParquetFile
from kavosh.reading.inputs import COLUMNAR, EXPORTED, format_of, locations_in, open_file
from kavosh.reading.reader import Input, settle
from kavosh.reading.recipe import Recipe
from kavosh.reading.sniffing import sniff
from kavosh.reading.source import Source
from kavosh.reading.stored import StoredFile
from kavosh.reading.text import COMPRESSIONS, TextFile, read_head
from kavosh.servers import Server, check_has_no_secret, kind_of
from kavosh.stores.inputs import check_no_query, sources_of

# Hadoop decompresses these with no native library.
SPLIT_SUFFIXES = (".gz", ".bz2")
# On Hadoop each mapper copies its whole Parquet file, so few share one.
BYTES_PER_PARQUET_PART, BYTES_PER_REMOTE_PART, MOST_PARQUET_PARTS = 2**26, 2**28, 8
BYTES_PER_BASKET = 40
# A log in text spells its basket's key again for each item.
LOG_VERBOSITY = 4


@dataclass
class Staged:
    """`local` holds links to the files that are on this machine, under plain names."""

    input: Input
    name: str
    by_manifest: bool
    nbytes: int = 0
    local: list[Path] = field(default_factory=list)
    remote: list[str] = field(default_factory=list)
    entries: list[dict[str, Any]] = field(default_factory=list)
    dialects: dict[str, dict[str, Any]] = field(default_factory=dict)
    names: dict[str, str] = field(default_factory=dict)
    servers: dict[str, Server] = field(default_factory=dict)
    skipped: dict[str, int] = field(default_factory=dict)
    # What changes whenever the input does.
    stamps: list[str] = field(default_factory=list)

    @property
    def basket_bytes(self) -> int:
        """About the size of the input, were it a line for each basket."""
        is_verbose = self.input.recipe.layout == "log" and not self.by_manifest
        return self.nbytes // LOG_VERBOSITY if is_verbose else self.nbytes

    def add(self, location: str, name: str, size: int, modified: object) -> None:
        is_parquet = issubclass(COLUMNAR.get(format_of(location), object), ParquetFile)
        each = BYTES_PER_REMOTE_PART if self.remote else BYTES_PER_PARQUET_PART
        parts = min(math.ceil(size / each), MOST_PARQUET_PARTS) if is_parquet else 1
        self.entries += [{"location": location, "name": name, "part": part, "parts": parts} for part in range(parts)]
        self.stamps.append(f"{size} {modified}")
        self.nbytes += size

    def share_out(self, mappers: int, with_keys: bool) -> Recipe:
        """Divide a PostgreSQL input, and return the recipe that mappers read their rows by."""
        if "input" not in self.servers:
            return self.input.row_recipe
        from kavosh.stores.key_ranges import share_out

        source: Any = self.input.sources[0]
        shares = share_out(source, self.input.recipe, mappers, with_keys)
        ((snapshot,),) = source.ask("SELECT pg_export_snapshot()")
        self.entries = [{"relation": each, "snapshot": snapshot, "name": source.name} for each in shares.relations]
        self.skipped, self.stamps = shares.skipped, [snapshot]
        return shares.recipe

    def write_manifest(self, path: Path, folder: str) -> None:
        """`folder` is where tasks find the local files."""
        entries = (
            entry | {"location": posixpath.join(folder, entry["location"])} if self.local else entry
            for entry in self.entries
        )
        path.write_text("".join(json.dumps(entry) + "\n" for entry in entries))


def stage(data: Any, options: Options, folder: Path, shell: hdfs.Shell | None, known: Recipe | None) -> Staged:
    locations = locations_in(data) or []
    for location in locations:
        check_has_no_secret(location)
    if any(map(kind_of, locations)):
        return stage_server(settle(sources_of(data, options), options, known), kind_of(locations[0]), options, folder)
    if shell and any("://" in location for location in locations):
        if not all("://" in location for location in locations):
            raise InputError("A job reads either local files or HDFS. Copy the local ones there: hadoop fs -put.")
        return stage_remote(locations, options, shell, known)
    if isinstance(data, Baskets):
        data.write(stored := folder.with_name("baskets.kavosh"))
        return replace(stage_local(settle(sources_of(stored, options), options), folder), name=data.name)
    return stage_local(settle(sources_of(data, options), options, known), folder)


def stage_server(input: Input, kind: str | None, options: Options, folder: Path) -> Staged:
    source: Any = input.sources[0]
    if kind == "postgresql":
        from kavosh.stores.key_ranges import estimated_bytes

        return Staged(input, input.name, True, estimated_bytes(source), servers={"input": source.server})
    if options.reducer_store:
        raise OptionError(f"{input.name} is a reducer store already, so --reducer-store has nothing to publish.")
    if options.mapper_store:
        raise OptionError(f"{input.name} holds collapsed baskets, so --mapper-store has nothing to collapse.")
    if options.algorithm != "kavosh":  # Only Kavosh's rule nodes read from Redis.
        return stage_local(input, folder)
    baskets = sum(batch.baskets for batch in source.listed)
    return Staged(input, input.name, False, baskets * BYTES_PER_BASKET, servers={"reducer_store": source.store.server})


def can_be_split(source: Source) -> bool:
    """Whether each line is a row that reads the same in any split."""
    if not isinstance(source, TextFile):
        return False
    dialect, suffix = source.dialect, Path(source.name).suffix.lower()
    return (
        (suffix in SPLIT_SUFFIXES or suffix not in COMPRESSIONS)
        and "\n".encode(dialect.encoding) == b"\n"
        and dialect.top_lines <= bool(dialect.header)
        and not any("\n" in cell for row in [source.sample.columns, *source.sample.rows] for cell in row)
    )


def stage_local(input: Input, folder: Path) -> Staged:
    staged = Staged(input, input.name, by_manifest=not all(map(can_be_split, input.sources)))
    folder.mkdir()
    for source in input.sources:
        for path in [source.path] if source.path else written_out(source, input, folder):
            # Hadoop reads commas, brackets and spaces in a path as syntax.
            suffix = path.suffix.lower()
            ending = format_of(path.name) * (not isinstance(source, TextFile)) + suffix * (suffix in COMPRESSIONS)
            link = folder / f"{len(staged.local):05}{ending}"
            link.symlink_to(path.resolve())
            staged.local.append(link)
            staged.add(link.name, source.name, path.stat().st_size, stamp_of(path, source))
            staged.names[link.name] = source.name
            if isinstance(source, TextFile):
                staged.dialects[link.name] = asdict(source.dialect)
    return staged


def stamp_of(path: Path, source: Source) -> object:
    if source.path and not source.copy:
        return path.stat().st_mtime_ns
    with path.open("rb") as copy:  # It is new on every run, whatever it holds.
        return hashlib.file_digest(copy, "sha256").hexdigest()


def written_out(source: Source, input: Input, folder: Path) -> Iterator[Path]:
    """Objects in memory, as Arrow files."""
    assert isinstance(source, Batches)
    for number, batch in enumerate(source.batches(input.row_recipe)):
        path = folder.with_name(f"batch-{number}.arrow")
        with pa.ipc.new_stream(str(path), batch.schema) as writer:
            writer.write(batch)
        yield path


def stage_remote(locations: list[str], options: Options, shell: hdfs.Shell, known: Recipe | None) -> Staged:
    check_no_query(options)
    listed = [each for each in shell.files(locations) if each.size]
    if len(formats := {format_of(each.location) for each in listed} & (COLUMNAR.keys() | EXPORTED.keys())) and any(
        format_of(each.location) not in formats for each in listed
    ):
        raise InputError(f"{' '.join(locations)} mixes text with {min(formats)} files. Name one kind with a glob.")
    with ExitStack() as copies:
        # Stored batches must all be checked for their recipes. Otherwise the first file with rows speaks for all.
        samples = (sample_remote(each, options, shell, copies) for each in listed)
        filled = (source for source in samples if source.sample.rows)
        if (first := next(filled, None)) is None:
            raise InputError(f"{' '.join(locations)} is empty, so there are no baskets. Check how it was made.")
        input = settle([first, *filled] if isinstance(first, StoredFile) else [first], options, known)
    others = f" and {len(listed) - 1:,} more" * (len(listed) > 1)
    is_plain = all(
        Path(each.location).suffix in SPLIT_SUFFIXES or Path(each.location).suffix.lower() not in COMPRESSIONS
        for each in listed
    )
    staged = Staged(
        input,
        f"{first}{others}",
        by_manifest=bool(formats) or not (is_plain and can_be_split(first)),
        remote=locations,
    )
    for each in listed:
        staged.add(each.location, each.location, each.size, each.modified)
    if isinstance(first, TextFile):
        staged.dialects[""] = asdict(first.dialect)
    return staged


def sample_remote(file: hdfs.Listed, options: Options, shell: hdfs.Shell, copies: ExitStack) -> Source:
    if format_of(file.location) in COLUMNAR.keys() | EXPORTED.keys():
        source = open_file(copies.enter_context(hdfs.fetched(file.location, shell)), file.location, options)
        source.origin = None  # It is a copy.
        return source
    compression = COMPRESSIONS.get(Path(file.location).suffix.lower())
    try:
        with shell.opened(file.location) as stream:
            head, is_whole = read_head(pa.input_stream(stream, compression=compression))
    except OSError as error:
        raise InputError(f"{file.location} is damaged or was cut short ({error}). Copy it again.") from error
    tail = head if is_whole else b""
    dialect, sample = sniff(file.location, head, tail, options, None)
    if dialect.header and not (is_whole or compression):
        tail = shell.run("-tail", hdfs.literal(file.location)).encode(dialect.encoding, "replace")
        dialect, sample = sniff(file.location, head, tail, options, None)
    stand_in = files.Temporary("")
    return TextFile(stand_in.path, file.location, dialect, sample)
