"""Inputs on this machine: files, folders, globs and pipes."""

import glob
import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import nullcontext
from pathlib import Path

from kavosh.common import files
from kavosh.common.locations import Kind, Location, is_hidden
from kavosh.common.phrases import did_you_mean
from kavosh.errors import InputError
from kavosh.options.options import Options
from kavosh.sources.dialect import Dialect
from kavosh.sources.formats import open_file
from kavosh.sources.source import Source
from kavosh.sources.text.file import TextFile

STDIN = Path("-")


def open_local(locations: list[Location], options: Options) -> Iterator[Source]:
    like: Dialect | None = None
    for path in distinct_files(locations):
        source = open_file(path, str(path), options, like) if path.is_file() else open_pipe(path, options, like)
        if like is None and isinstance(source, TextFile) and source.sample.rows:
            like = source.dialect
        yield source


def open_pipe(path: Path, options: Options, like: Dialect | None) -> Source:
    """Copy it to a temporary file, since a sample is read first and a table is read twice."""
    copy, name = files.Temporary("".join(path.suffixes)), "standard input" if path == STDIN else str(path)
    try:
        with nullcontext(sys.stdin.buffer) if path == STDIN else path.open("rb") as pipe, copy.path.open("wb") as file:
            shutil.copyfileobj(pipe, file, 2**20)
    except OSError as error:
        raise InputError(f"Cannot read {name}: {error.strerror}.") from error
    source = open_file(copy.path, name, options, like)
    source.copy, source.origin = source.copy or copy, None
    return source


def distinct_files(locations: list[Location]) -> list[Path]:
    """Each file once, however many paths, links and globs lead to it."""
    found: dict[object, Path] = {}
    for path in (path for location in locations for path in expand(location)):
        found.setdefault(files.identity_of(path.stat()) if path.is_file() else path, path)
    return list(found.values())


def files_named(locations: list[Location]) -> set[files.Identity]:
    """The files on this machine that these inputs stand for, a redirected standard input included."""
    paths = distinct_files([location for location in locations if not location.scheme])
    return {files.identity_of(os.fstat(0) if path == STDIN else path.stat()) for path in paths}


def expand(location: Location) -> list[Path]:
    if location.kind is Kind.STDIN:
        return [STDIN]
    if location.scheme:
        remedy = "Add --runner hadoop." if location.scheme == "hdfs" else "Download it first."
        raise InputError(f"A {location.scheme}:// input cannot be read here. {remedy}")
    path = location.path
    if path.is_dir():
        inside = (each for each in path.rglob("*") if each.is_file())
        found = sorted(each for each in inside if not any(map(is_hidden, each.relative_to(path).parts)))
        if not found:
            raise InputError(f"The folder {location} holds no files.")
        return found
    if os.path.exists(path):  # noqa: PTH110 (a name that is too long makes Path.exists raise)
        return [path]
    matches = sorted(glob.glob(str(path), recursive=True))  # noqa: PTH207
    if found := [each for match in matches if not is_hidden(Path(match).name) for each in expand(Location(match))]:
        return found
    nearby = [each.name for each in path.parent.iterdir()] if path.parent.is_dir() else []
    hint = did_you_mean(path.name, nearby) or " Check the path."
    if not path.suffix and len(path.parts) == 1:
        hint += f" In Python, a basket is a list of items, as in [[{str(location)!r}]]."
    raise InputError(f"There is no file {location}.{hint}")
