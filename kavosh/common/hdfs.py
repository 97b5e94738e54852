"""HDFS, through Hadoop's own file shell. Each call starts a JVM, so callers make few."""

import os
import posixpath
import re
import secrets
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, NamedTuple

from kavosh.common.locations import is_hidden
from kavosh.errors import InputError, JobError, OptionError, OutputError

LISTED_FILE = re.compile(r"^-\S+\s+\S+\s+.*?\s(\d+) (\d{4}-\d\d-\d\d \d\d:\d\d) (.+)$", re.MULTILINE)


class Listed(NamedTuple):
    location: str
    size: int
    modified: str


class Shell:
    def __init__(self, command: list[str]) -> None:
        self.command = command

    def start(self, *arguments: str) -> subprocess.Popen[bytes]:
        try:
            return subprocess.Popen(
                [*self.command, *arguments],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
            )
        except FileNotFoundError:
            raise OptionError(
                f"There is no {self.command[0]} command. Put it on the PATH or set HADOOP_HOME. "
                "To try a private cluster, run this under: cluster/hadoop run --version 3 --"
            ) from None

    def attempt(self, *arguments: str) -> tuple[int, str, str]:
        with self.start(*arguments) as process:
            try:
                output, complaints = process.communicate()
            finally:
                process.kill()
        return process.returncode, output.decode(errors="replace"), last_lines(complaints)

    def run(self, *arguments: str) -> str:
        status, output, complaints = self.attempt(*arguments)
        if status:
            # Not a KavoshError in a task, where another attempt may well succeed.
            raise (OSError if "CONTAINER_ID" in os.environ else JobError)(
                f"hadoop fs {arguments[0]} failed: {complaints}"
            )
        return output

    def exists(self, location: str) -> bool:
        return self.attempt("-test", "-e", literal(location))[0] == 0

    def files(self, locations: list[str]) -> list[Listed]:
        """The files that Hadoop would read under these paths and globs."""
        status, output, complaints = self.attempt("-ls", "-R", *locations)
        if status:
            raise InputError(f"Cannot list {' '.join(locations)}: {complaints}")
        found = [Listed(location, int(size), modified) for size, modified, location in LISTED_FILE.findall(output)]
        check_distinct(found)
        named = {part for location in locations for part in location.split("/")}
        return sorted(
            each
            for each in found
            if not any(is_hidden(part) and part not in named for part in each.location.split("/"))
        )

    @contextmanager
    def opened(self, location: str) -> Iterator[IO[bytes]]:
        with self.start("-cat", literal(location)) as process:
            assert process.stdout
            try:
                yield process.stdout
                if not process.stdout.read(1) and process.wait():  # A refusal looks just like an empty file.
                    raise InputError(f"Cannot read {location}: {last_lines(process.communicate()[1])}")
            finally:
                process.kill()


def last_lines(complaints: bytes) -> str:
    return " ".join(complaints.decode(errors="replace").strip().splitlines()[-3:])


def check_distinct(files: list[Listed]) -> None:
    """Hadoop would read a file once for each path that leads to it. hdfs:///a and hdfs://head/a may be one file."""
    seen: dict[tuple[str, int, str], set[str]] = {}
    for file in files:
        authority, _, path = file.location.partition("://")[2].partition("/")
        others = seen.setdefault((posixpath.normpath(f"/{path}".replace("//", "/")), file.size, file.modified), set())
        if others and (authority in others or not authority or "" in others):
            raise InputError(f"{file.location} is named twice, so its baskets would count twice. Name it once.")
        others.add(authority)


def literal(location: str) -> str:
    """The file shell takes every path for a glob."""
    return re.sub(r"([\\*?\[\]{}])", r"\\\1", location)


def on_client() -> Shell:
    from mrjob.fs.hadoop import HadoopFilesystem

    return Shell([*HadoopFilesystem().get_hadoop_bin(), "fs"])


def in_task() -> Shell:
    """A node may have no `hadoop` on its PATH, but a container has Java and Hadoop's CLASSPATH."""
    java = str(Path(os.environ["JAVA_HOME"], "bin", "java")) if "JAVA_HOME" in os.environ else "java"
    return Shell([java, "-Xmx192m", "-XX:TieredStopAtLevel=1", "org.apache.hadoop.fs.FsShell"])


@contextmanager
def fetched(location: str, shell: Shell | None = None) -> Iterator[Path]:
    """A temporary local copy of a file or folder."""
    with tempfile.TemporaryDirectory(prefix="kavosh-") as folder:
        copy = Path(folder, posixpath.basename(location.rstrip("/")))
        (shell or on_client()).run("-get", literal(location), Path(folder).as_uri())
        yield copy


@contextmanager
def uploading(location: str, shell: Shell) -> Iterator[Path]:
    """A local path for one Parquet part, which becomes the folder `location` if the block succeeds."""
    with tempfile.TemporaryDirectory(prefix="kavosh-") as folder:
        yield Path(folder, "part-00000.parquet")
        Path(folder, "_SUCCESS").touch()
        with new_folder(location, shell) as (private, name):
            shell.run("-mkdir", "-p", private)
            shell.run("-put", Path(folder).as_uri(), f"{private}/{name}")


@contextmanager
def new_folder(location: str, shell: Shell) -> Iterator[tuple[str, str]]:
    """A private folder, and the name to make within it. That moves to `location`, unless something is there by then.

    `-mv` puts a folder inside a target that exists. Given the parent as its target, it refuses instead.
    """
    parent, _, name = location.rstrip("/").rpartition("/")
    private = f"{parent}/_kavosh-{secrets.token_hex(6)}"
    try:
        yield private, name
        status, _, complaints = shell.attempt("-mv", literal(f"{private}/{name}"), literal(f"{parent}/"))
        if status and shell.exists(location):
            raise OutputError(f"{location} was made by something else during this run, and is kept. Name a new folder.")
        if status:
            raise OutputError(f"Cannot write {location}: {complaints}")
    finally:
        shell.attempt("-rm", "-r", "-f", "-skipTrash", literal(private))
