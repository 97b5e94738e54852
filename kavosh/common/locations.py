"""Where an input or a result is. This is the only place that reads a path or a URL."""

import os
import posixpath
import re
from dataclasses import dataclass
from enum import Enum
from pathlib import Path, PurePosixPath
from typing import Any, Self
from urllib.parse import unquote

from kavosh.errors import OptionError
from kavosh.secrecy import shown

COMPRESSIONS = {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd", ".zstd": "zstd"}


class Kind(Enum):
    LOCAL = "a file"
    STDIN = "standard input"
    REMOTE = "another file system"
    POSTGRES = "postgresql"
    REDIS = "redis"


# Any other scheme is a file system's.
SCHEMES = {"postgresql": Kind.POSTGRES, "postgres": Kind.POSTGRES, "redis": Kind.REDIS, "rediss": Kind.REDIS}
SCHEMES |= {"file": Kind.LOCAL}


@dataclass(frozen=True, repr=False)
class Location:
    """`text` is as the user wrote it, and may hold a secret. Show the location itself."""

    text: str

    def __post_init__(self) -> None:
        # It would reach command lines and configurations.
        if self.kind is Kind.REMOTE and str(self) != self.text:
            raise OptionError(
                f"{self} holds a secret, which Kavosh takes only in a postgresql:// or redis:// URL. "
                "A file system gets its keys from its own configuration."
            )

    @classmethod
    def all_in(cls, data: Any) -> list[Self]:
        """The paths or URLs that `data` names. There are none if it holds the baskets itself."""
        named = data if isinstance(data, list | tuple) else [data]
        if all(isinstance(each, str | os.PathLike) for each in named):
            return [cls(os.fspath(each)) for each in named]
        return []

    @property
    def scheme(self) -> str:
        """Less the driver that SQLAlchemy's URLs name, as in postgresql+psycopg2://."""
        return re.split("[+:]", self.text)[0].lower() if "://" in self.text else ""

    @property
    def kind(self) -> Kind:
        if self.scheme:
            return SCHEMES.get(self.scheme, Kind.REMOTE)
        return Kind.STDIN if self.text == "-" else Kind.LOCAL

    @property
    def is_server(self) -> bool:
        return self.kind in (Kind.POSTGRES, Kind.REDIS)

    @property
    def path(self) -> Path:
        """Of a local one."""
        return Path(unquote(root_and_path(self.text)[1]) if self.scheme else self.text).expanduser()

    def __str__(self) -> str:
        return shown(self.text)

    def __repr__(self) -> str:
        return f"Location({str(self)!r})"


def root_and_path(location: str) -> tuple[str, str]:
    """
    >>> root_and_path("s3://shop/sales//2024/"), root_and_path("hdfs:///")
    (('s3://shop', '/sales/2024'), ('hdfs://', '/'))
    """
    root = re.match(r"[^/]*://[^/]*", location)
    return (root[0], posixpath.normpath("/" + location[root.end() :].lstrip("/"))) if root else ("", location)


def joined(folder: str, name: str) -> str:
    return name if folder == "." else folder + name if folder.endswith("/") else f"{folder}/{name}"


def parent_of(location: str) -> str:
    root, path = root_and_path(location)
    return root + (posixpath.dirname(path.rstrip("/")) or ("/" if path.startswith("/") else "."))


def compression_of(name: str | Path) -> str | None:
    return COMPRESSIONS.get(PurePosixPath(name).suffix.lower())


def format_of(name: str | Path) -> str:
    """The extension, in lower case, under any for compression."""
    path = PurePosixPath(str(name).lower())
    return PurePosixPath(path.stem).suffix if compression_of(name) else path.suffix


def is_hidden(name: str) -> bool:
    """Markers, checksums, locks and unfinished copies are no input, unless they are named. A partition always is."""
    is_marked = name.startswith((".", "~$")) or (name.startswith("_") and "=" not in name)
    return is_marked or name.endswith(("._COPYING_", "_$folder$"))
