"""A .kavosh file as an input."""

import json
from collections import Counter
from collections.abc import Sequence

import numpy as np
lazy import pyarrow.parquet as pq

from kavosh.baskets.dictionary import Dictionary, added_up
from kavosh.baskets.recipe import NEWEST_FORMAT, Recipe
from kavosh.baskets.stored import DICTIONARY_KEY
from kavosh.common.version import METADATA_KEY
from kavosh.errors import InputError, check_version
from kavosh.sources.columnar_files import ParquetFile
from kavosh.sources.content import Content, reading
from kavosh.sources.source import Sample, Source

STORED_SAMPLE = Sample(["items", "weight"], [["", ""]], list_columns=["items"], layout="baskets")


class StoredFile(ParquetFile):
    sample = STORED_SAMPLE
    takes = ()

    def __init__(self, content: Content, given_names: Sequence[str] = ()) -> None:
        super().__init__(content)
        with reading(name := content.name, "a file that Kavosh wrote"), content.open() as file:
            footer = pq.read_metadata(file).metadata or {}
        if (noted := footer.get(METADATA_KEY)) is None:
            raise InputError(f"{name} is Parquet, but Kavosh did not write it. Rename it to end in .parquet.")
        metadata = json.loads(noted)
        if metadata["format"] != "baskets":
            raise InputError(f"{name} holds {metadata['format']}, not baskets. Open it with kavosh.load.")
        check_version(name, metadata["version"], NEWEST_FORMAT)
        self.recipe = Recipe.from_json(metadata["recipe"])
        self.baskets, self.batch = metadata["baskets"], metadata.get("batch", {"id": content.file.location, "parts": 1})
        self.is_counted = DICTIONARY_KEY in footer

    def dictionary(self) -> Dictionary:
        with reading(self.name), self.content.open() as file:
            noted = json.loads(pq.read_metadata(file).metadata[DICTIONARY_KEY])
        return Dictionary(noted["names"], np.array(noted["counts"], np.int64), self.baskets, noted["item_type"])


def whole_batches(stored: Sequence[Source]) -> int:
    """How many conversions these came from. A job's has several parts, and none may be missing."""
    files = [each for each in stored if isinstance(each, StoredFile)]
    found = Counter(each.batch["id"] for each in files)
    written = {each.batch["id"]: each.batch["parts"] for each in files if "parts" in each.batch}
    if short := next((each for each in files if found[each.batch["id"]] != written.get(each.batch["id"])), None):
        raise InputError(f"{short.name} is one part of a conversion, and not all are here, once each. Name its folder.")
    return len(found) + len(stored) - len(files)


def stored_dictionary(source: Source) -> Dictionary | None:
    """If all of the source comes with one."""
    members = source.members()
    counted = [each for each in members if isinstance(each, StoredFile) and each.is_counted]
    if not source.recipe or len(counted) < len(members):
        return None
    return added_up((each.dictionary() for each in counted), source.recipe.ignore_case)
