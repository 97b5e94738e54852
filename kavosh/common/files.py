"""Files that appear whole or not at all."""

import hashlib
import os
import secrets
import shutil
import tempfile
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from kavosh.errors import OptionError, OutputError

Identity = tuple[int, int] | str


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path, which takes the place of `path` only if the block succeeds."""
    path = path.resolve()
    scratch = path.with_name(f".{path.name}.{secrets.token_hex(4)}.tmp")
    try:
        with scratch.open("xb") as handle:  # Windows flushes only through a handle that may write.
            if path.exists():
                shutil.copymode(path, scratch)
            yield scratch
            os.fsync(handle.fileno())
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


@contextmanager
def writing(path: Path) -> Iterator[Path]:
    """Like `replacing`, for a file that the user asked for."""
    try:
        with replacing(path) as scratch:
            yield scratch
    except OSError as error:
        reason = os.strerror(error.errno) if error.errno else error
        raise OutputError(f"Cannot write {path}: {reason}. Any earlier file there is as it was.") from error


def check_writable(path: Path) -> None:
    if path.is_dir():
        raise OptionError(f"{path} is a folder. Name a file to write.")
    if not path.parent.is_dir():
        raise OptionError(f"There is no folder {path.parent} to write {path.name} in. Create it first.")


def identity_of(status: os.stat_result) -> Identity:
    """What all the paths and links to one file share."""
    return status.st_dev, status.st_ino


def with_checksum(content: bytes) -> bytes:
    return hashlib.sha256(content).digest() + content


def read_checked(path: Path) -> bytes | None:
    """What was stored `with_checksum`, or None if the file is missing or damaged."""
    try:
        stored = path.read_bytes()
    except OSError:
        return None
    content = stored[hashlib.sha256().digest_size :]
    return content if with_checksum(content) == stored else None


class Temporary:
    """A private temporary file, which is removed when nothing refers to this any more."""

    def __init__(self, suffix: str) -> None:
        handle, name = tempfile.mkstemp(suffix, "kavosh-")
        os.close(handle)
        self.path = Path(name)
        weakref.finalize(self, remove_if_own, self.path, os.getpid())


def remove_if_own(path: Path, maker: int) -> None:
    if os.getpid() == maker:  # A forked child shares its parent's objects.
        path.unlink(missing_ok=True)
