"""Results as CSV and JSON Lines, and back."""

import ast
import functools
import json
import re
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
lazy from pyarrow import csv
lazy from pyarrow import json as arrow_json

from kavosh.baskets.cells import as_strings, text_of
from kavosh.common import arrays
from kavosh.common.arrays import bytes_of, joined
from kavosh.results import tables
from kavosh.results.contingency import Contingency

TEXT_COLUMNS = ("basket", "item", "item_label", "group")
ITEM_LISTS = ("items", "antecedent", "antecedent_absent", "consequent", "because", "because_absent")
LIST_COLUMNS = (*ITEM_LISTS, *(name + tables.LABEL for name in ITEM_LISTS))
NEEDS_QUOTES = re.compile(r'[,{}"\x00-\x1f\x7f-\x9f\u2028\u2029]')
ITEM_IN_CELL = re.compile(r'("(?:[^"\\]|\\.)*")|([^,\s][^,]*)')
# In a list as Python or numpy prints it: a string, a date, or a bare number or boolean.
ITEM_IN_REPR = re.compile(r"""('(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")|datetime\.date\((\d+), (\d+), (\d+)\)|([^\s,]+)""")


def in_cell(item: object) -> str:
    name = text_of(item)
    return json.dumps(name, ensure_ascii=False) if NEEDS_QUOTES.search(name) else name


def in_json(item: object) -> str:
    return json.dumps(item, ensure_ascii=False, default=str)


def from_cell(cell: str) -> list[str]:
    return [json.loads(quoted) if quoted else plain for quoted, plain in ITEM_IN_CELL.findall(cell[1:-1])]


def from_repr(cell: str) -> list[str]:
    def item(quoted: str, year: str, month: str, day: str, bare: str) -> str:
        return f"{year:0>4}-{month:0>2}-{day:0>2}" if year else text_of(ast.literal_eval(quoted or bare))

    return [item(*groups) for groups in ITEM_IN_REPR.findall(cell[1:-1])]


def lists_in(cells: pa.Array) -> pa.Array:
    """From our own {a, b}, from the bare a, b of a flat table, or from the ['a', 'b'] that pandas writes."""

    def are_all(pattern: str) -> bool:
        return bool(pc.all(pc.match_substring_regex(cells, pattern), min_count=0).as_py())

    cells = as_strings(cells)
    if are_all(r"""(?s)^\[(['"\d. -].*|True.*|False.*|datetime.*)?\]$"""):
        return pa.array([from_repr(cell) for cell in cells.to_pylist()], pa.list_(pa.string()))
    if not are_all(r"(?s)^\{.*\}$"):
        cells = joined("{", cells, "}")
    if pc.any(pc.match_substring_regex(cells, '"|^..$')).as_py():  # A quoted name, or an empty list.
        return pa.array([from_cell(cell) for cell in cells.to_pylist()], pa.list_(pa.string()))
    return pc.split_pattern(pc.utf8_slice_codeunits(cells, 1, -1), ", ")


def spelled_names(table: pa.Table, spell: Callable[[object], str]) -> dict[str, pa.Array]:
    """For each column of lists."""

    @functools.cache
    def spelled(column: str) -> pa.Array:
        return arrays.texts([spell(name) for name in tables.names_of(table, column).to_pylist()])

    first, *_ = columns = tables.list_columns(table)
    return {name: spelled(first + tables.LABEL if name.endswith(tables.LABEL) else first) for name in columns}


def list_text(column: pa.Array, names: pa.Array) -> pa.Array:
    offsets, codes = tables.lists_of(column)
    return pc.binary_join(
        pa.ListArray.from_arrays(arrays.to_arrow(offsets), arrays.take(names, codes)), arrays.text(", ")
    )


def flattened(table: pa.Table) -> pa.Table:
    """With each list as text, as in a workbook."""
    names = spelled_names(table, in_cell)
    for name in tables.list_columns(table):
        texts = pa.chunked_array([list_text(chunk, names[name]) for chunk in table[name].chunks], pa.string())
        table = table.set_column(table.schema.get_field_index(name), name, texts)
    return table


def number_text(column: pa.Array) -> pa.Array:
    """Neighbouring rows mostly share their numbers, and spelling a float is slow."""
    if pa.types.is_boolean(column.type):
        return column.cast(pa.string())
    values = arrays.to_numpy(column)
    is_new = np.concatenate([[True], values[1:] != values[:-1]])
    return arrays.take(arrays.to_arrow(values[is_new]).cast(pa.string()), np.cumsum(is_new) - 1)


def is_number(column: pa.Array) -> bool:
    return pa.types.is_boolean(column.type) or pa.types.is_integer(column.type) or pa.types.is_floating(column.type)


def as_csv_text(column: pa.Array) -> pa.Array:
    """What a spreadsheet would run as a formula gets an apostrophe first, and so does an apostrophe."""
    texts = column.cast(pa.string())
    is_live = pc.and_not(
        pc.match_substring_regex(texts, "^[=+\\-@\t\r']"), pc.match_substring_regex(texts, r"^[+-][\d.]+$")
    )
    texts = pc.if_else(is_live, joined("'", texts), texts) if pc.any(is_live).as_py() else texts
    return joined('"', pc.replace_substring(texts, '"', '""'), '"')


def as_json_text(column: pa.Array) -> pa.Array:
    texts = column.cast(pa.string())
    if pc.any(pc.match_substring_regex(texts, r'[\x00-\x1f"\\]')).as_py():
        return arrays.texts([in_json(text) for text in texts.to_pylist()])
    return joined('"', texts, '"')


class Csv:
    """A list is one cell, as in {whole milk, "a, b"}. Its brace keeps a spreadsheet from running a name."""

    def __init__(self, table: pa.Table) -> None:
        self.header = (",".join(table.column_names) + "\n").encode()
        self.names = spelled_names(table, lambda name: in_cell(name).replace('"', '""'))

    def lines(self, table: pa.Table) -> pa.Buffer:
        parts: list[str | pa.Array] = []
        for name, column in zip(table.column_names, map(arrays.whole, table.columns), strict=True):
            if pa.types.is_list(column.type):
                parts += ['"{', list_text(column, self.names[name]), '}"', ","]
            else:
                parts += [number_text(column) if is_number(column) else as_csv_text(column), ","]
        return bytes_of(joined(*parts[:-1], "\n"))


class JsonLines:
    """JSON has no infinity, so an infinite measure is null."""

    header = b""

    def __init__(self, table: pa.Table) -> None:
        self.names = spelled_names(table, in_json)

    def lines(self, table: pa.Table) -> pa.Buffer:
        parts: list[str | pa.Array] = []
        for name, column in zip(table.column_names, map(arrays.whole, table.columns), strict=True):
            parts.append(f'{", " if parts else "{"}"{name}": ')
            if pa.types.is_list(column.type):
                parts += ["[", list_text(column, self.names[name]), "]"]
            elif pa.types.is_floating(column.type):
                parts.append(pc.if_else(pc.is_inf(column), arrays.text("null"), number_text(column)))
            else:
                parts.append(number_text(column) if is_number(column) else as_json_text(column))
        return bytes_of(joined(*parts, "}\n"))


def read_csv(path: Path) -> pa.Table:
    table = csv.read_csv(
        path,
        parse_options=csv.ParseOptions(newlines_in_values=True),
        convert_options=csv.ConvertOptions(column_types=dict.fromkeys((*TEXT_COLUMNS, *LIST_COLUMNS), pa.string())),
    )
    for place, name in enumerate(table.column_names):
        if name in TEXT_COLUMNS:
            table = table.set_column(place, name, pc.replace_substring_regex(table[name], "^'", ""))
    return table


def read_json_lines(path: Path) -> pa.Table:
    if not path.stat().st_size:  # No rows, and so nothing to say what they would have been.
        sides = dict.fromkeys(("antecedent", "consequent"), pa.array([], pa.list_(pa.string())))
        none = np.zeros(0, np.int64)
        return pa.Table.from_batches([tables.rule_batch(sides, Contingency(none, none, none, 0), ())])
    return arrow_json.read_json(path)
