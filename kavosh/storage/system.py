"""What Kavosh needs of a file system. Locations are whole URLs, or paths on this machine."""

import errno
import io
from abc import ABC, abstractmethod
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa

from kavosh.common.files import Identity
from kavosh.common.locations import joined
from kavosh.common.parallel import in_threads

COPY_BYTES, AT_ONCE = 2**23, 4


class Entry(NamedTuple):
    """A file or a folder. All the locations that lead to one share its `identity`."""

    location: str
    is_folder: bool
    size: int
    modified: int
    identity: Identity

    @property
    def name(self) -> str:
        return self.location.rstrip("/").rpartition("/")[2]


class FileSystem(ABC):
    """What is missing, denied or there already raises the `OSError` for that."""

    moves_folders = True
    # Otherwise each call starts a JVM, and a file reads only from its start.
    is_direct = True

    @abstractmethod
    def entry(self, location: str) -> Entry | None: ...

    @abstractmethod
    def listing(self, folder: str, deep: bool) -> dict[str, list[Entry]]:
        """The entries in the folder, by its location.

        `deep` says that those further down will be wanted too. A system that gets them for the same price adds them.
        """

    @abstractmethod
    def open(self, location: str) -> pa.NativeFile: ...

    def stream(self, location: str) -> pa.NativeFile:
        """For reading from start to end."""
        return self.open(location)

    def read(self, location: str, size: int) -> bytes:
        """The first so many bytes."""
        with self.stream(location) as stream:
            return bytes(stream.read(size))

    def last_kilobyte(self, location: str) -> bytes:
        with self.open(location) as file:
            file.seek(max(file.size() - 2**10, 0))
            return bytes(file.read())

    @abstractmethod
    def upload(self, path: Path, location: str) -> None:
        """The file appears whole, in the place of any earlier one. Its folder is made if need be."""

    def download(self, location: str, path: Path) -> None:
        with self.stream(location) as stream, path.open("wb") as file:
            while block := stream.read(COPY_BYTES):
                file.write(block)

    def download_all(self, folder: str, path: Path) -> None:
        """The files at the top of the folder, into a new one on this machine."""
        files = [each for each in self.listing(folder, False)[folder] if not each.is_folder]
        path.mkdir(parents=True, exist_ok=True)
        list(in_threads(lambda each: self.download(each.location, path / each.name), files, AT_ONCE))

    def upload_all(self, path: Path, folder: str) -> None:
        """The files of a folder on this machine. The other's parent is there."""
        list(in_threads(lambda each: self.upload(each, joined(folder, each.name)), sorted(path.iterdir()), AT_ONCE))

    @abstractmethod
    def make_folder(self, location: str, is_private: bool = False) -> None: ...

    @abstractmethod
    def move_into(self, location: str, folder: str) -> None:
        """All at once, and only if the folder has nothing of that name."""

    @abstractmethod
    def remove(self, location: str) -> None:
        """With all that is in it, if it is there."""


class Reader(io.RawIOBase):
    """For a file that Arrow reads through Python."""

    def readable(self) -> bool:
        return True

    def as_arrow(self) -> pa.NativeFile:
        return pa.PythonFile(self, "r")


def by_folder(folder: str, entries: list[Entry]) -> dict[str, list[Entry]]:
    """A listing, from all that is under a folder."""
    found: dict[str, list[Entry]] = {folder: []} | {each.location: [] for each in entries if each.is_folder}
    for each in entries:
        found.get(each.location.rpartition("/")[0], found[folder]).append(each)
    return found


def denied(reason: str) -> PermissionError:
    return PermissionError(errno.EACCES, reason)


def missing() -> FileNotFoundError:
    return FileNotFoundError(errno.ENOENT, "it is no longer there")


def reason_of(error: Exception) -> str:
    return (getattr(error, "strerror", None) or str(error)).strip().splitlines()[0].rstrip(".")
