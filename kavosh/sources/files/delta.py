"""The files of a Delta table's current snapshot.

deltalake replays a copy of the log. So it needs no keys of its own, and serves every file system that we do.
"""

import json
import os
import re
import tempfile
from collections import deque
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np
import pyarrow as pa

from kavosh.baskets import cells
from kavosh.common import arrays
from kavosh.common.locations import Location, joined
from kavosh.common.parallel import in_threads
from kavosh.errors import InputError, missing_extra
from kavosh.sources.content import DataFile
from kavosh.sources.files.table_formats import DELTA_LOG
from kavosh.storage.schemes import Storage
from kavosh.storage.system import Entry, reason_of

COPIED_AT_ONCE = 8
# A table that needs any other is refused.
KNOWN_FEATURES = {"columnmapping", "deletionvectors", "timestampntz", "v2checkpoint", "vacuumprotocolcheck"}
KNOWN_FEATURES |= {"timestampwithouttimezone", "typewidening", "varianttype"}


def snapshot_of(table: str, storage: Storage, children: Callable[[str], list[Entry]]) -> list[DataFile]:
    try:
        import deltalake
    except ImportError:
        raise missing_extra(f"Reading the Delta table {table}", "delta") from None

    def copy(entries: Iterable[Entry]) -> None:
        def fetch(entry: Entry) -> None:
            (path := Path(mirror, entry.location.removeprefix(joined(table, "")))).parent.mkdir(
                parents=True, exist_ok=True
            )
            storage.download(entry.location, path)

        deque(in_threads(fetch, entries, COPIED_AT_ONCE), maxlen=0)

    with tempfile.TemporaryDirectory(prefix="kavosh-") as mirror:
        copy(needed_of_log(children(joined(table, DELTA_LOG)), children))
        try:
            snapshot = deltalake.DeltaTable(mirror)
            features = {re.sub("-preview$", "", each).lower() for each in snapshot.protocol().reader_features or []}
            if unknown := features - KNOWN_FEATURES:
                raise InputError(f"The Delta table {table} uses {min(unknown)}, which Kavosh cannot read. Export it.")
            deleted = {}
            if "deletionvectors" in features:
                copy(deletion_vectors_in(table, children))
                deleted = deleted_rows(snapshot, mirror)
            return files_of(snapshot, table, deleted)
        except deltalake.exceptions.DeltaError as error:
            reason = reason_of(error).replace(mirror, table)
            raise InputError(f"The log of the Delta table {table} cannot be read ({reason}).") from error


def needed_of_log(log: list[Entry], children: Callable[[str], list[Entry]]) -> list[Entry]:
    """Everything from the last checkpoint but one, since the last may be unfinished."""
    versions = [(each.name[:20], each) for each in log if re.match(r"\d{20}\.", each.name)]
    checkpoints = sorted({version for version, each in versions if ".checkpoint." in each.name})
    first = checkpoints[-2] if len(checkpoints) > 1 else ""
    sidecars = [file for each in log if each.name == "_sidecars" for file in children(each.location)]
    return [each for version, each in versions if version >= first and not each.name.endswith(".crc")] + sidecars


def deletion_vectors_in(table: str, children: Callable[[str], list[Entry]]) -> list[Entry]:
    """They lie at the top, or in a folder with a short, random name."""
    folders = [table, *(each.location for each in children(table) if each.is_folder and each.name.isalnum())]
    return [each for folder in folders for each in children(folder) if each.name.startswith("deletion_vector_")]


def deleted_rows(snapshot: Any, mirror: str) -> dict[str, list[int]]:
    found = {}
    for batch in pa.RecordBatchReader.from_stream(snapshot.deletion_vectors()):
        for url, kept in zip(batch["filepath"].to_pylist(), batch["selection_vector"], strict=True):
            path = os.path.relpath(Location(url).path.resolve(), Path(mirror).resolve())
            found[path] = np.flatnonzero(~arrays.to_numpy(kept.values)).tolist()
    return found


def files_of(snapshot: Any, table: str, deleted: dict[str, list[int]]) -> list[DataFile]:
    fields = json.loads(snapshot.schema().to_json())["fields"]
    renamed = {
        physical: each["name"]
        for each in fields
        if (physical := each["metadata"].get("delta.columnMapping.physicalName"))
    }
    physical_names = {name: physical for physical, name in renamed.items()}
    partitioned_by, files = snapshot.metadata().partition_columns, []
    added = pa.table(snapshot.get_add_actions(flatten=True))
    wanted = [name for name in added.column_names if name in ("path", "size_bytes") or name.startswith("partition.")]
    for action in added.select(wanted).to_pylist():
        path = unquote(action["path"])
        location = path if Location(path).scheme else joined(table, path)
        values = (
            action.get(f"partition.{name}", action.get(f"partition.{physical_names.get(name)}"))
            for name in partitioned_by
        )
        partition = {name: cells.text_of(value) or None for name, value in zip(partitioned_by, values, strict=True)}
        files.append(DataFile(location, location, action["size_bytes"], 0, partition, renamed, deleted.pop(path, [])))
    if deleted:
        raise InputError(f"The Delta table {table} has deleted rows in {min(deleted)}, which is none of its files.")
    return sorted(files, key=lambda each: each.location)
