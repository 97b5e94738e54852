"""One file of an input, and its bytes, wherever it lies."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Self

import pyarrow as pa

from kavosh.errors import InputError, StorageError
from kavosh.sources import compression
from kavosh.storage.schemes import Storage
from kavosh.storage.system import reason_of

# A file up to this size is fetched in one call. Of a larger one, the start is.
SMALL_FILE, START = 2**20, 2**16


@dataclass(frozen=True)
class DataFile:
    """`name` is what the user knows it by, which a copy keeps. It is not `modified` if it can never change."""

    name: str
    location: str
    size: int
    modified: int = 0
    partition: dict[str, str | None] = field(default_factory=dict)
    # From a Delta table's log: the names of columns, by those that the file has, and the rows to leave out.
    renamed: dict[str, str] = field(default_factory=dict)
    deleted: list[int] = field(default_factory=list)


def changed(name: str) -> InputError:
    return InputError(f"{name} changed while it was being read. Run again once it is complete.")


@contextmanager
def reading(name: str, format: str | None = None) -> Iterator[None]:
    """Tell a file that cannot be read from one that is damaged."""
    try:
        yield
    except (OSError, pa.ArrowException) as error:
        if getattr(error, "errno", None):
            raise InputError(f"Cannot read {name}: {reason_of(error)}.") from error
        if "AWS Error" in str(error):
            raise StorageError(f"Cannot read {name}: {reason_of(error)}.") from error
        problem = f"is not {format}, or was cut short" if format else "is damaged or was cut short"
        raise InputError(f"{name} {problem} ({reason_of(error)}). Copy or export it again.") from error


class Content:
    def __init__(self, file: DataFile, storage: Storage) -> None:
        self.file, self.storage, self.name, self.is_small = file, storage, file.name, file.size <= SMALL_FILE

    @classmethod
    def of_copy(cls, path: Path, name: str) -> Self:
        return cls(DataFile(name, str(path), path.stat().st_size), Storage())

    @cached_property
    def start(self) -> bytes:
        with reading(self.name):
            return self.storage.read(self.file.location, self.file.size if self.is_small else START)

    @cached_property
    def compression(self) -> str | None:
        return compression.known_by(self.start)

    @property
    def can_seek(self) -> bool:
        return not self.compression and (self.is_small or self.is_direct)

    @property
    def is_direct(self) -> bool:
        return self.storage.system_of(self.file.location).is_direct

    def open(self) -> pa.NativeFile:
        return pa.BufferReader(self.start) if self.is_small else self.storage.open(self.file.location)

    @contextmanager
    def decompressed(self) -> Iterator[pa.NativeFile]:
        with reading(self.name), self.open() if self.is_small else self.storage.stream(self.file.location) as stream:
            yield compression.decompressed(stream, self.compression)

    def plain_start(self) -> bytes:
        if not self.compression:
            return self.start[:START]
        with self.decompressed() as stream:
            return bytes(stream.read(START))

    def check_unchanged(self) -> None:
        """A file that is cut short just seems to end, and one that is rewritten reads as a mixture."""
        if self.file.modified and self.is_direct:
            with reading(self.name):
                now = self.storage.entry(self.file.location)
            if not now or (now.size, now.modified) != (self.file.size, self.file.modified):
                raise changed(self.name)
