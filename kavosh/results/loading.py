"""Read a stored result back."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from kavosh import arrays, measures
from kavosh.engine.families import Masks
from kavosh.errors import InputError, check_version
from kavosh.phrases import listed
from kavosh.reading.stored import METADATA_KEY
from kavosh.results import tables, text_formats
from kavosh.results.result import RESULT_TYPES, Result
from kavosh.results.writers import VERSION

RULE_COUNTS = ("count", "antecedent_count", "consequent_count")
NEEDED = {
    "itemsets": ("items", "count", "support"),
    "rules": ("antecedent", "consequent", "support", "confidence", "lift", *RULE_COUNTS),
    "recommendations": ("basket", "rank", "item", "because"),
}


def read_workbook(path: Path) -> pa.Table:
    from kavosh.results import workbooks

    return workbooks.read(path)


TEXT_READERS = {".csv": text_formats.read_csv, ".jsonl": text_formats.read_json_lines, ".xlsx": read_workbook}


def load_result(path: Path, name: str) -> Result:
    if not path.exists():
        raise InputError(f"There is no file {name}. Check the path.")
    try:
        if path.suffix.lower() in TEXT_READERS and path.is_file():
            table = TEXT_READERS[path.suffix.lower()](path)
            table, parameters = with_number_types(table), parameters_of_text(table, name)
        else:
            table, parameters = read_parquet(path, name)
        return RESULT_TYPES[parameters["format"]](with_ids(table), parameters)
    except (OSError, pa.ArrowException, KeyError) as error:
        raise InputError(
            f"{name} is not a whole result of Kavosh's in Parquet, CSV, JSON Lines or xlsx ({error}). Mine it again."
        ) from error


def read_parquet(path: Path, name: str) -> tuple[pa.Table, dict[str, Any]]:
    parts = sorted(path.glob("*.parquet")) if path.is_dir() else [path]
    if not parts:
        raise InputError(f"The folder {name} holds no Parquet parts. Check that its job succeeded.")
    parameters = json.loads((pq.read_metadata(parts[-1]).metadata or {})[METADATA_KEY])
    check_version(name, parameters.pop("version"), VERSION)
    if parameters["format"] not in RESULT_TYPES:
        raise InputError(f"{name} holds baskets, not a result. Pass it to kavosh.read, or mine it.")
    table = pa.concat_tables(pq.ParquetFile(part).read() for part in parts)
    if path.is_dir() and len(table) != parameters["rows"]:
        raise InputError(f"{name} has {len(table):,} of its {parameters['rows']:,} rows. Copy all its parts again.")
    return table, parameters


def parameters_of_text(table: pa.Table, name: str) -> dict[str, Any]:
    """Text formats hold only rows, but those tell the number of baskets."""
    columns = table.column_names
    format = "itemsets" if "items" in columns else "recommendations" if "because" in columns else "rules"
    if missing := [column for column in NEEDED[format] if column not in columns]:
        raise InputError(f"{name} lacks the columns {listed(missing)} of Kavosh's {format}. Mine it again.")
    has_support = len(table) and format != "recommendations"
    baskets = round(table["count"][0].as_py() / table["support"][0].as_py()) if has_support else 0
    return {"format": format, "baskets": baskets, "options": {}, "summary": [f"Loaded from {name}."]}


def with_number_types(table: pa.Table) -> pa.Table:
    """Text loses the difference between 1 and 1.0, and JSON spells infinity as null."""
    for place, name in enumerate(table.column_names):
        if tables.is_count(name):
            table = table.set_column(place, name, table[name].cast(pa.int64()))
        elif name in measures.BY_NAME:
            table = table.set_column(place, name, table[name].cast(pa.float64(), safe=False).fill_null(np.inf))
    return table


def with_ids(table: pa.Table) -> pa.Table:
    """Give every list ids into one array of names in text order, as a mined result has."""
    columns = tables.list_columns(table)
    item_type = table[columns[0]].type.value_type
    flat = {name: [chunk.flatten().cast(item_type) for chunk in table[name].chunks] for name in columns}
    names = pa.chunked_array([chunk for chunks in flat.values() for chunk in chunks], item_type).unique()
    names = names.take(pc.sort_indices(names.cast(pa.string())))
    for name, chunks in flat.items():
        lists = []
        for chunk, items in zip(table[name].chunks, chunks, strict=True):
            offsets = arrays.to_numpy(chunk.offsets)
            ids = arrays.to_numpy(pc.index_in(items, names)).astype(tables.id_type(len(names)))
            lists.append(tables.lists(Masks(offsets - offsets[0], ids), names))
        type = pa.list_(pa.dictionary(pa.from_numpy_dtype(tables.id_type(len(names))), item_type))
        table = table.set_column(table.schema.get_field_index(name), name, pa.chunked_array(lists, type))
    return table
