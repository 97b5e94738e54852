"""The Kavosh format: collapsed, weighted baskets in one Parquet file, with the recipe that made them."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
lazy import pyarrow.parquet as pq

from kavosh.baskets.converted import Converted
from kavosh.baskets.item_codes import typed_names
from kavosh.baskets.recipe import Recipe, format_version
from kavosh.baskets.rows import Rows
from kavosh.baskets.rule_keys import Ranking, regrouped
from kavosh.common import arrays
from kavosh.common.version import METADATA_KEY
from kavosh.errors import OptionError

# A job's parts also have their dictionaries, which spare the mining its first job.
DICTIONARY_KEY = b"kavosh.dictionary"
# Equal baskets are merged within this many bytes of rows, so that storing takes bounded memory.
BYTES_COLLAPSED_TOGETHER = 2**26


def recipe_for_reading(recipe: Recipe) -> Recipe:
    """How the stored rows themselves are read, whatever recipe made them."""
    return Recipe("baskets", item="items", weight="weight", ignore_case=recipe.ignore_case)


def table_of(rows: Rows, names: pa.Array) -> pa.Table:
    items = pa.DictionaryArray.from_arrays(arrays.to_arrow(rows.items.view(np.int32)), names)
    if not pa.types.is_string(names.type):
        items = items.dictionary_decode()
    lists = pa.ListArray.from_arrays(arrays.to_arrow(rows.offsets.astype(np.int32)), items)
    return pa.Table.from_arrays([lists, arrays.to_arrow(rows.weights)], ["items", "weight"])


def empty_baskets(count: int) -> Rows:
    return Rows(np.zeros(2, np.int64), np.empty(0, np.uint32), np.array([count]))


def write_stored(baskets: Converted, path: Path, batch: dict[str, Any] | None = None) -> None:
    """One of a job's parts has the `batch` that it is of: its `id` and, in the last, how many `parts` there are."""
    extras = baskets.recipe.extras
    if extras.label or extras.levels or extras.value:
        raise OptionError(
            "Labels, levels and values cannot be stored with baskets, nor sent with them to a job. "
            "Read the baskets without those, or pass the original input."
        )
    ranking, written = Ranking.of(baskets.dictionary), 0
    names = typed_names(ranking.names, baskets.dictionary.item_type)
    together = min(BYTES_COLLAPSED_TOGETHER, baskets.options.memory_budget // 16)
    recipe = baskets.recipe.to_json()
    metadata = {"format": "baskets", "version": format_version(recipe), "baskets": len(baskets), "recipe": recipe}
    noted = {METADATA_KEY: metadata | {"batch": batch} if batch else metadata}
    if batch:
        counts, item_type = ranking.counts.tolist(), baskets.dictionary.item_type
        noted[DICTIONARY_KEY] = {"names": ranking.names, "counts": counts, "item_type": item_type}
    settings = {"compression": "zstd", "store_schema": False, "write_page_checksum": True}
    with pq.ParquetWriter(path, table_of(empty_baskets(0), names).schema, **settings) as writer:
        for rows in regrouped(baskets.collapsed(ranking), together):
            writer.write_table(table_of(rows, names))
            written += int(rows.weights.sum())
        writer.write_table(table_of(empty_baskets(len(baskets) - written), names))
        writer.add_key_value_metadata({key: json.dumps(value) for key, value in noted.items()})
