"""Work out the dialect of a text file from its first bytes and its last."""

import codecs
import re
from dataclasses import replace
from itertools import islice

from kavosh.baskets.recipe import UNNAMED, fold
from kavosh.errors import InputError
from kavosh.options.options import Options
from kavosh.sources import clues
from kavosh.sources.dialect import DELIMITERS, NUL_PADDING, Dialect
from kavosh.sources.rows import SPACES
from kavosh.sources.source import SAMPLE_CELLS, SAMPLE_ROWS, Sample, numbered
from kavosh.sources.text.header import DEEPEST, find_header

# Files split by spaces are nearly always baskets, which a small sample confirms.
FEW_CELLS = 1000
LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")
BINARY_SIGNATURES = (b"\x1f\x8b", b"PK\x03\x04", b"PAR1\x15", b"\x28\xb5\x2f\xfd")  # gzip, zip, Parquet, zstd.
TOTAL = re.compile(r"(grand |sub)?totals?:?", re.IGNORECASE)


def sniff(name: str, head: bytes, tail: bytes, options: Options, like: Dialect | None) -> tuple[Dialect, Sample]:
    """Judge a file by its first bytes and its last. `like` is the dialect of the first file of several."""
    is_whole = head == tail
    if b"\0" in head and not head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        head = NUL_PADDING.sub(b"", head)
    encoding = options.encoding or detect_encoding(name, head)
    lines = LINE.findall(head.decode(encoding, "replace").removeprefix("\ufeff"))
    if not is_whole:
        lines = lines[:-1] or lines  # The last may be cut short.
    if any("\0" in line for line in lines[:3]):
        raise not_text(name)

    top, delimiter, item_names = read_preamble(lines, options)
    delimiter = delimiter or detect_delimiter(lines[top:], like)
    text = "".join(lines[top : top + 2 * SAMPLE_ROWS])
    dialect = Dialect(encoding, delimiter, top, spaced_quotes=f'{delimiter} "' in text, item_names=item_names)
    # Wide files get fewer rows, so that judging them stays quick.
    cells = FEW_CELLS if delimiter == SPACES else SAMPLE_CELLS
    most = max(30, min(SAMPLE_ROWS, cells // (1 + lines[-1].count(delimiter)))) if lines else 0
    numbered_rows = list(islice(dialect.split(text), most))
    rows = [cells for _, cells in numbered_rows]

    place = locate_header(rows, options, like, delimiter)
    if place is None:
        if options.header is None and options.skip_lines is None:
            refuse_title(name, [(top + line, cells) for line, cells in numbered_rows])
        inherits = like is not None and like.header and {len(row) for row in rows} == {len(like.columns)}
        columns = like.columns if like and inherits else numbered(max(map(len, rows), default=0))
        dialect = replace(dialect, columns=columns)
        return dialect, Sample(columns, rows, bool(inherits), by_spaces=delimiter == SPACES)

    header_line = top + numbered_rows[place][0]
    columns = [cell or f"{UNNAMED}{number}" for number, cell in enumerate(rows[place], 1)]
    footer, units = totals_row(dialect, tail), ""
    body = [row for row in rows[place + 1 :] if row != rows[place] and not (footer and TOTAL.fullmatch(row[0]))]
    if clues.begins_with_units(body):
        units, body = lines[top + numbered_rows[place + 1][0] - 1].rstrip("\r\n"), body[1:]
    dialect = replace(
        dialect,
        top_lines=header_line,
        header=lines[header_line - 1].rstrip("\r\n"),
        units=units,
        footer=footer,
        columns=columns,
    )
    return dialect, Sample(columns, body)


def detect_encoding(name: str, head: bytes) -> str:
    if head.isascii() and b"\0" not in head:
        return "utf-8"
    import chardet

    # Ids and numbers would drown out the few cells that tell one 8-bit encoding from another.
    telling = b" ".join(dict.fromkeys(cell for cell in re.split(rb"[,;\t\r\n]", head) if not cell.isascii()))
    detected = chardet.detect(head if b"\0" in head else telling)["encoding"]
    if detected is None or head.startswith(BINARY_SIGNATURES):
        raise not_text(name)
    return codecs.lookup(detected).name.removesuffix("-sig")


def not_text(name: str) -> InputError:
    return InputError(
        f"{name} is not a text file. If it is compressed, a workbook or Parquet, give it its usual extension. "
        "If it is text, name its encoding with --encoding."
    )


def read_preamble(lines: list[str], options: Options) -> tuple[int, str | None, dict[str, str]]:
    """Pass over Excel's `sep=` line and SPMF's directives. Returns their number and what they declare."""
    top, delimiter, item_names = options.skip_lines or 0, options.delimiter, {}
    for line in lines[top:]:
        if declared := re.fullmatch(r'"?sep=(.)"?', line.rstrip("\r\n")):
            delimiter = delimiter or declared[1]
        elif named := re.fullmatch(r"@ITEM=(\d+)=(.*)", line.rstrip("\r\n")):
            delimiter, item_names[named[1]] = delimiter or SPACES, named[2]
        elif not re.match(r"@CONVERTED_FROM|[#%] ", line) or any(each in line for each in DELIMITERS):
            break
        top += 1
    return top, delimiter, item_names


def detect_delimiter(lines: list[str], like: Dialect | None) -> str:
    text = "".join(lines[:SAMPLE_ROWS])
    present = [delimiter for delimiter in DELIMITERS if delimiter in text]
    if like and (like.delimiter in present or not present):
        return like.delimiter
    filled = [line for line in lines[:SAMPLE_ROWS] if line.strip()]
    # One that stands equally often in every line parts columns, whatever else the cells hold.
    even = [each for each in present if len({line.count(each) for line in filled}) == 1]
    present = even or present
    if len(present) > 1:
        import clevercsv

        telling = [line for line in filled if any(each in line for each in present)]
        detected = clevercsv.Detector().detect("".join(telling[:50]), delimiters=present)
        return (detected and detected.delimiter) or present[0]
    return present[0] if present else SPACES


def locate_header(rows: list[list[str]], options: Options, like: Dialect | None, delimiter: str) -> int | None:
    if options.header is False or not rows:
        return None
    named = [name for name in (options.item, options.weight) if name is not None]
    named += [name for given in options.basket + options.ignore for name in given.split(",")]
    if like and like.header and not options.header:
        # Of a folder of parts, only the first may have the header.
        known = set(map(fold, like.columns))
        places = (place for place, row in enumerate(rows[:DEEPEST]) if len(known & set(map(fold, row))) > len(row) / 2)
        return next(places, find_header(rows, [], must_exist=False))
    needed = options.header or (options.header is None and options.layout == "table")
    place = find_header(rows, named, bool(needed))
    is_guess = not needed and all(name.isdigit() for name in named)
    if place is not None and is_guess and (options.layout == "baskets" or delimiter == SPACES):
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


def totals_row(dialect: Dialect, tail: bytes) -> str:
    """The last line, if it is a label such as Total followed by nothing but numbers."""
    lines = LINE.findall(tail.decode(dialect.encoding, "replace").rstrip())
    for _, cells in dialect.split(lines[-1] if lines else ""):
        if TOTAL.fullmatch(cells[0]) and all(not cell or clues.is_number(cell) for cell in cells[1:]):
            return lines[-1]
    return ""
