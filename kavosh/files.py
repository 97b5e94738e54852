"""Files that appear whole or not at all."""

import os
import secrets
import shutil
import tempfile
import weakref
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from kavosh.errors import OptionError, OutputError


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path, which takes the place of `path` only if the block succeeds."""
    path = path.resolve()
    scratch = path.with_name(f".{path.name}.{secrets.token_hex(4)}.tmp")
    try:
        scratch.touch()
        if path.exists():
            shutil.copymode(path, scratch)
        yield scratch
        with scratch.open("rb") as written:
            os.fsync(written.fileno())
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


def check_not_among(output: Path, inputs: Iterable[str]) -> None:
    if output.exists() and any(Path(each).exists() and output.samefile(each) for each in inputs):
        raise OptionError(f"{output} is an input, and the result would replace it. Name another file.")


class Temporary:
    """A private temporary file, which is removed when nothing refers to this any more."""

    def __init__(self, suffix: str) -> None:
        handle, name = tempfile.mkstemp(suffix, "kavosh-")
        os.close(handle)
        self.path = Path(name)
        weakref.finalize(self, self.path.unlink, missing_ok=True)
