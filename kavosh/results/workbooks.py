"""Results as Excel workbooks, and back."""

import io
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import IO, Any

import pyarrow as pa

from kavosh import measures
from kavosh.baskets.cells import text_of
from kavosh.errors import InputError, OutputError, missing_extra
from kavosh.results import tables
from kavosh.results.text_formats import LIST_COLUMNS, TEXT_COLUMNS, in_cell, lists_in
from kavosh.sources.exports import trimmed, workbook

try:
    import xlsxwriter
except ImportError:
    raise missing_extra("A result in a workbook", "spreadsheets") from None

SHEET_ROWS, CELL_CHARACTERS = 2**20 - 1, 2**15 - 1


def check_fits(rows: int) -> None:
    if rows > SHEET_ROWS:
        raise OutputError(
            f"The result has more than the {SHEET_ROWS:,} rows that a sheet holds. Write .parquet or .csv."
        )


def write(
    batches: Iterable[pa.Table], form: pa.Table, parameters: dict[str, Any], version: int, file: IO[bytes]
) -> None:
    """The library packs into memory, because after a full disk it would leave a zip file open, to fail again."""
    packed = io.BytesIO()
    with tempfile.TemporaryDirectory(prefix="kavosh-") as folder:
        book = xlsxwriter.Workbook(packed, {"constant_memory": True, "tmpdir": folder})
        fill(book, batches, form, parameters, version)
        try:
            book.close()
        except xlsxwriter.exceptions.FileCreateError as error:
            raise error.args[0] from None
    file.write(packed.getbuffer())


def fill(book: Any, batches: Iterable[pa.Table], form: pa.Table, parameters: dict[str, Any], version: int) -> None:
    """Rows that stream have their summary only once the last has come."""
    sheet = book.add_worksheet(parameters["format"])
    for place, name in enumerate(form.column_names):
        sheet.set_column(place, place, 40 if name in LIST_COLUMNS else 16)
    sheet.write_row(0, 0, form.column_names, book.add_format({"bold": True}))
    sheet.freeze_panes(1, 0)
    rows = (row for batch in batches for row in zip(*tables.decoded(batch).to_pydict().values(), strict=True))
    number = 0
    for number, row in enumerate(rows, 1):
        check_fits(number)
        write_row(sheet, number, row, form.column_names)
    sheet.autofilter(0, 0, number, form.num_columns - 1)
    sheet = book.add_worksheet("about")
    for number, line in enumerate([*parameters["summary"], f"Kavosh result format {version}."]):
        sheet.write_string(number, 0, line)


def write_row(sheet: Any, number: int, row: tuple[Any, ...], names: list[str]) -> None:
    for column, value in enumerate(row):
        if isinstance(value, list):
            if len(cell := ", ".join(map(in_cell, value))) > CELL_CHARACTERS:
                raise OutputError(f"Row {number:,} is too long for a cell. Write .parquet or .csv.")
            sheet.write_string(number, column, cell)
        elif names[column] == "item":  # A spreadsheet keeps only 15 digits of a number.
            sheet.write_string(number, column, text_of(value))
        elif isinstance(value, int | float) and value != float("inf"):
            sheet.write(number, column, value)
        else:
            sheet.write_string(number, column, str(value))


def read(path: Path) -> pa.Table:
    """Someone may have sorted the sheet since, cleared some of its rows, or added columns of their own."""
    with path.open("rb") as file, workbook(file, str(path)) as book:
        cells = trimmed(book.get_sheet_by_index(0, load_merged_cells=False))
        is_ours = "about" in book.sheet_names
    filled = [(number, row) for number, row in enumerate(cells, 1) if any(cell != "" for cell in row)]
    header = filled.pop(0)[1] if filled else []
    columns = {}
    for place, name in enumerate(header):
        if name in (*LIST_COLUMNS, *TEXT_COLUMNS):
            texts = [text_of(row[place]) for _, row in filled]
            braced = [f"{{{text}}}" for text in texts] if is_ours else texts
            columns[name] = lists_in(pa.array(braced, "str")) if name in LIST_COLUMNS else pa.array(texts, "str")
        elif tables.is_count(name) or name in (*measures.BY_NAME, *tables.PLAIN_NUMBERS, "consequent_absent"):
            for number, row in filled:
                if not isinstance(row[place], int | float) and row[place] != "inf":
                    raise InputError(f"{path}, row {number}: {name} is {row[place]!r}. Restore it, or delete the row.")
            numbers = pa.array([float(row[place]) for _, row in filled], pa.float64())
            columns[name] = numbers.cast(pa.bool_()) if name == "consequent_absent" else numbers
    return pa.table(columns)
