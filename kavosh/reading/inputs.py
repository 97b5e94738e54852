"""Turn what the user named (files, folders, globs, stdin, objects) into sources."""

import glob
import os
import shutil
import sys
from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from kavosh import files
from kavosh.errors import InputError
from kavosh.options import Options
from kavosh.phrases import did_you_mean
from kavosh.reading.columnar import ArrowFile, JsonLinesFile, ParquetFile
from kavosh.reading.dialect import Dialect
from kavosh.reading.exports import open_arff, open_workbook
from kavosh.reading.objects import open_object
from kavosh.reading.source import Source
from kavosh.reading.stored import StoredFile
from kavosh.reading.text import COMPRESSIONS, TextFile

COLUMNAR: dict[str, Any] = {".kavosh": StoredFile}
COLUMNAR |= dict.fromkeys((".parquet", ".pq"), ParquetFile)
COLUMNAR |= dict.fromkeys((".arrow", ".arrows", ".feather", ".ipc"), ArrowFile)
COLUMNAR |= dict.fromkeys((".jsonl", ".ndjson", ".json"), JsonLinesFile)
EXPORTED = {".arff": open_arff} | dict.fromkeys((".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"), open_workbook)


def locations_in(data: Any) -> list[str] | None:
    """The paths or URLs that `data` names, or None if it holds the baskets itself."""
    if isinstance(data, str | os.PathLike):
        return [os.fspath(data)]
    if isinstance(data, list | tuple) and data and all(isinstance(each, str | os.PathLike) for each in data):
        return [os.fspath(each) for each in data]
    return None


def open_sources(data: Any, options: Options) -> list[Source]:
    """The sources that hold rows. Parts of a job's output are often empty, so one empty file is no error."""
    locations = locations_in(data)
    sources = [open_object(data, options)] if locations is None else list(open_files(locations, options))
    if filled := [source for source in sources if source.sample.rows]:
        return filled
    name = sources[0].name if len(sources) == 1 else ", ".join(locations or [])
    problem = (
        "has a header but no rows" if any(s.sample.has_header and s.sample.columns for s in sources) else "is empty"
    )
    raise InputError(f"{name} {problem if locations else 'is empty'}, so there are no baskets. Check how it was made.")


def open_files(locations: list[str], options: Options) -> Iterator[Source]:
    like: Dialect | None = None
    for path in distinct_files(locations):
        source = open_file(path, str(path), options, like)
        if like is None and isinstance(source, TextFile) and source.sample.rows:
            like = source.dialect
        yield source


def distinct_files(locations: list[str]) -> list[Path]:
    """Each file once, however many paths, links and globs lead to it."""
    found: dict[object, Path] = {}
    for path in (path for location in locations for path in expand(location)):
        found.setdefault(files.identity_of(path.stat()) if path.is_file() else path, path)
    return list(found.values())


def files_named(locations: Iterable[str]) -> set[files.Identity]:
    """The files on this machine that these inputs stand for, a redirected standard input included."""
    paths = distinct_files([location for location in locations if "://" not in location])
    return {files.identity_of(os.fstat(0) if str(path) == "-" else path.stat()) for path in paths}


def format_of(name: str) -> str:
    """The extension, in lower case, under any for compression."""
    path = Path(name.lower())
    return Path(path.stem).suffix if path.suffix in COMPRESSIONS else path.suffix


def open_file(path: Path, name: str, options: Options, like: Dialect | None = None) -> Source:
    try:
        if not path.is_file():
            return open_stream(path, options, like)
        stamp = files.stamp_of(path)
        if format_of(path.name) in COLUMNAR:
            source: Source = COLUMNAR[format_of(path.name)](path, name)
        else:
            source = EXPORTED.get(format_of(path.name), TextFile.sniffed)(path, name, options, like)
        source.origin, source.stamp = path, stamp
        return source
    except OSError as error:
        raise InputError(f"Cannot read {name}: {error.strerror}.") from error


def open_stream(path: Path, options: Options, like: Dialect | None) -> Source:
    """Copy a pipe to a temporary file, since a sample is read first and a table is read twice."""
    copy = files.Temporary("".join(path.suffixes))
    is_stdin = str(path) == "-"
    with (
        nullcontext(sys.stdin.buffer) if is_stdin else path.open("rb") as stream,
        copy.path.open("wb") as file,
    ):
        shutil.copyfileobj(stream, file, 2**20)
    source = open_file(copy.path, "standard input" if is_stdin else str(path), options, like)
    source.copy, source.origin = source.copy or copy, None
    return source


def is_hidden(name: str) -> bool:
    """Hadoop's markers, checksums and Office's lock files are no input."""
    return name.startswith(("_", ".", "~$"))


def expand(location: str) -> list[Path]:
    if location == "-":
        return [Path(location)]
    if "://" in location:
        scheme = location.partition("://")[0]
        remedy = "Add --runner hadoop." if scheme == "hdfs" else "Download it first."
        raise InputError(f"A {scheme}:// input cannot be read here. {remedy}")
    path = Path(location).expanduser()
    if path.is_dir():
        inside = (each for each in path.rglob("*") if each.is_file())
        found = sorted(each for each in inside if not any(map(is_hidden, each.relative_to(path).parts)))
        if not found:
            raise InputError(f"The folder {location} holds no files.")
        return found
    if os.path.exists(path):  # noqa: PTH110 (a name that is too long makes Path.exists raise)
        return [path]
    matches = sorted(glob.glob(str(path), recursive=True))  # noqa: PTH207
    if found := [each for match in matches if not is_hidden(Path(match).name) for each in expand(match)]:
        return found
    nearby = [each.name for each in path.parent.iterdir()] if path.parent.is_dir() else []
    hint = did_you_mean(path.name, nearby) or " Check the path."
    if not path.suffix and len(path.parts) == 1:
        hint += f" In Python, a basket is a list of items, as in [[{location!r}]]."
    raise InputError(f"There is no file {location}.{hint}")
