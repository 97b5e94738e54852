"""Where a result is written, in any file system: a file in the format of its extension, or a folder of Parquet."""

import importlib
import os
import re
from collections.abc import Collection
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import Any

from kavosh.common.files import Identity
from kavosh.common.locations import Kind, Location, root_and_path
from kavosh.errors import KavoshError, OptionError
from kavosh.results import writers
from kavosh.storage import publishing
from kavosh.storage.schemes import Storage

# These need an extra, whose lack should show before the work.
MODULES = {".xlsx": "kavosh.results.workbooks", ".html": "kavosh.results.report"}


class EmptyResult(KavoshError):
    def __init__(self, parameters: dict[str, Any]) -> None:
        super().__init__("The result has no rows, so nothing was written (--fail-if-empty).")
        self.parameters = parameters


@dataclass(frozen=True)
class Destination:
    """`inputs` are the files that the result is made from, which it must not be written over."""

    given: str | os.PathLike[str]
    inputs: Collection[Identity] = ()
    overwrite: bool = False
    needs_rows: bool = False
    storage: Storage = field(default_factory=Storage)

    @property
    def is_remote(self) -> bool:
        return Location(os.fspath(self.given)).kind is Kind.REMOTE

    @property
    def location(self) -> str:
        given = Location(os.fspath(self.given))
        if given.kind not in (Kind.LOCAL, Kind.REMOTE):
            raise OptionError(f"{given} is no file or folder. Name one to write.")
        return given.text.rstrip("/") if self.is_remote else str(given.path)

    @property
    def name(self) -> str:
        return PurePosixPath(root_and_path(self.location)[1]).name

    @property
    def extension(self) -> str:
        return PurePosixPath(self.name).suffix.lower()

    @property
    def is_folder(self) -> bool:
        """On this machine a name with no extension is more often a slip, so there it takes a slash."""
        has_extension = re.fullmatch(r"\.([a-z]+|bz2)", self.extension)
        return os.fspath(self.given).endswith("/") or (self.is_remote and not has_extension)

    def check(self) -> None:
        """Refuse before the work, not after it."""
        if self.is_folder:
            self.check_folder()
            return
        if self.extension not in writers.WRITERS:
            raise OptionError(
                f"Cannot tell a format from the name {self.name}. End it in one of {', '.join(writers.WRITERS)}, "
                "or in / for a folder of Parquet parts."
            )
        publishing.check_file(self.location, self.storage, self.inputs)
        if self.extension in MODULES:
            importlib.import_module(MODULES[self.extension])

    def check_folder(self) -> None:
        if self.name in ("", ".."):
            raise OptionError(f"Name a new folder within {self.given}.")
        publishing.check_folder(self.location, self.storage, self.overwrite, self.inputs)

    def new_folder(self) -> AbstractContextManager[publishing.Parts]:
        return publishing.new_folder(self.location, self.storage, self.overwrite)

    def write(self, result: writers.Writable) -> None:
        self.check()
        if self.is_folder:
            with self.new_folder() as parts:
                writers.write_parts(result, parts.add)
                self.check_rows(result.parameters)
        else:
            with publishing.new_file(self.location, self.storage) as path, path.open("wb") as file:
                writers.WRITERS[self.extension](result, file)
                self.check_rows(result.parameters)

    def check_rows(self, parameters: dict[str, Any]) -> None:
        if self.needs_rows and not parameters["rows"]:
            raise EmptyResult(parameters)
