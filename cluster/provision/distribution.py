"""Find Hadoop's jars: an existing HADOOP_HOME, or a cache assembled from Maven Central."""

import os
import re
import zipfile
from dataclasses import dataclass
from pathlib import Path

from . import maven
from .errors import ClusterError

RELEASES = {"2": "2.10.2", "3": "3.5.0"}
DEFAULT_VERSION = "3"

# Maven finds no streaming jar for these releases. It is a thin layer over MapReduce's API, so an earlier one serves.
_STREAMING_RELEASES = {"3.5.0": "3.4.2"}

_ARTIFACTS = (
    "hadoop-common",
    "hadoop-hdfs",
    "hadoop-hdfs-client",
    "hadoop-mapreduce-client-app",
    "hadoop-mapreduce-client-common",
    "hadoop-mapreduce-client-core",
    "hadoop-mapreduce-client-hs",
    "hadoop-mapreduce-client-jobclient",
    "hadoop-mapreduce-client-shuffle",
    "hadoop-yarn-client",
    "hadoop-yarn-server-nodemanager",
    "hadoop-yarn-server-resourcemanager",
    "hadoop-yarn-server-timelineservice",
    "hadoop-yarn-server-web-proxy",  # Named outright, or Maven leaves out the Bouncy Castle jars it needs.
)
# Hadoop logs through reload4j. Its dependencies bring rivals that would compete for the same classes.
_RIVAL_LOGGERS = ("log4j", "slf4j-log4j12", "logback-classic", "logback-core")
_TOOLS = "share/hadoop/tools/lib"


@dataclass(frozen=True)
class Distribution:
    """Hadoop's jars, laid out as in Apache's binary release."""

    home: Path

    @property
    def streaming_jar(self) -> Path:
        return self._jar(f"{_TOOLS}/hadoop-streaming-*.jar")

    @property
    def release(self) -> str:
        return self._jar("share/hadoop/common/**/hadoop-common-[0-9]*.jar").stem.removeprefix("hadoop-common-")

    @property
    def version(self) -> tuple[int, ...]:
        """The major and minor numbers of the release."""
        return tuple(map(int, re.findall(r"\d+", self.release)[:2]))

    @property
    def classpath(self) -> list[str]:
        shared = self.home / "share/hadoop"
        components = ("common", "hdfs", "mapreduce", "yarn", "yarn/timelineservice")
        jars = [f"{shared}/{component}/{pattern}" for component in components for pattern in ("*", "lib/*")]
        return [*jars, f"{shared}/hdfs"]  # The last entry holds HDFS's webapps folder.

    def _jar(self, pattern: str) -> Path:
        # Apache's release has jars of tests and sources too, under longer names.
        if jars := list(self.home.glob(pattern)):
            return min(jars, key=lambda jar: len(jar.name))
        raise ClusterError(
            f"{self.home} has no {pattern}. Point HADOOP_HOME at an unpacked Apache Hadoop release, or unset it."
        )


def find_distribution(version: str | None) -> Distribution:
    """Return HADOOP_HOME unless another major version is wanted, and otherwise the cached jars."""
    if home := os.environ.get("HADOOP_HOME"):
        installed = Distribution(Path(home).resolve())
        if version in (None, str(installed.version[0])):
            return installed
    release = RELEASES[version or DEFAULT_VERSION]
    return Distribution(maven.cached(f"hadoop-{release}", lambda home: _assemble(release, home)))


def _assemble(release: str, home: Path) -> None:
    jars = home / "share/hadoop/common/lib"
    _download(release, home, jars)

    # Maven Central has the NameNode's and DataNode's web pages only among HDFS's test classes.
    tests_jar = jars / f"hadoop-hdfs-{release}-tests.jar"
    with zipfile.ZipFile(tests_jar) as archive:
        pages = [name for name in archive.namelist() if name.startswith("webapps/")]
        archive.extractall(home / "share/hadoop/hdfs", pages)
    tests_jar.unlink()

    (home / _TOOLS).mkdir(parents=True)
    [streaming_jar] = jars.glob("hadoop-streaming-*.jar")
    streaming_jar.move_into(home / _TOOLS)


def _download(release: str, project: Path, destination: Path) -> None:
    (project / "pom.xml").write_text(_project_file(release))
    options = [
        "-DincludeScope=runtime",
        f"-DexcludeArtifactIds={','.join(_RIVAL_LOGGERS)}",
        f"-DoutputDirectory={destination}",
    ]
    maven.fetch(f"Hadoop {release}", project, ["dependency:copy-dependencies", *options])


def _project_file(release: str) -> str:
    def dependency(artifact: str, version: str = release, extra: str = "") -> str:
        return (
            "<dependency><groupId>org.apache.hadoop</groupId>"
            f"<artifactId>{artifact}</artifactId><version>{version}</version>{extra}</dependency>\n"
        )

    dependencies = [
        *map(dependency, _ARTIFACTS),
        dependency("hadoop-streaming", _STREAMING_RELEASES.get(release, release)),
        dependency("hadoop-hdfs", extra="<classifier>tests</classifier>"),
    ]
    return (
        "<project><modelVersion>4.0.0</modelVersion>\n"
        f"<groupId>kavosh</groupId><artifactId>hadoop-jars</artifactId><version>{release}</version>\n"
        f"<dependencies>\n{''.join(dependencies)}</dependencies></project>\n"
    )
