"""Find libhadoop.so, without which Hadoop does not run under Kerberos."""

import platform
import zipfile
from pathlib import Path

from . import maven
from .distribution import Distribution
from .errors import ClusterError

_LIBRARY = "libhadoop.so"
# Apache publishes no native code on Maven Central. Presto's and Trino's builds of Hadoop carry it.
_CARRIERS = {"2": "com.facebook.presto.hadoop:hadoop-apache2:2.7.4-12", "3": "io.trino.hadoop:hadoop-apache:3.3.5-3"}


def find_native_libraries(distribution: Distribution) -> Path:
    """Return the distribution's own folder of native libraries, or else a cached one."""
    own = distribution.home / "lib/native"
    if (own / _LIBRARY).exists():
        return own
    carrier = _CARRIERS["2" if distribution.version < (3,) else "3"]
    machine = platform.machine().replace("x86_64", "amd64")
    name = f"libhadoop-{carrier.rpartition(':')[2]}-{machine}"
    return maven.cached(name, lambda folder: _extract(carrier, machine, folder))


def _extract(carrier: str, machine: str, folder: Path) -> None:
    maven.fetch(_LIBRARY, folder, ["dependency:copy", f"-Dartifact={carrier}", f"-DoutputDirectory={folder}"])
    [jar] = folder.glob("*.jar")
    with zipfile.ZipFile(jar) as archive:
        member = f"nativelib/Linux-{machine}/{_LIBRARY}"
        if member not in archive.namelist():
            raise ClusterError(f"found no {_LIBRARY} for {machine}. Set HADOOP_HOME to a Hadoop with it in lib/native.")
        (folder / _LIBRARY).write_bytes(archive.read(member))
    jar.unlink()
