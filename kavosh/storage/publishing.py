"""Results appear whole or not at all, in any file system: a file, or a folder of parts."""

import secrets
import tempfile
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

lazy import pyarrow as pa
lazy import pyarrow.parquet as pq

from kavosh.common import files
from kavosh.common.locations import Kind, Location, is_hidden, joined, parent_of
from kavosh.common.version import METADATA_KEY
from kavosh.errors import KavoshError, OptionError, OutputError
from kavosh.storage.schemes import Storage
from kavosh.storage.system import Entry, reason_of

# Hadoop's own mark of a finished folder.
SUCCESS = "_SUCCESS"


@contextmanager
def failing_as_output(location: str, remedy: str = "Whatever is there is as it was") -> Iterator[None]:
    try:
        yield
    except FileExistsError:
        raise OutputError(
            f"{location} was made by something else during this run, and is kept. Name a new folder."
        ) from None
    except OSError as error:
        raise OutputError(f"Cannot write {location}: {reason_of(error)}. {remedy}.") from error


def check_file(location: str, storage: Storage, inputs: Collection[files.Identity] = ()) -> None:
    """Refuse before the work, not after it."""
    if Location(location).kind is Kind.LOCAL:
        files.check_writable(Location(location).path)
    with failing_as_output(location):
        earlier = storage.entry(location)
    if earlier and earlier.is_folder:
        raise OptionError(f"{location} is a folder. Name a file to write, or a folder with no extension.")
    if earlier and earlier.identity in inputs:
        raise OptionError(f"{location} is an input, and the result would replace it. Name another file.")


@contextmanager
def new_file(location: str, storage: Storage) -> Iterator[Path]:
    """A path on this machine, whose file takes the place of `location` if the block succeeds."""
    if Location(location).kind is Kind.LOCAL:
        with files.writing(Location(location).path) as scratch:
            yield scratch
        return
    with tempfile.TemporaryDirectory(prefix="kavosh-") as folder, failing_as_output(location):
        yield (path := Path(folder, "file"))
        storage.upload(path, location)


def check_folder(location: str, storage: Storage, overwrite: bool, inputs: Collection[files.Identity] = ()) -> None:
    with failing_as_output(location):
        if not (earlier := storage.entry(location)):
            return
        if not overwrite:
            raise OptionError(f"{location} exists already. Name a new folder, or pass --overwrite.")
        held = storage.children(location) if earlier.is_folder else [earlier]
        if any(each.identity in inputs for each in held):
            raise OptionError(f"{location} holds an input, and the result would replace it. Name another folder.")
        if foreign := next((each for each in held if not is_our_own(each, storage)), None):
            raise OptionError(f"--overwrite replaces only what Kavosh wrote, and not {foreign.location}. Move that.")


def is_our_own(entry: Entry, storage: Storage) -> bool:
    if entry.is_folder:
        return False
    if is_hidden(entry.name) or not entry.size:
        return True
    with suppress(pa.ArrowInvalid), storage.open(entry.location) as file:
        return METADATA_KEY in (pq.read_metadata(file).metadata or {})
    return False


class Parts(NamedTuple):
    """Where a new folder's files wait. `location` is not there yet."""

    location: str
    storage: Storage

    @contextmanager
    def add(self, name: str) -> Iterator[Path]:
        self.storage.make_folder(self.location)
        with new_file(joined(self.location, name), self.storage) as path:
            yield path

    def copy_from(self, folder: str) -> None:
        for entry in self.storage.children(folder):
            with self.add(entry.name) as path:
                self.storage.download(entry.location, path)


@contextmanager
def new_folder(location: str, storage: Storage, overwrite: bool = False) -> Iterator[Parts]:
    """The parts become the folder `location` if the block succeeds. No reader sees old and new ones together."""
    location = location.rstrip("/")
    name, parent = location.rpartition("/")[2], parent_of(location)
    with failing_as_output(location), ExitStack() as stack:
        storage.entry(location)  # So that it is settled which client serves.
        moves = storage.system_of(location).moves_folders
        if moves:
            storage.make_folder(private := joined(parent, f"_kavosh-{secrets.token_hex(6)}"))
            stack.callback(remove_quietly, private, storage)
        else:
            private = stack.enter_context(tempfile.TemporaryDirectory(prefix="kavosh-"))
        yield (parts := Parts(joined(private, name), storage))
        with parts.add(SUCCESS) as marker:
            marker.touch()
        if overwrite:
            check_folder(location, storage, overwrite)
        if not moves:
            upload_parts(Path(parts.location), location, storage, overwrite)
            return
        if overwrite and storage.entry(location):
            storage.make_folder(aside := joined(private, f"{name}-replaced"))
            storage.move_into(location, aside)
            stack.push(lambda failure, *_: storage.move_into(joined(aside, name), parent) if failure else None)
        storage.move_into(parts.location, parent)


def upload_parts(folder: Path, location: str, storage: Storage, overwrite: bool) -> None:
    """Where a folder cannot be moved, it is finished only while it has its mark. So that goes first, and comes last."""
    if storage.entry(location):
        if not overwrite:
            raise FileExistsError(location)
        storage.remove(joined(location, SUCCESS))
        storage.remove(location)
    try:
        for path in sorted(folder.iterdir(), key=lambda each: each.name == SUCCESS):
            storage.upload(path, joined(location, path.name))
    except BaseException:
        remove_quietly(location, storage)
        raise


def remove_quietly(location: str, storage: Storage) -> None:
    with suppress(OSError, KavoshError):
        storage.remove(location)
