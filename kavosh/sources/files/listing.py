"""From paths, URLs and globs to the files that they stand for. Partitions that are not wanted are never entered."""

import os
import stat
from bisect import bisect_left
from collections.abc import Iterator
from contextlib import suppress
from itertools import compress

from kavosh.common.files import Identity, identity_of
from kavosh.common.locations import Kind, Location, is_hidden, joined, parent_of
from kavosh.common.parallel import in_threads
from kavosh.common.phrases import did_you_mean
from kavosh.errors import InputError
from kavosh.sources.content import DataFile, reading
from kavosh.sources.files import table_formats
from kavosh.sources.files.partitions import Pruning, partition_of
from kavosh.storage import globs
from kavosh.storage.schemes import LOCAL, Storage
from kavosh.storage.system import Entry
lazy from kavosh.sources.files.delta import snapshot_of

LISTED_AT_ONCE = 8


class Listing:
    """Each file is found once, however many paths, links and globs lead to it."""

    def __init__(self, storage: Storage, pruning: Pruning | None = None) -> None:
        self.storage, self.pruning = storage, pruning
        self.seen: set[Identity] = set()
        self.has_pruned = False
        self._children: dict[str, list[Entry]] = {}
        self._snapshots: dict[str, list[DataFile]] = {}

    def files_of(self, location: Location) -> list[DataFile]:
        text = location.text if location.kind is Kind.REMOTE else str(location.path)
        with reading(str(location)):
            named = self.storage.entry(text.rstrip("/") if text.rstrip("/").count("/") > 1 else text)
            if not (roots := [named] if named else list(globs.matches(text, self.storage, self.children))):
                raise self.not_found(location)
        found = [file for root in roots for file in self.under(root, is_named=bool(named))]
        return sorted(self.pruned(found), key=lambda each: each.location.split("/"))

    def children(self, folder: str, deep: bool = False) -> list[Entry]:
        if folder not in self._children:
            with reading(folder):
                self._children |= self.storage.listing(folder, deep)
        return self._children[folder]

    def under(self, root: Entry, is_named: bool) -> Iterator[DataFile]:
        if table := self.delta_table_around(root, is_named):
            live = self.snapshot(table)
            for file in live[bisect_left(live, root.location, key=lambda each: each.location) :]:
                if not file.location.startswith(root.location):
                    break
                if f"{file.location}/".startswith(joined(root.location, "")) and self.is_new(file.location):
                    yield file
        elif root.is_folder:
            yield from self.walk(root)
        elif self.is_new(root.identity):
            yield DataFile(
                root.location, root.location, root.size, root.modified, partition_of(parent_of(root.location))
            )

    def walk(self, root: Entry) -> Iterator[DataFile]:
        """A level at a time, so that its partitions are judged together, and listed at once."""
        level, deep = [root], self.pruning is None
        threads = 1 if self.storage.system_of(root.location) is LOCAL else LISTED_AT_ONCE
        while folders := [each.location for each in level if self.is_new(each.identity)]:
            if threads > 1:
                list(in_threads(lambda folder: self.children(folder, deep), folders, threads))
            level = []
            for folder in folders:
                if self.is_delta_table(folder):
                    yield from (file for file in self.snapshot(folder) if self.is_new(file.location))
                    continue
                partition = partition_of(folder)
                for entry in sorted(self.children(folder)):
                    if entry.is_folder and not is_hidden(entry.name):
                        level.append(entry)
                    elif not is_hidden(entry.name) and self.is_new(entry.identity):
                        yield DataFile(entry.location, entry.location, entry.size, entry.modified, partition)
            if self.pruning and level:
                wanted = self.pruning([partition_of(each.location) for each in level])
                level, self.has_pruned = list(compress(level, wanted)), self.has_pruned or not all(wanted)

    def pruned(self, files: list[DataFile]) -> list[DataFile]:
        if not (self.pruning and files):
            return files
        wanted = self.pruning([each.partition for each in files])
        self.has_pruned |= not all(wanted)
        return list(compress(files, wanted))

    def is_new(self, identity: Identity) -> bool:
        is_new = identity not in self.seen
        self.seen.add(identity)
        return is_new

    def is_delta_table(self, folder: str) -> bool:
        """Other tables with metadata are refused."""
        if folder in self._snapshots:
            return True
        held = self.children(folder)
        table_formats.refuse_unreadable(folder, held, self.children)
        return any(each.name == table_formats.DELTA_LOG for each in held)

    def delta_table_around(self, root: Entry, is_named: bool) -> str | None:
        """A partition, or what a glob matched, may lie inside a table. A file that is named is read as it is."""
        place, may_be_inside = root.location, not is_named
        while root.is_folder or not is_named:
            name = place.rpartition("/")[2]
            if not (may_be_inside or "=" in name or name == "data"):
                break
            place, may_be_inside = parent_of(place), False
            if place not in self._children:
                with suppress(PermissionError):  # Access may end at the folder that was named.
                    self._children |= self.storage.listing(place)
            if place in self._children and self.is_delta_table(place):
                return place
        return None

    def snapshot(self, table: str) -> list[DataFile]:
        if table not in self._snapshots:
            with reading(table):
                self._snapshots[table] = snapshot_of(table, self.storage, self.children)
        return self._snapshots[table]

    def not_found(self, location: Location) -> InputError:
        nearby, path = [], location.path
        if location.kind is Kind.LOCAL:
            with suppress(OSError):
                nearby = [each.name for each in path.parent.iterdir()]
        hint = did_you_mean(path.name, nearby) or " Check the path."
        if not (path.suffix or location.scheme) and len(path.parts) == 1:
            hint += f" In Python, a basket is a list of items, as in [[{str(location)!r}]]."
        return InputError(f"There is no file {location}.{hint}")


def is_pipe(location: Location) -> bool:
    if location.kind is Kind.LOCAL:
        with suppress(OSError):
            mode = location.path.stat().st_mode
            return not (stat.S_ISREG(mode) or stat.S_ISDIR(mode))
    return location.kind is Kind.STDIN


def files_named(locations: list[Location], storage: Storage | None = None) -> set[Identity]:
    """All that these inputs stand for, a redirected standard input included."""
    listing = Listing(storage or Storage())
    for location in locations:
        if location.kind is Kind.STDIN:
            listing.seen.add(identity_of(os.fstat(0)))
        elif not (location.is_server or is_pipe(location)):
            listing.files_of(location)
    return listing.seen
