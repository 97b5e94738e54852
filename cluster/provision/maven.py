"""Fetch from Maven Central, once, into the user's cache."""

import fcntl
import os
import shutil
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

from .errors import ClusterError, require


def cached(name: str, fill: Callable[[Path], None]) -> Path:
    """Return a folder of the cache. If it is not there yet, `fill` gets an empty one to put its contents in."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache").resolve() / "kavosh"
    folder = cache / name
    if not folder.exists():
        cache.mkdir(parents=True, exist_ok=True)
        with (cache / f"{name}.lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not folder.exists():  # Whoever held the lock may have done the work.
                # Only a finished folder gets the final name, so an interrupted download is never used.
                partial = cache / f"{name}.partial"
                shutil.rmtree(partial, ignore_errors=True)
                partial.mkdir()
                fill(partial)
                partial.rename(folder)
    return folder


def fetch(what: str, project: Path, arguments: list[str]) -> None:
    """Run Maven in a folder. `what` names the download to the user."""
    maven = require("mvn")
    print(f"Fetching {what} with Maven. This happens once.", file=sys.stderr)
    result = subprocess.run(
        [maven, "--batch-mode", "--quiet", *arguments],
        cwd=project,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        check=False,
    )
    if result.returncode != 0:
        raise ClusterError(
            f"Maven could not fetch {what}:\n{result.stdout}{result.stderr}\n"
            "Check the network and ~/.m2/settings.xml, or set HADOOP_HOME to an unpacked Hadoop release."
        )
