"""Which file system serves a URL. Where a client without Java cannot, `hadoop fs` is tried."""

import importlib
import threading
from collections.abc import Callable
from pathlib import Path

import pyarrow as pa

from kavosh.common.locations import Kind, Location, root_and_path
from kavosh.errors import OptionError, StorageError
from kavosh.storage.local import LocalFiles
from kavosh.storage.shell import Shell, hadoop_command
from kavosh.storage.system import Entry, FileSystem, reason_of

# The module here, and what it makes a file system with. Any other scheme is fsspec's.
CLIENTS = {
    **dict.fromkeys(("hdfs", "viewfs"), ("hdfs", "Hdfs")),
    **dict.fromkeys(("s3", "s3a", "s3n"), ("object_stores", "open_s3")),
    **dict.fromkeys(("gs", "gcs", "abfs", "abfss"), ("object_stores", "open_with_arrow")),
}
LOCAL = LocalFiles()


class Storage(FileSystem):
    """All file systems as one. It raises `StorageError` for a failure that may pass.

    Given a `hadoop` command, which may have a configuration of its own, it uses nothing else for remote files.
    """

    def __init__(self, hadoop: list[str] | None = None) -> None:
        self._own_shell = Shell([*hadoop, "fs"]) if hadoop else None
        self._systems: dict[str, FileSystem] = {}
        self._lock = threading.Lock()

    def system_of(self, location: str) -> FileSystem:
        """The one that has served it so far."""
        if "://" not in location or Location(location).kind is Kind.LOCAL:
            return LOCAL
        root = root_and_path(location)[0]
        with self._lock:
            if root not in self._systems:
                module, name = CLIENTS.get(Location(root).scheme, ("object_stores", "open_with_fsspec"))
                client = self._own_shell or getattr(importlib.import_module(f"kavosh.storage.{module}"), name)(root)
                self._systems[root] = client
            return self._systems[root]

    def _ask[Answer](self, location: str, call: Callable[[FileSystem], Answer]) -> Answer:
        system = None
        try:
            return call(system := self.system_of(location))
        except FileNotFoundError, FileExistsError:
            raise
        except (OSError, OptionError) as error:
            failure = error
        if system is LOCAL:
            raise failure
        if not isinstance(system, Shell) and (command := hadoop_command()):
            try:
                answer = call(shell := Shell(command))
            except FileNotFoundError, FileExistsError:
                raise
            except OSError as error:
                failure = error if isinstance(error, PermissionError) and not system else failure
            else:
                self._systems[root_and_path(location)[0]] = shell
                return answer
        if isinstance(failure, PermissionError | OptionError):
            raise failure
        raise StorageError(f"Cannot reach {location}: {reason_of(failure)}.") from failure

    def entry(self, location: str) -> Entry | None:
        return self._ask(location, lambda system: system.entry(location))

    def listing(self, folder: str, deep: bool = False) -> dict[str, list[Entry]]:
        return self._ask(folder, lambda system: system.listing(folder, deep))

    def children(self, folder: str) -> list[Entry]:
        return sorted(self.listing(folder)[folder])

    def open(self, location: str) -> pa.NativeFile:
        return self._ask(location, lambda system: system.open(location))

    def stream(self, location: str) -> pa.NativeFile:
        return self._ask(location, lambda system: system.stream(location))

    def read(self, location: str, size: int) -> bytes:
        return self._ask(location, lambda system: system.read(location, size))

    def last_kilobyte(self, location: str) -> bytes:
        return self._ask(location, lambda system: system.last_kilobyte(location))

    def upload(self, path: Path, location: str) -> None:
        self._ask(location, lambda system: system.upload(path, location))

    def download_all(self, folder: str, path: Path) -> None:
        self._ask(folder, lambda system: system.download_all(folder, path))

    def upload_all(self, path: Path, folder: str) -> None:
        self._ask(folder, lambda system: system.upload_all(path, folder))

    def make_folder(self, location: str, is_private: bool = False) -> None:
        self._ask(location, lambda system: system.make_folder(location, is_private))

    def move_into(self, location: str, folder: str) -> None:
        self._ask(location, lambda system: system.move_into(location, folder))

    def remove(self, location: str) -> None:
        self._ask(location, lambda system: system.remove(location))
