"""The file formats. A file is known by its bytes, and by its name only where they cannot tell."""

import json
import re
from collections.abc import Callable
from contextlib import suppress

from kavosh.common.locations import format_of
from kavosh.errors import InputError
from kavosh.options.options import Options
from kavosh.sources.columnar_files import ArrowFile, ColumnarFile, OrcFile, ParquetFile
from kavosh.sources.content import Content
from kavosh.sources.dialect import Dialect
from kavosh.sources.exports import open_arff, open_workbook
from kavosh.sources.json_lines import JsonLinesFile
from kavosh.sources.source import FileSource
from kavosh.sources.stored import StoredFile
from kavosh.sources.text.file import TextFile

# Opens a file, like the dialect of an earlier file of the same input.
Opener = Callable[[Content, Options, Dialect | None], FileSource]


def columnar(kind: type[ColumnarFile]) -> Opener:
    """Such a file says all about itself."""
    return lambda content, options, like: kind(content, options.columns)


FORMATS: dict[str, Opener] = {
    **dict.fromkeys(("text", "csv", "hive"), TextFile.sniffed),
    "kavosh": columnar(StoredFile),
    "parquet": columnar(ParquetFile),
    "orc": columnar(OrcFile),
    "arrow": columnar(ArrowFile),
    "jsonl": columnar(JsonLinesFile),
    "workbook": open_workbook,
    "arff": open_arff,
}
# Text can begin with the same letters, but goes on with none of these bytes.
SIGNATURES = {
    "parquet": rb"PAR1[\x00-\x08\x15\x19]",
    "orc": rb"ORC.{0,200}?[\x00\x03-\x08]",
    "arrow": rb"ARROW1\0|\xff\xff\xff\xff",
    "workbook": rb"\xd0\xcf\x11\xe0|PK\x03\x04.{0,2000}?(Content_Types|xl/|_rels/|docProps/|opendocument)",
    "Avro": rb"Obj\x01.{1,200}?avro\.",
    "a SequenceFile": rb"SEQ[\x04-\x06]",
    "an RCFile": rb"RCF\x01[\x00\x01]",
}
EXTENSIONS = {
    **dict.fromkeys((".parquet", ".pq"), "parquet"),
    **dict.fromkeys((".arrow", ".arrows", ".feather", ".ipc"), "arrow"),
    **dict.fromkeys((".jsonl", ".ndjson", ".json"), "jsonl"),
    **dict.fromkeys((".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"), "workbook"),
    ".orc": "orc",
    ".arff": "arff",
}


def format_in(content: Content, options: Options) -> str:
    extension = format_of(content.file.name)
    if extension == ".kavosh":
        return "kavosh"
    if options.format:
        return options.format
    signed = (name for name, signature in SIGNATURES.items() if re.match(signature, content.start, re.DOTALL))
    if format := next(signed, None):
        if format not in FORMATS:
            raise InputError(
                f"{content.name} is {format}, which Kavosh cannot read. Export it as Parquet, ORC or text."
            )
        return format
    named, start = EXTENSIONS.get(extension), content.plain_start()
    # A name that promises a binary format stands, for the message, unless the file has several lines of text.
    if named in ("jsonl", "arff") or (named and (b"\0" in start or start.count(b"\n") < 2 or not start[:1].isalnum())):
        return named
    return "jsonl" if is_json_record(start.partition(b"\n")[0]) else "text"


def is_json_record(line: bytes) -> bool:
    with suppress(ValueError, RecursionError):
        return line.startswith(b'{"') and bool(json.loads(line))
    return False


def open_file(content: Content, options: Options, like: Dialect | None = None) -> FileSource:
    return FORMATS[format_in(content, options)](content, options, like)


def reopen_file(
    content: Content, options: Options, own: Dialect | None, like: Dialect | None, is_in_table: bool
) -> FileSource:
    """To read its rows. Text is sniffed only if neither its `own` dialect nor its table's is known to serve."""
    if own:
        return TextFile(content, own)
    opener = FORMATS[format_in(content, options)]
    if like and is_in_table and opener is FORMATS["text"] and (alike := TextFile.written_like(content, like, options)):
        return alike
    return opener(content, options, like)
