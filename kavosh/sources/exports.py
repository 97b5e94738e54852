"""Workbooks and ARFF files. Each is written out as CSV, and from there on reads like any text file."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from datetime import datetime, time
from typing import IO, Any

lazy import arff

from kavosh.baskets import cells
from kavosh.common import files
from kavosh.common.phrases import did_you_mean, listed
from kavosh.errors import InputError, missing_extra
from kavosh.options.options import Options
from kavosh.sources import clues
from kavosh.sources.content import Content
from kavosh.sources.dialect import Dialect
from kavosh.sources.text.file import TextFile

BEFORE_ARFF_COMMENT = re.compile(r"""^((?>[^%'"]|'(?:\\.|[^'])*'|"(?:\\.|[^"])*")*)(?<=[\s}'"])%.*""")


class Export(TextFile):
    copy: files.Temporary  # Lives for as long as this does.
    can_be_piped = False

    @classmethod
    def of(cls, rows: Iterable[Sequence[Any]], name: str, options: Options, like: Dialect | None) -> Export:
        copy = files.Temporary(".csv")
        with copy.path.open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows(map(cell_text, row) for row in rows)
        export = cls.sniffed(Content.of_copy(copy.path, name), replace(options, encoding="utf-8", delimiter=","), like)
        export.copy = copy
        return export

    def __str__(self) -> str:
        return f"{self.name} ({str(self.dialect).removeprefix('commas, ').replace('line', 'row')})"


def cell_text(value: Any) -> str:
    is_day = isinstance(value, datetime) and value.time() == time()
    return cells.text_of(value.date() if is_day else value)


@contextmanager
def workbook(file: IO[bytes], name: str) -> Iterator[Any]:
    try:
        import python_calamine as calamine
    except ImportError:
        raise missing_extra("Reading a workbook", "spreadsheets") from None
    try:
        yield calamine.load_workbook(file)
    except calamine.CalamineError as error:
        raise InputError(f"{name} is not a workbook, or is damaged or locked ({error}). Save it again.") from error


def open_workbook(content: Content, options: Options, like: Dialect | None) -> Export:
    with content.decompressed() as stream, workbook(io.BytesIO(stream.read()), name := content.name) as book:
        sheet = book.get_sheet_by_name(choose_sheet(book, name, options.sheet), load_merged_cells=False)
    export = Export.of(trimmed(sheet), name, options, like)
    export.takes = ("header", "skip_lines", "sheet", "columns", "null", "format")
    return export


def trimmed(sheet: Any) -> list[list[Any]]:
    """The rows without the empty columns at their left, but still at their own numbers."""
    return [[]] * (sheet.start[0] if sheet.start else 0) + sheet.to_python()


def choose_sheet(book: Any, name: str, wanted: str | None) -> str:
    sheets: list[str] = book.sheet_names
    if wanted is None:
        visible = [each.name for each in book.sheets_metadata if "Hidden" not in str(each.visible)]
        filled = [
            sheet for sheet in visible if book.get_sheet_by_name(sheet, load_merged_cells=False).height
        ] or sheets[:1]
        if len(filled) > 1:
            raise InputError(f"{name} has several sheets: {listed(filled)}. Choose one with --sheet.")
        return filled[0]
    by_name = {str(number): sheet for number, sheet in enumerate(sheets, 1)}
    by_name |= {sheet.casefold(): sheet for sheet in sheets}
    if wanted.casefold() not in by_name:
        raise InputError(f"{name} has no sheet {wanted!r}.{did_you_mean(wanted, sheets)} It has: {listed(sheets)}.")
    return by_name[wanted.casefold()]


def open_arff(content: Content, options: Options, like: Dialect | None) -> Export:
    name, attributes = content.name, list[tuple[str, str | list[str]]]()

    def rows() -> Iterator[Sequence[Any]]:
        with content.decompressed() as stream, io.TextIOWrapper(stream, options.encoding or "utf-8-sig") as file:
            relation = arff.load(map(without_comment, file), return_type=arff.DENSE_GEN)
            attributes.extend(relation["attributes"])
            yield [attribute for attribute, _ in attributes]
            yield from relation["data"]

    try:
        export = Export.of(rows(), name, replace(options, header=True, skip_lines=None), like)
    except (arff.ArffException, UnicodeError) as error:
        raise InputError(f"{name} is not valid ARFF: {error} Correct that line, or pass --encoding.") from error
    export.takes = ("encoding", "format")
    # Weka has no type for true and false. Where most attributes are 0 or 1, the rows say more.
    binary = [name for name, _ in attributes if {*map(str.casefold, export.sample.cells(name))} <= clues.BINARY]
    if options.item is None and len(binary) < 0.8 * len(attributes):
        export.sample = replace(export.sample, layout="table")
    return export


def without_comment(line: str) -> str:
    """Weka allows one at the end of any line, and the library does not."""
    return BEFORE_ARFF_COMMENT.sub(r"\1", line) if "%" in line else line
