"""This machine's files."""

import errno
import os
import shutil
import stat
from pathlib import Path

import pyarrow as pa

from kavosh.common import files
from kavosh.common.locations import Location, joined
from kavosh.storage.system import Entry, FileSystem

NOT_THERE = (errno.ENOENT, errno.ENOTDIR, errno.ENAMETOOLONG)


def entry_of(location: str, status: os.stat_result) -> Entry:
    is_folder = stat.S_ISDIR(status.st_mode)
    return Entry(location, is_folder, status.st_size, status.st_mtime_ns, files.identity_of(status))


def path_of(location: str) -> Path:
    return Location(location).path


class LocalFiles(FileSystem):
    def entry(self, location: str) -> Entry | None:
        try:
            return entry_of(location, path_of(location).stat())
        except OSError as error:
            if error.errno in NOT_THERE:
                return None
            raise

    def listing(self, folder: str, deep: bool) -> dict[str, list[Entry]]:
        with os.scandir(path_of(folder)) as inside:
            held = [each for each in inside if each.is_dir() or each.is_file()]
            return {folder: [entry_of(joined(folder, each.name), each.stat()) for each in held]}

    def open(self, location: str) -> pa.NativeFile:
        return pa.OSFile(os.fsencode(path_of(location)))

    def read(self, location: str, size: int) -> bytes:
        with path_of(location).open("rb", buffering=0) as file:
            return file.read(size)

    def upload(self, path: Path, location: str) -> None:
        path_of(location).parent.mkdir(parents=True, exist_ok=True)
        with files.replacing(path_of(location)) as scratch:
            shutil.copyfile(path, scratch)

    def make_folder(self, location: str, is_private: bool = False) -> None:
        path_of(location).mkdir(0o700 if is_private else 0o777, parents=True, exist_ok=True)

    def move_into(self, location: str, folder: str) -> None:
        path = path_of(location)
        try:
            path.rename(path_of(folder) / path.name)
        except OSError as error:
            raise (FileExistsError(folder) if error.errno == errno.ENOTEMPTY else error) from None

    def remove(self, location: str) -> None:
        if (path := path_of(location)).is_dir() and not path.is_symlink():
            shutil.rmtree(path)
        else:
            path.unlink(missing_ok=True)
