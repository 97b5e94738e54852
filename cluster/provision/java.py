"""Find Java, and the options that Hadoop needs from it."""

import contextlib
import os
import platform
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from .distribution import Distribution
from .errors import ClusterError

SYSTEM_JAVAS = Path("/usr/lib/jvm")
CURRENT_JAVAS = range(17, sys.maxsize)  # For Hadoop 3.5 and later.
OLDER_JAVAS = range(8, 23)  # Earlier releases call Subject.getSubject, which throws from Java 23 on.

_REFLECTED_PACKAGES = (
    "java.io",
    "java.lang",
    "java.lang.reflect",
    "java.math",
    "java.net",
    "java.text",
    "java.util",
    "java.util.concurrent",
    "java.util.zip",
    "sun.security.util",
    "sun.security.x509",
)

# Hadoop reflects on packages that Java seals. The first option lets an older Java skip those that it lacks.
COMPATIBILITY_OPTIONS = (
    "-XX:+IgnoreUnrecognizedVMOptions",
    "-Djava.net.preferIPv4Stack=true",
    *(f"--add-opens=java.base/{package}=ALL-UNNAMED" for package in _REFLECTED_PACKAGES),
    "--add-opens=java.security.jgss/sun.security.krb5=ALL-UNNAMED",
    # Java 25 otherwise warns on stderr of Hadoop's native libraries and its use of sun.misc.Unsafe.
    "--enable-native-access=ALL-UNNAMED",
    "--sun-misc-unsafe-memory-access=allow",
)

# A JVM that lives for seconds never earns back the optimising compiler or a parallel collector.
# Performance data is filed under /tmp by process id, and ids repeat from one private cluster to the next.
QUICK_START_OPTIONS = ("-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-XX:-UsePerfData")

# The JVM's own warnings go to stdout by default, where they would mix with a file that a client prints.
CLEAN_STDOUT_OPTIONS = ("-Xlog:disable", "-Xlog:all=warning:stderr", "-XX:+DisplayVMOutputToStderr")


def find_java_home(distribution: Distribution) -> Path:
    """Return a Java that can run a release, or say how to install one."""
    is_current = distribution.version >= (3, 5)
    if home := find_java(CURRENT_JAVAS if is_current else OLDER_JAVAS):
        return home
    wanted = f"{CURRENT_JAVAS[0]} or later" if is_current else f"{OLDER_JAVAS[0]} to {OLDER_JAVAS[-1]}"
    package = "default-jre-headless" if is_current else older_java_package()
    raise ClusterError(
        f"Hadoop {distribution.release} needs Java {wanted}, and there is none in JAVA_HOME, on the PATH or in "
        f"{SYSTEM_JAVAS}. Install one (Debian: apt-get install {package}), or set JAVA_HOME."
    )


def find_java(versions: range) -> Path | None:
    """Return the first home with one of the versions: JAVA_HOME, the PATH's, then the system's from the newest."""
    return next((home.resolve() for home in _java_homes() if _major_version(home) in versions), None)


def older_java_package() -> str:
    """Debian 12 has only Java 17. Debian 13 and Ubuntu have 21."""
    with contextlib.suppress(OSError):
        if platform.freedesktop_os_release().get("VERSION_CODENAME") == "bookworm":
            return "openjdk-17-jre-headless"
    return "openjdk-21-jre-headless"


def _java_homes() -> Iterator[Path]:
    if configured := os.environ.get("JAVA_HOME"):
        if not Path(configured, "bin/java").is_file():
            raise ClusterError(f"JAVA_HOME is {configured}, which has no bin/java. Correct it or unset it.")
        yield Path(configured)
    if program := shutil.which("java"):
        yield Path(program).resolve().parents[1]
    installed = {program.resolve().parents[1] for program in SYSTEM_JAVAS.glob("*/bin/java")}
    yield from sorted(sorted(installed), key=_major_version, reverse=True)


def _major_version(home: Path) -> int:
    """Ask the program, since not every installation has a `release` file. One that does not run counts as 0."""
    try:
        answer = subprocess.run([home / "bin/java", "-version"], capture_output=True, text=True, check=False)
    except OSError:
        return 0
    found = re.search(r'version "(?:1\.)?(\d+)', answer.stderr)  # Java 8 calls itself 1.8.
    return int(found[1]) if found else 0
