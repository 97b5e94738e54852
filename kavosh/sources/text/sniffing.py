"""Work out the dialect of a text file from its excerpts, and take a sample of its rows."""

import re
from dataclasses import replace
from itertools import islice

from kavosh.baskets.recipe import UNNAMED, fold
from kavosh.errors import InputError
from kavosh.options.options import Options
from kavosh.sources import clues
from kavosh.sources.dialect import Dialect
from kavosh.sources.rows import SPACES
from kavosh.sources.source import Sample, numbered, renamed_columns, rows_per_stretch
from kavosh.sources.text import hive
from kavosh.sources.text.decoding import detect_encoding, lines_of, not_text
from kavosh.sources.text.excerpts import Excerpts, spread
from kavosh.sources.text.header import DEEPEST, find_header, is_numbered_by_pandas
from kavosh.sources.text.syntax import COMMENT, dialect_of_lines, escapes_quotes

# A title may stand above the header.
FEWEST_FIRST_ROWS = 30
TOTAL = re.compile(r"(grand |sub)?totals?:?", re.IGNORECASE)


def sniff(name: str, excerpts: Excerpts, options: Options, like: Dialect | None) -> tuple[Dialect, Sample]:
    """`like` is the dialect of the first file of several."""
    encoding = options.encoding or detect_encoding(name, excerpts)
    lines, *later = lines_of(excerpts, encoding)
    if any("\0" in line for line in lines[:3]):
        raise not_text(name)
    if hive.is_hive(lines, options, like):
        return hive.sniff(name, encoding, lines, later, options, like)
    if options.columns:
        unnamed = replace(options, columns=(), item=None, weight=None, quantity=None, basket=(), ignore=())
        dialect, sample = sniff(name, excerpts, unnamed, like)
        columns = renamed_columns(dialect.columns, options.columns, name) if sample.rows else []
        return replace(dialect, columns=columns), replace(sample, columns=columns, has_header=True)
    dialect = dialect_of_lines(encoding, lines, later, options, like)
    dialect = replace(dialect, null=options.null, escapes_quotes=escapes_quotes(name, lines, dialect))

    numbered_rows, later_rows, has_all_lines = sampled(dialect, lines, later)
    is_whole = excerpts.reaches_end and has_all_lines
    rows, later_rows = without_trailing_blanks([cells for _, cells in numbered_rows], later_rows)

    place = locate_header(rows, options, like, dialect, later_rows)
    if place is None:
        if options.header is None and options.skip_lines is None:
            if has_header_like_a_comment(dialect, lines, rows):
                return sniff(name, excerpts, replace(options, header=True), like)
            refuse_title(name, [(dialect.top_lines + line, cells) for line, cells in numbered_rows])
        rows += later_rows
        inherits = like is not None and like.header and {len(row) for row in rows} == {len(like.columns)}
        columns = like.columns if like and inherits else numbered(max(map(len, rows), default=0))
        sample = Sample(columns, rows, bool(inherits), by_spaces=dialect.delimiter == SPACES, is_whole=is_whole)
        return replace(dialect, columns=columns), replace(sample, layout="baskets" if dialect.spmf else None)

    header_line = dialect.top_lines + numbered_rows[place][0]
    columns = [cell or f"{UNNAMED}{number}" for number, cell in enumerate(rows[place], 1)]
    footer, units = totals_row(dialect, [lines, *later][-1]) if excerpts.reaches_end else "", ""
    body = [
        row for row in rows[place + 1 :] + later_rows if row != rows[place] and not (footer and TOTAL.fullmatch(row[0]))
    ]
    if clues.begins_with_units(body):
        units, body = lines[dialect.top_lines + numbered_rows[place + 1][0] - 1].rstrip("\r\n"), body[1:]
    header = lines[header_line - 1].rstrip("\r\n")
    dialect = replace(dialect, top_lines=header_line, header=header, units=units, footer=footer, columns=columns)
    return replace(dialect, rivals=[]), Sample(columns, body, is_whole=is_whole)


def sampled(
    dialect: Dialect, lines: list[str], later: list[list[str]]
) -> tuple[list[tuple[int, list[str]]], list[list[str]], bool]:
    """The first rows with their lines, the later ones, and whether no line was left out."""
    body, width = (
        lines[dialect.top_lines :],
        1 + max((each.count(dialect.delimiter) for each in lines[-10:]), default=0),
    )
    # Files split by spaces are nearly always baskets, which a small sample confirms.
    most = rows_per_stretch(width * (16 if dialect.delimiter == SPACES and width > 4 else 1))
    if not later and len(body) <= 3 * max(most, FEWEST_FIRST_ROWS):
        return list(dialect.split("".join(body))), [], True
    most_first = max(most, FEWEST_FIRST_ROWS)
    first = list(dialect.split("".join(body[:most_first])))
    # Later stretches may begin within a cell, if cells have many lines.
    if len(first) < FEWEST_FIRST_ROWS // 2 or any("\n" in cell for _, cells in first for cell in cells):
        return list(islice(dialect.split("".join(body)), 3 * most_first)), [], False
    others = spread(body, later, most)[1:]
    return first, [cells for stretch in others for _, cells in dialect.split("".join(stretch))], False


def without_trailing_blanks(first: list[list[str]], later: list[list[str]]) -> tuple[list[list[str]], list[list[str]]]:
    """Where only some rows end with a delimiter, it parts no cell."""
    rows = first + later
    width = min(map(len, rows[len(rows) // 10 :]), default=0)
    if all(len(row) == width for row in rows) or any(any(row[width:]) for row in rows):
        return first, later
    return [row[:width] for row in first], [row[:width] for row in later]


def has_header_like_a_comment(dialect: Dialect, lines: list[str], rows: list[list[str]]) -> bool:
    """As in `# order,product`, which numpy writes."""
    if dialect.top_lines != 1 or dialect.delimiter == SPACES or not re.match(COMMENT, lines[0]):
        return False
    return {len(row) for row in rows} == {lines[0].count(dialect.delimiter) + 1} != {1} and not clues.wanders(rows)


def locate_header(
    rows: list[list[str]], options: Options, like: Dialect | None, dialect: Dialect, later: list[list[str]]
) -> int | None:
    if options.header is False or not rows or dialect.spmf:
        return None
    if dialect.delimiter != SPACES and is_numbered_by_pandas(rows + later):
        return 0
    named = [name for name in (options.item, options.weight, options.quantity) if name]
    named += [name for given in options.basket + options.ignore for name in given.split(",")]
    if like and like.header and not options.header:
        # Of a folder of parts, only the first may have the header.
        known = set(map(fold, like.columns))
        places = (place for place, row in enumerate(rows[:DEEPEST]) if len(known & set(map(fold, row))) > len(row) / 2)
        return next(places, find_header(rows, [], must_exist=False))
    needed = options.header or (options.header is None and options.layout == "table")
    place = find_header(rows, named, bool(needed))
    is_guess = not needed and all(name.isdigit() for name in named)
    if place is not None and is_guess and (options.layout == "baskets" or dialect.delimiter == SPACES):
        # Any words would do as column names, but baskets lose their first row only to familiar ones.
        row = rows[place]
        is_familiar = clues.numbered_stem(row) or any(clues.is_key_name(c) or clues.is_item_name(c) for c in row)
        is_table = options.layout != "baskets" and len(rows) > 4 and not clues.is_ragged(rows)
        return place if is_familiar or is_table else None
    return place


def refuse_title(name: str, rows: list[tuple[int, list[str]]]) -> None:
    """Baskets have no header to mark where a title ends, so a likely title is the user's to decide on."""
    if len(rows) < 10:
        return
    gaps = [place for place in range(1, len(rows)) if rows[place][0] - rows[place - 1][0] > 1]
    is_numeric = all(cell.isdigit() for _, cells in rows[1:50] for cell in cells if cell)
    first = rows[0][1]
    is_alone_padded = not first[-1] and all(cells[-1] for _, cells in rows[1:])
    if first[0].startswith("```") or is_alone_padded or (is_numeric and not clues.is_number(first[0])):
        end = 1
    elif len(gaps) == 1 and gaps[0] <= 6:
        end = gaps[0]
    else:
        return
    above = {cell for _, cells in rows[:end] for cell in cells if cell}
    if not all(map(str.isdigit, above)) and above.isdisjoint(cell for _, cells in rows[end:] for cell in cells):
        raise InputError(
            f"{name}, line {rows[0][0]}: {' '.join(rows[0][1]).strip()!r} may be a title or a basket. "
            f"Pass --skip-lines {rows[end][0] - 1} if it is a title, or --no-header if it is a basket."
        )


def totals_row(dialect: Dialect, tail: list[str]) -> str:
    """The last line, if it is a label such as Total followed by nothing but numbers."""
    last = next((line for line in reversed(tail) if not line.isspace()), "").rstrip("\r\n")
    for _, cells in dialect.split(last):
        if TOTAL.fullmatch(cells[0]) and all(not cell or clues.is_number(cell) for cell in cells[1:]):
            return last
    return ""
