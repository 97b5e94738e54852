"""Hive's text: \\001 between columns, \\002 within an array, \\N for NULL, and neither quotes nor a header."""

from dataclasses import replace

from kavosh.baskets.recipe import fold
from kavosh.options.options import Options
from kavosh.sources.dialect import ARRAY_MARK, Dialect
from kavosh.sources.source import Sample, numbered, renamed_columns, rows_per_stretch
from kavosh.sources.text.excerpts import spread

COLUMN_MARK, NULL = "\x01", "\\N"


def is_hive(lines: list[str], options: Options, like: Dialect | None) -> bool:
    """A table of one array has no other mark."""
    if options.format or options.delimiter not in (None, COLUMN_MARK):
        return options.format == "hive"
    marked = sum(COLUMN_MARK in line for line in lines)
    has_arrays = not marked and sum(ARRAY_MARK in line for line in lines) > len(lines) / 20
    return marked > len(lines) / 2 or has_arrays or bool(like and like.is_hive and len(like.columns) == 1)


def columns_of(line: str, dialect: Dialect, options: Options, source: str) -> list[str]:
    """A file that is older than a table's last columns lacks them."""
    columns = numbered(line.count(dialect.delimiter) + 1)
    given = [name for each in options.columns for name in each.split(",")]
    if given:
        return renamed_columns(columns, given[: len(columns)], source)
    return dialect.columns if dialect.header else columns


def sniff(
    name: str, encoding: str, lines: list[str], later: list[list[str]], options: Options, like: Dialect | None
) -> tuple[Dialect, Sample]:
    top, null = options.skip_lines or 0, NULL if options.null is None else options.null
    dialect = Dialect(encoding, options.delimiter or COLUMN_MARK, top, null=null, is_hive=True)
    first = lines[top].rstrip("\r\n") if lines[top:] else ""
    names = first.split(dialect.delimiter)
    is_named = options.item is not None and not options.item.isdigit() and fold(options.item) in map(fold, names)
    if options.header or (options.header is None and is_named):
        dialect = replace(dialect, top_lines=top + 1, header=first, columns=names)
    columns = columns_of(first, dialect, options, name)
    stretches = spread(lines[dialect.top_lines :], later, rows_per_stretch(len(columns)))
    rows = [cells for stretch in stretches for _, cells in dialect.split("".join(stretch))]
    has_names = bool(dialect.header or options.columns)
    sample = Sample(columns, rows, has_names, is_whole=len(stretches) == 1)
    arrays = [each for each in columns if any(ARRAY_MARK in cell for cell in sample.cells(each))]
    arrays = [each for each in columns if each in arrays or (like and each in like.arrays)]
    return replace(dialect, columns=columns, arrays=arrays), replace(sample, list_columns=arrays)
