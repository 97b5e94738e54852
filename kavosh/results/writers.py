"""Write a result in the format that its file's extension names."""

import importlib
import json
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import IO, Any, NamedTuple

import pyarrow as pa

from kavosh.baskets.recipe import format_version
from kavosh.baskets.stored import METADATA_KEY
from kavosh.common import files, progress
from kavosh.common.parallel import in_threads
from kavosh.errors import OptionError


class Writable(NamedTuple):
    """For rows that are still to come, `table` is empty and only shows their form."""

    table: pa.Table
    in_order: Callable[..., Iterator[pa.Table]]
    parameters: dict[str, Any]
    threads: int
    by: str = ""


def check_destination(path: Path) -> None:
    """Refuse before the work, not after it."""
    if path.suffix.lower() not in WRITERS:
        raise OptionError(f"Cannot tell a format from the name {path.name}. End it in one of {', '.join(WRITERS)}.")
    files.check_writable(path)
    if path.suffix.lower() == ".xlsx":
        importlib.import_module("kavosh.results.workbooks")
    if path.suffix.lower() == ".html":
        importlib.import_module("kavosh.results.report")


def write(result: Writable, path: Path) -> None:
    check_destination(path)
    with files.writing(path) as scratch, scratch.open("wb") as file:
        WRITERS[path.suffix.lower()](result, file)


def with_progress(batches: Iterable[pa.Table], rows: int) -> Iterator[pa.Table]:
    activity = progress.begin("Writing", rows or None)
    for batch in batches:
        yield batch
        activity.done += len(batch)


def write_parquet(result: Writable, file: IO[bytes]) -> None:
    table = result.table
    batches = table.to_batches(2**19) if len(table) else result.in_order()
    write_parquet_batches(with_progress(batches, len(table)), table.schema, result.parameters, file)


def write_parquet_batches(batches: Iterable[Any], schema: pa.Schema, parameters: dict[str, Any], file: Any) -> None:
    import pyarrow.parquet as pq

    # Without Arrow's own schema, every reader sees plain lists of items.
    with pq.ParquetWriter(file, schema, store_schema=False) as writer:
        for batch in batches:
            writer.write(batch)
        version = format_version(parameters.get("recipe"))
        writer.add_key_value_metadata({METADATA_KEY: json.dumps({"version": version, **parameters})})


def write_csv(result: Writable, file: IO[bytes]) -> None:
    from kavosh.results.text_formats import Csv

    write_lines(Csv(result.table), result, file)


def write_json_lines(result: Writable, file: IO[bytes]) -> None:
    from kavosh.results.text_formats import JsonLines

    write_lines(JsonLines(result.table), result, file)


def write_lines(format: Any, result: Writable, file: IO[bytes]) -> None:
    file.write(format.header)
    batches = with_progress(filter(len, result.in_order()), len(result.table))
    for lines in in_threads(format.lines, batches, result.threads):
        file.write(lines)


def write_report(result: Writable, file: IO[bytes]) -> None:
    from kavosh.results import report

    if result.parameters["format"] == "recommendations":
        raise OptionError("A report is of rules or itemsets. Write offers as .xlsx, .csv, .jsonl or .parquet.")
    best = pa.concat_tables(result.in_order(report.ROWS_SHOWN))
    file.write(report.page(best, len(result.table), result.parameters, result.by).encode())


def write_workbook(result: Writable, file: IO[bytes]) -> None:
    from kavosh.results import workbooks

    workbooks.check_fits(len(result.table))
    batches = with_progress(result.in_order(), len(result.table))
    workbooks.write(batches, result.table, result.parameters, format_version(result.parameters.get("recipe")), file)


WRITERS: dict[str, Callable[[Writable, IO[bytes]], None]] = {
    ".parquet": write_parquet,
    ".csv": write_csv,
    ".jsonl": write_json_lines,
    ".xlsx": write_workbook,
    ".html": write_report,
}
