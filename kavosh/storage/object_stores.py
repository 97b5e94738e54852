"""S3, and whatever else pyarrow or fsspec serves."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import pyarrow as pa
from pyarrow import fs
lazy import fsspec

from kavosh.common.locations import joined, root_and_path
from kavosh.errors import OptionError
from kavosh.storage import site
from kavosh.storage.system import COPY_BYTES, Entry, FileSystem, by_folder, denied, missing

# What only Hadoop's own client would honour.
BEYOND_ARROW = re.compile(r"fs\.s3a\..*(encryption|assumed\.role|acl\.default|proxy\.host|credential\.provider\.path)")


@contextmanager
def translated() -> Iterator[None]:
    try:
        yield
    except FileNotFoundError:
        raise missing() from None
    except (OSError, pa.ArrowException) as error:
        if re.search("ACCESS_DENIED|INVALID_ACCESS_KEY|SIGNATURE_DOES_NOT_MATCH|HTTP status 403", str(error)):
            raise denied("Access denied. Check the keys, and what they allow") from None
        raise OSError(str(error)) from None


class ObjectStore(FileSystem):
    """`prefix` is what the library's paths have in the place of a URL's root."""

    moves_folders = False

    def __init__(self, library: fs.FileSystem, prefix: str) -> None:
        self.library, self.prefix = library, prefix

    def path_of(self, location: str) -> str:
        return self.prefix + root_and_path(location)[1].rstrip("/")

    def entry(self, location: str) -> Entry | None:
        with translated():
            info = self.library.get_file_info(self.path_of(location))
        return None if info.type == fs.FileType.NotFound else self._entry(location, info)

    def listing(self, folder: str, deep: bool) -> dict[str, list[Entry]]:
        path = self.path_of(folder).strip("/")
        with translated():
            inside = self.library.get_file_info(fs.FileSelector(self.path_of(folder), recursive=deep))
        below = ((each.path.strip("/").removeprefix(path).strip("/"), each) for each in inside)
        entries = [self._entry(joined(folder, name), each) for name, each in below if name]
        return by_folder(folder, entries) if deep else {folder: entries}

    def _entry(self, location: str, info: fs.FileInfo) -> Entry:
        seconds, identity = (info.mtime_ns or 0) // 10**9, f"{self.library.type_name}:{self.path_of(location)}"
        return Entry(location, not info.is_file, info.size or 0, seconds, identity)

    def open(self, location: str) -> pa.NativeFile:
        with translated():
            return self.library.open_input_file(self.path_of(location))

    def upload(self, path: Path, location: str) -> None:
        with translated():
            if self.library.type_name != "s3":  # It has no folders to make.
                self.make_folder(location.rpartition("/")[0])
            fs.copy_files(
                str(path.resolve()),
                self.path_of(location),
                source_filesystem=fs.LocalFileSystem(),
                destination_filesystem=self.library,
                chunk_size=COPY_BYTES,
            )

    def make_folder(self, location: str, is_private: bool = False) -> None:
        with translated():
            self.library.create_dir(self.path_of(location))

    def move_into(self, location: str, folder: str) -> None:
        raise OSError("it cannot move a folder")

    def remove(self, location: str) -> None:
        if entry := self.entry(location):
            with suppress(FileNotFoundError), translated():
                (self.library.delete_dir if entry.is_folder else self.library.delete_file)(self.path_of(location))


def open_s3(root: str) -> ObjectStore:
    """By AWS's usual variables, files and roles. For s3a://, Hadoop's settings come first."""
    scheme, _, bucket = root.partition("://")
    settings = site.site_settings() if scheme != "s3" else {}
    if beyond := next(filter(BEYOND_ARROW.match, settings), None):
        raise OSError(f"only Hadoop's own client can honour {beyond}")

    def setting(name: str, *variables: str) -> str | None:
        hadoops = settings.get(f"fs.s3a.bucket.{bucket}.{name}") or settings.get(f"fs.s3a.{name}")
        return hadoops or next(filter(None, map(os.environ.get, variables)), None)

    endpoint = setting("endpoint", "AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL")
    region = setting("endpoint.region", "AWS_REGION", "AWS_DEFAULT_REGION")
    is_plain = (endpoint or "").startswith("http://") or setting("connection.ssl.enabled") == "false"
    with translated():
        library = fs.S3FileSystem(
            access_key=setting("access.key") if setting("secret.key") else None,
            secret_key=setting("secret.key") if setting("access.key") else None,
            session_token=setting("session.token"),
            endpoint_override=endpoint and endpoint.rpartition("://")[2].rstrip("/"),
            scheme="http" if is_plain else "https",
            region=region or ("us-east-1" if endpoint else fs.resolve_s3_region(bucket)),
        )
    return ObjectStore(library, bucket)


def open_with_arrow(root: str) -> ObjectStore:
    with translated():
        library, prefix = fs.FileSystem.from_uri(root)
    return ObjectStore(library, prefix.rstrip("/"))


def open_with_fsspec(root: str) -> ObjectStore:
    try:
        library, prefix = fsspec.url_to_fs(f"{root}/")
    except ImportError as error:
        raise OptionError(f"{root.partition(':')[0]}:// needs another package. {error}.") from None
    except ValueError:
        raise OSError("neither pyarrow nor fsspec knows that kind of URL") from None
    return ObjectStore(fs.PyFileSystem(fs.FSSpecHandler(library)), prefix.rstrip("/"))
