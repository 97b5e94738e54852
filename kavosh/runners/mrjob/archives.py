"""The archive that tasks run from: our own, which needs a Python on each node, or conda-pack's, which brings one."""

import hashlib
import json
import re
import tarfile
import zlib
from contextlib import suppress
from typing import NamedTuple

from kavosh.common import files, machine, progress
from kavosh.common.locations import Kind, Location, joined
from kavosh.errors import OptionError
from kavosh.runners.mrjob import environment
from kavosh.sources.content import reading
from kavosh.storage.schemes import Storage
from kavosh.storage.system import COPY_BYTES, Entry

# Hadoop unpacks an archive by its extension.
EXTENSIONS = (".tar.gz", ".tgz", ".tar")
NEEDED = ("kavosh", "mrjob", "numba", "numpy", "pyarrow", "hdfs_native", "psutil")
IN_PACKAGES = re.compile(r"(?:\./)?(?:lib/python3\.\d+t?/site-packages/)?(.*)", re.DOTALL)


class Archive(NamedTuple):
    location: str
    has_python: bool = False


class Contents(NamedTuple):
    """`digest` is of all its files, and `kavosh` of Kavosh's own source."""

    digest: str
    kavosh: str
    has_python: bool
    packages: list[str]


def ship(storage: Storage, folder: str, given: str | None, with_sql: bool) -> Archive:
    """It is uploaded only once, so nodes also unpack it only once. Of two drivers that race, either's will do."""
    archive = Archive(joined(folder, environment.archive_name(with_sql=True)))
    if not (given or with_sql or storage.entry(archive.location)):
        archive = Archive(joined(folder, environment.archive_name(with_sql=False)))
    if given:
        contents = checked(given, storage, with_sql)
        if Location(given).kind is Kind.REMOTE:
            return Archive(given, contents.has_python)
        extension = ".tar" if given.endswith(".tar") else ".tar.gz"
        archive = Archive(joined(folder, f"kavosh-environment-{contents.digest[:16]}{extension}"), contents.has_python)
    if not storage.entry(archive.location):
        path = Location(given).path if given else environment.cached(with_sql)
        progress.begin("Uploading the task environment")
        storage.upload(path, archive.location)
    return archive


def checked(given: str, storage: Storage, with_sql: bool) -> Contents:
    with reading(given):
        entry = storage.entry(given)
    if not entry or entry.is_folder:
        raise OptionError(f"There is no file {given}. Build it with conda-pack, or with: kavosh environment -o {given}")
    if not given.endswith(EXTENSIONS):
        raise OptionError(f"--environment takes an archive that ends in {' or '.join(EXTENSIONS)}, and not {given}.")
    contents = remembered(entry, storage)
    if lacking := {*NEEDED, *[environment.SQL_ENGINE] * with_sql} - {*contents.packages}:
        raise OptionError(f"{given} lacks {', '.join(sorted(lacking))}. Install Kavosh with pip, and pack it again.")
    if contents.kavosh != environment.own_digest():
        raise OptionError(f"{given} holds another Kavosh than this one. Install this one in it, and pack it again.")
    return contents


def remembered(entry: Entry, storage: Storage) -> Contents:
    """Reading an archive takes seconds, so each is read once."""
    name = hashlib.sha256(repr((entry.identity, entry.size, entry.modified)).encode()).hexdigest()[:16]
    path = machine.cache_folder() / "environments" / f"checked-{name}"
    if stored := files.read_checked(path):
        return Contents(*json.loads(stored))
    contents = contents_of(entry.location, storage)
    with suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        with files.replacing(path) as scratch:
            scratch.write_bytes(files.with_checksum(json.dumps(contents).encode()))
    return contents


def contents_of(location: str, storage: Storage) -> Contents:
    progress.begin("Checking the task environment")
    digest, sources, paths = hashlib.sha256(), [], set()
    try:
        with storage.stream(location) as stream, tarfile.open(fileobj=stream, mode="r|*", bufsize=2**16) as archive:
            for member in archive:
                paths.add(path := IN_PACKAGES.sub(r"\1", member.name, count=1))
                digest.update(f"{member.name} {member.linkname}".encode())
                if member.isfile() and (file := archive.extractfile(member)):
                    if re.fullmatch(r"kavosh/.*\.py", path):
                        sources.append((path, file.read()))
                    while block := file.read(COPY_BYTES):
                        digest.update(block)
    except (tarfile.TarError, EOFError, zlib.error) as error:
        raise OptionError(f"{location} is no archive, or was cut short ({error}). Pack or copy it again.") from error
    kavosh, packages = environment.digest_of(sources), {path.partition("/")[0] for path in paths if "/" in path}
    return Contents(
        hashlib.sha256(digest.digest() + kavosh.encode()).hexdigest(), kavosh, "bin/python" in paths, sorted(packages)
    )
