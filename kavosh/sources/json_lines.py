"""JSON Lines, where each line is a record, or an array of items."""

import json
import re
from collections.abc import Iterator

import pyarrow as pa
lazy from pyarrow import json as arrow_json

from kavosh.baskets.recipe import Recipe
from kavosh.errors import InputError
from kavosh.sources.columnar import table_of_records
from kavosh.sources.columnar_files import ColumnarFile
from kavosh.sources.dialect import Dialect
from kavosh.sources.rows import SPACES
from kavosh.sources.text.file import LARGEST_BLOCK
from kavosh.sources.text.lines import Lines, cut_into_lines

# JSON escapes its own line breaks, so its lines can be cut without regard to quotes.
JSON_LINES = Dialect("utf-8", SPACES)


class JsonLinesFile(ColumnarFile):
    takes = ("format",)
    format = "JSON Lines"

    def stored_batches(self, recipe: Recipe | None) -> Iterator[pa.Table]:
        expected = self.sample.columns if recipe else []
        with self.content.decompressed() as stream:
            size = LARGEST_BLOCK if recipe else 2**17
            for lines in cut_into_lines(stream, JSON_LINES, self.name, size):
                yield parse_json(lines, expected)


def parse_json(lines: Lines, expected: list[str]) -> pa.Table:
    """JSON leaves out a key that has no value, so a block may lack some of the `expected` columns."""
    data = lines.data
    if data.lstrip().startswith(b"["):
        data = re.sub(rb"(?m)^[ \t]*(\[.*\])[ \t]*\r?$", rb'{"items":\1}', data)
    try:
        options = arrow_json.ReadOptions(use_threads=False, block_size=len(data) + 1)
        table = arrow_json.read_json(pa.py_buffer(data), options)
        # Arrow takes a text such as "2024-01-31" for a time, which would change its spelling.
        if "timestamp" in str(table.schema.types):
            table = parse_json_slowly(lines)
    except pa.ArrowInvalid:
        table = parse_json_slowly(lines)
    for name in expected:
        if name not in table.column_names:
            table = table.append_column(name, pa.nulls(len(table)))
    return table


def parse_json_slowly(lines: Lines) -> pa.Table:
    """For values of mixed types, and to name the line that is not JSON."""
    records = []
    for number, line in enumerate(lines.data.split(b"\n")):
        try:
            if line.strip():
                record = json.loads(line)
                records.append({"items": record} if isinstance(record, list) else {**record})
        except (ValueError, TypeError, RecursionError) as error:
            raise InputError(
                " is not a JSON object or array. Each line must be a whole one.", lines.place_of_line(number)
            ) from error
    return table_of_records(records)
