"""The Kavosh format: collapsed, weighted baskets in one Parquet file, with the recipe that made them."""

import json
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from kavosh import arrays, files
from kavosh.conversion.dictionary import Dictionary
from kavosh.engine.rows import Rows
from kavosh.errors import InputError, check_version
from kavosh.reading.columnar import ParquetFile, reading
from kavosh.reading.recipe import Recipe
from kavosh.reading.source import Sample, Source

VERSION = 1
METADATA_KEY = b"kavosh"
# How the stored rows themselves are read, whatever recipe made them.
STORED_ROWS = Recipe("baskets", item="items", weight="weight")


def read_metadata(path: Path, name: str) -> dict[str, Any]:
    """What Kavosh noted in a Parquet file that it wrote, data or result."""
    import pyarrow.parquet as pq

    with reading(name, "a file that Kavosh wrote"):
        noted = (pq.read_metadata(path).metadata or {}).get(METADATA_KEY)
    if noted is None:
        raise InputError(f"{name} is Parquet, but Kavosh did not write it. Rename it to end in .parquet.")
    return json.loads(noted)


class Stored(Source):
    """Baskets that a recipe has been applied to already."""

    recipe: Recipe
    sample = Sample(["items", "weight"], [["", ""]], list_columns=["items"], layout="baskets")


class StoredFile(Stored, ParquetFile):
    def __init__(self, path: Path, name: str) -> None:
        super().__init__(path, name)
        self.metadata = read_metadata(path, name)
        if self.metadata["format"] != "baskets":
            raise InputError(f"{name} holds {self.metadata['format']}, not baskets. Open it with kavosh.load.")
        check_version(name, self.metadata["version"], VERSION)
        self.recipe = Recipe.from_json(self.metadata["recipe"])


def recipe_for_reading(recipe: Recipe) -> Recipe:
    return replace(STORED_ROWS, ignore_case=recipe.ignore_case)


def table_of(rows: Rows, names: pa.Array) -> pa.Table:
    items = pa.DictionaryArray.from_arrays(arrays.to_arrow(rows.items.view(np.int32)), names)
    if not pa.types.is_string(names.type):
        items = items.dictionary_decode()
    lists = pa.ListArray.from_arrays(arrays.to_arrow(rows.offsets.astype(np.int32)), items)
    return pa.Table.from_arrays([lists, arrays.to_arrow(rows.weights)], ["items", "weight"])


def empty_baskets(count: int) -> Rows:
    return Rows(np.zeros(2, np.int64), np.empty(0, np.uint32), np.array([count]))


def write_stored(path: Path, parts: Iterable[Rows], names: pa.Array, dictionary: Dictionary, recipe: Recipe) -> None:
    """`parts` hold no empty rows, and number their items as `names` does."""
    import pyarrow.parquet as pq

    metadata = {
        "format": "baskets",
        "version": VERSION,
        "baskets": dictionary.baskets,
        "recipe": recipe.to_json(),
    }
    with files.writing(path) as scratch:
        settings = {"compression": "zstd", "store_schema": False, "write_page_checksum": True}
        with pq.ParquetWriter(scratch, table_of(empty_baskets(0), names).schema, **settings) as writer:
            written = 0
            for rows in parts:
                writer.write_table(table_of(rows, names))
                written += int(rows.weights.sum())
            writer.write_table(table_of(empty_baskets(dictionary.baskets - written), names))
            writer.add_key_value_metadata({METADATA_KEY: json.dumps(metadata)})
