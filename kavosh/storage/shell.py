"""Any file system of Hadoop's, through `hadoop fs`. Each call starts a JVM, so this is the last resort."""

import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

import pyarrow as pa

from kavosh.common.locations import joined, root_and_path
from kavosh.storage.system import Entry, FileSystem, Reader, by_folder, denied, missing

LISTED = re.compile(r"^([-d])\S+\s+\S+\s+.*?\s(\d+) (\d{4}-\d\d-\d\d \d\d:\d\d) (.+)$", re.MULTILINE)
PRIVATELY = ("-D", "fs.permissions.umask-mode=077")


class Shell(FileSystem):
    is_direct = False

    def __init__(self, command: list[str]) -> None:
        self.command = command

    def start(self, *arguments: str) -> subprocess.Popen[bytes]:
        pipe = subprocess.PIPE
        return subprocess.Popen([*self.command, *arguments], stdin=subprocess.DEVNULL, stdout=pipe, stderr=pipe)

    def run(self, *arguments: str) -> bytes:
        with self.start(*arguments) as process:
            try:
                output, complaints = process.communicate()
            finally:
                process.kill()
        if process.returncode:
            raise error_in(complaints)
        return output

    def _listed(self, location: str, how: str) -> list[Entry]:
        found, (root, top) = [], root_and_path(location)
        for kind, size, time, shown in LISTED.findall(self.run("-ls", how, literal(location)).decode(errors="replace")):
            path = root_and_path(shown)[1]
            below = path.removeprefix(top).strip("/")
            modified = int(re.sub(r"\D", "", time))
            # hdfs:///a and hdfs://head/a may well be one file.
            identity = f"{path} {size} {time}" if root.startswith("hdfs:") else root + path
            found.append(
                Entry(joined(location, below) if below else location, kind == "d", int(size), modified, identity)
            )
        return found

    def entry(self, location: str) -> Entry | None:
        try:
            return next(iter(self._listed(location, "-d")), None)
        except FileNotFoundError:
            return None

    def listing(self, folder: str, deep: bool) -> dict[str, list[Entry]]:
        return by_folder(folder, self._listed(folder, "-R"))

    def open(self, location: str) -> pa.NativeFile:
        """The shell cannot read a range, so this is a copy, which lasts for as long as it is open."""
        with tempfile.TemporaryDirectory(prefix="kavosh-") as folder:
            self.run("-get", literal(location), (copy := Path(folder, "copy")).as_uri())
            return pa.OSFile(str(copy))

    def stream(self, location: str) -> pa.NativeFile:
        return Output(self.start("-cat", literal(location))).as_arrow()

    def last_kilobyte(self, location: str) -> bytes:
        return self.run("-tail", literal(location))

    def upload(self, path: Path, location: str) -> None:
        put = ("-put", "-f", path.resolve().as_uri(), as_target(location))
        try:
            self.run(*put)
        except FileNotFoundError:
            self.make_folder(location.rpartition("/")[0])
            self.run(*put)

    def download_all(self, folder: str, path: Path) -> None:
        path.mkdir(parents=True, exist_ok=True)
        self.run("-get", "-f", f"{literal(folder)}/*", path.resolve().as_uri())

    def upload_all(self, path: Path, folder: str) -> None:
        with tempfile.TemporaryDirectory(prefix="kavosh-") as links:  # A list of thousands would be too long.
            (same_name := Path(links, folder.rpartition("/")[2])).symlink_to(path.resolve())
            self.run("-put", "-f", same_name.as_uri(), as_target(folder.rpartition("/")[0]) + "/")

    def make_folder(self, location: str, is_private: bool = False) -> None:
        self.run(*(PRIVATELY if is_private else ()), "-mkdir", "-p", location)

    def move_into(self, location: str, folder: str) -> None:
        self.run("-mv", literal(location), literal(folder.rstrip("/")) + "/")

    def remove(self, location: str) -> None:
        self.run("-rm", "-r", "-f", "-skipTrash", literal(location))


class Output(Reader):
    """What a process prints. A refusal would look just like an empty file, so its end is checked."""

    def __init__(self, process: subprocess.Popen[bytes]) -> None:
        self.process = process

    def read(self, size: int = -1) -> bytes:
        assert self.process.stdout and self.process.stderr
        data = self.process.stdout.read(size)
        if (size < 0 or len(data) < size) and self.process.wait():
            raise error_in(self.process.stderr.read())
        return data

    def close(self) -> None:
        with self.process:
            self.process.kill()
        super().close()


def error_in(complaints: bytes) -> OSError:
    said = " ".join(complaints.decode(errors="replace").strip().splitlines()[-3:])
    if refusal := re.search("Permission denied.*", said):
        return denied(refusal[0])
    if "No such file or directory" in said:
        return missing()
    return FileExistsError(said) if "File exists" in said else OSError(said)


def literal(location: str) -> str:
    """The file shell takes every path for a glob."""
    return re.sub(r"([\\*?\[\]{}])", r"\\\1", location)


def as_target(location: str) -> str:
    """`-put` alone reads its target as a URI."""
    return location.replace("%", "%25").replace(" ", "%20")


def hadoop_command() -> list[str] | None:
    """In a task, a node may have no `hadoop` on its PATH, but the container has Java and Hadoop's CLASSPATH."""
    if "CONTAINER_ID" in os.environ and "CLASSPATH" in os.environ:
        java = str(Path(os.environ["JAVA_HOME"], "bin", "java")) if "JAVA_HOME" in os.environ else "java"
        small = ["-Xmx128m", "-XX:+IgnoreUnrecognizedVMOptions", "-XX:CompressedClassSpaceSize=64m"]
        return [java, *small, "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "org.apache.hadoop.fs.FsShell"]
    homes = filter(None, map(os.environ.get, ("HADOOP_PREFIX", "HADOOP_HOME", "HADOOP_INSTALL")))
    program = shutil.which("hadoop", path=os.pathsep.join([*(f"{home}/bin" for home in homes), *os.get_exec_path()]))
    return [program, "fs"] if program else None
