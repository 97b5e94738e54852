"""The task environment: Kavosh, what it imports, and its compiled kernels, in one archive for nodes that have
only Python. It is packed from what is installed here, so it needs no network and has the very same versions."""

import compileall
import gzip
import hashlib
import importlib.metadata
import os
import platform
import py_compile
import shutil
import subprocess
import sys
import tarfile
import tempfile
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path

from packaging.requirements import Requirement

from kavosh.common import files, machine, progress
from kavosh.errors import JobError, OptionError
from kavosh.kernels import cache as kernel_cache
from kavosh.runners.algorithms import GROUP

PACKAGE = Path(__file__).parents[2]
STORE_CLIENTS = ("psycopg2", "psycopg2-binary", "redis")
# Large, and needed by a task only for --where, --value and --split.
SQL_ENGINE = "duckdb"
# No task draws a bar, fills a template or fits a model.
FOR_THE_CLIENT = ("rich", "jinja2", "threadpoolctl")
UNNEEDED_FOLDERS = {"tests", "include", "__pycache__", ".."}
UNNEEDED_FILES = ("*.pyi", "*.pyx", "*.pxd", "*.pxi", "*.h", "*.a", "*flight*")

# Python runs this first, in every task. Compiled modules load under one version only.
VERSION_CHECK = """\
import os, sys
if "%d.%d" % sys.version_info[:2] != "{version}":
    sys.stderr.write(
        "Kavosh error: the task environment is for Python {version}, but this node ran %s. " % sys.version.split()[0]
        + "Pass `-- --python-bin python{version}`, or an --environment that conda-pack made.\\n"
    )
    sys.stderr.flush()
    os._exit(1)
"""


def distributions(with_sql: bool) -> list[importlib.metadata.Distribution]:
    """Everything that Kavosh requires, directly or not, and the stores' clients if they are installed."""
    found: dict[str, importlib.metadata.Distribution] = {}
    waiting = ["kavosh", *(name for name in STORE_CLIENTS if any(importlib.metadata.distributions(name=name)))]
    while waiting:
        distribution = importlib.metadata.distribution(waiting.pop())
        if found.setdefault(distribution.name, distribution) is distribution:
            needs = map(Requirement, distribution.requires or [])
            wanted = (need.name for need in needs if not need.marker or need.marker.evaluate({"extra": ""}))
            waiting += [name for name in wanted if name not in FOR_THE_CLIENT]
    return [found[name] for name in sorted(found) if name != "kavosh" and (with_sql or name != SQL_ENGINE)]


def sources() -> list[Path]:
    """Kavosh's own, and those of the algorithms that are installed beside it."""
    plugged_in = {each.module.partition(".")[0] for each in importlib.metadata.entry_points(group=GROUP)}
    return sorted(source for name in {"kavosh", *plugged_in} for source in PACKAGE.with_name(name).rglob("*.py"))


def digest_of(sources: Iterable[tuple[str, bytes]]) -> str:
    """Of files, with their paths."""
    return hashlib.sha256(repr(sorted(sources)).encode()).hexdigest()


def own_digest() -> str:
    return digest_of((each.relative_to(PACKAGE.parent).as_posix(), each.read_bytes()) for each in PACKAGE.rglob("*.py"))


def archive_name(with_sql: bool) -> str:
    """It changes whenever anything in the archive would."""
    digest = hashlib.sha256(f"{sys.version_info[:2]} {platform.machine()} {sys.platform}".encode())
    digest.update(str([(each.name, each.version) for each in distributions(with_sql)]).encode())
    for source in sources():
        digest.update(source.read_bytes())
    return f"kavosh-environment-{digest.hexdigest()[:16]}.tar.gz"


def contents(with_sql: bool) -> Iterator[tuple[Path, Path]]:
    """Each file, with its path in the archive."""
    for source in sources():
        yield source, source.relative_to(PACKAGE.parent)
    for kernel in kernel_cache.cache_folder().glob("[!.]*"):
        yield kernel, kernel_cache.SHIPPED.relative_to(PACKAGE.parent) / kernel.name
    for distribution in distributions(with_sql):
        for file in distribution.files or []:
            if not (UNNEEDED_FOLDERS & set(file.parts) or any(map(file.match, UNNEEDED_FILES))):
                yield Path(file.locate()), Path(file)


def build(path: Path, with_sql: bool) -> None:
    progress.begin("Compiling the kernels to ship")
    warming = subprocess.run(
        [sys.executable, "-m", "kavosh.cli.warm_up"],
        cwd=PACKAGE.parent,
        capture_output=True,
        text=True,
        check=False,
    )
    if warming.returncode:
        raise JobError(f"Cannot compile the kernels for the task environment: {warming.stderr.strip()[-500:]}")
    progress.begin("Packing the task environment")
    with tempfile.TemporaryDirectory(prefix="kavosh-") as name, files.writing(path) as scratch:
        tree = Path(name)
        for source, place in contents(with_sql):
            (tree / place).parent.mkdir(parents=True, exist_ok=True)
            if source.exists():
                shutil.copyfile(source, tree / place)
        (tree / "sitecustomize.py").write_text(
            VERSION_CHECK.format(version=".".join(platform.python_version_tuple()[:2]))
        )
        compile_modules(tree)
        check_stands_alone(tree)
        with tarfile.open(scratch, "w:gz", compresslevel=1) as archive:
            for entry in sorted(tree.iterdir()):
                archive.add(entry, entry.name)


def compile_modules(tree: Path) -> None:
    """Nodes cannot write bytecode, and unpacking changes the times that would validate it.

    YARN takes some milliseconds over each file, so source stays only where numba reads it.
    """
    with_source = {"numba", *(source.relative_to(PACKAGE.parent).parts[0] for source in sources())}
    for top in list(tree.iterdir()):
        is_bare = top.name not in with_source
        compile_all = compileall.compile_dir if top.is_dir() else compileall.compile_file
        compile_all(top, quiet=2, legacy=is_bare, invalidation_mode=py_compile.PycInvalidationMode.UNCHECKED_HASH)
        for source in top.rglob("*.py") if is_bare else ():
            source.unlink()


def check_stands_alone(tree: Path) -> None:
    """conda keeps a package's libraries apart from it, so a copy of the package alone would not load."""
    trial = [sys.executable, "-B", "-S", "-E", "-c", "import hdfs_native, numba, pyarrow.csv, pyarrow.parquet"]
    if (tried := subprocess.run(trial, cwd=tree, capture_output=True, text=True, check=False)).returncode:
        raise OptionError(
            f"This installation's packages do not work apart from it ({tried.stderr.strip().splitlines()[-1]}). "
            "Pack all of it with conda-pack, and pass that as --environment."
        )


def is_whole(archive: Path) -> bool:
    """gzip has a checksum at its end. This takes a second or two, and is needed only before an upload."""
    try:
        with gzip.open(archive) as content:
            return content.seek(0, os.SEEK_END) > 0
    except OSError, EOFError, zlib.error:
        return False


def cached(with_sql: bool) -> Path:
    """This installation's archive. Only the newest three are kept."""
    path = machine.cache_folder() / "environments" / archive_name(with_sql)
    if not is_whole(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        earlier = sorted(path.parent.glob("kavosh-environment-*.tar.gz"), key=lambda each: each.stat().st_mtime)
        build(path, with_sql)
        for stale in [each for each in earlier if each != path][:-2]:
            stale.unlink(missing_ok=True)
    return path
