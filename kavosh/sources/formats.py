"""The file formats, by their extensions. Anything else is delimited text."""

from collections.abc import Callable
from pathlib import Path

from kavosh.common import files
from kavosh.common.locations import format_of
from kavosh.errors import InputError
from kavosh.options.options import Options
from kavosh.sources.columnar import ArrowFile, ColumnarFile, ParquetFile
from kavosh.sources.dialect import Dialect
from kavosh.sources.exports import open_arff, open_workbook
from kavosh.sources.json_lines import JsonLinesFile
from kavosh.sources.source import Source
from kavosh.sources.stored import StoredFile
from kavosh.sources.text.file import TextFile

# Opens the file at a path, under a name to show, and like the dialect of an earlier file of the same input.
Opener = Callable[[Path, str, Options, Dialect | None], Source]


def columnar(kind: type[ColumnarFile]) -> Opener:
    """Such a file says all about itself."""
    return lambda path, name, options, like: kind(path, name)


PARQUET_FORMATS = (".parquet", ".pq", ".kavosh")
FORMATS: dict[str, Opener] = {
    ".kavosh": columnar(StoredFile),
    **dict.fromkeys((".parquet", ".pq"), columnar(ParquetFile)),
    **dict.fromkeys((".arrow", ".arrows", ".feather", ".ipc"), columnar(ArrowFile)),
    **dict.fromkeys((".jsonl", ".ndjson", ".json"), columnar(JsonLinesFile)),
    **dict.fromkeys((".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"), open_workbook),
    ".arff": open_arff,
}


def open_file(path: Path, name: str, options: Options, like: Dialect | None = None) -> Source:
    try:
        stamp = files.stamp_of(path)
        source = FORMATS.get(format_of(path), TextFile.sniffed)(path, name, options, like)
    except OSError as error:
        raise InputError(f"Cannot read {name}: {error.strerror}.") from error
    source.origin, source.stamp = path, stamp
    return source
