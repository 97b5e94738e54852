"""A .kavosh file as an input."""

import json
from pathlib import Path

from kavosh.baskets.recipe import NEWEST_FORMAT, Recipe
from kavosh.baskets.stored import METADATA_KEY
from kavosh.errors import InputError, check_version
from kavosh.sources.columnar import ParquetFile, reading
from kavosh.sources.source import Sample

STORED_SAMPLE = Sample(["items", "weight"], [["", ""]], list_columns=["items"], layout="baskets")


class StoredFile(ParquetFile):
    sample = STORED_SAMPLE

    def __init__(self, path: Path, name: str) -> None:
        import pyarrow.parquet as pq

        super().__init__(path, name)
        with reading(name, "a file that Kavosh wrote"):
            noted = (pq.read_metadata(path).metadata or {}).get(METADATA_KEY)
        if noted is None:
            raise InputError(f"{name} is Parquet, but Kavosh did not write it. Rename it to end in .parquet.")
        metadata = json.loads(noted)
        if metadata["format"] != "baskets":
            raise InputError(f"{name} holds {metadata['format']}, not baskets. Open it with kavosh.load.")
        check_version(name, metadata["version"], NEWEST_FORMAT)
        self.recipe = Recipe.from_json(metadata["recipe"])
