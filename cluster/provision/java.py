"""Find Java, and the options that Hadoop needs from it."""

import os
from pathlib import Path

from .errors import ClusterError, require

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

# Hadoop reflects on packages that Java 17 seals. The first option lets Java 8 skip the others.
COMPATIBILITY_OPTIONS = (
    "-XX:+IgnoreUnrecognizedVMOptions",
    "-Djava.net.preferIPv4Stack=true",
    *(f"--add-opens=java.base/{package}=ALL-UNNAMED" for package in _REFLECTED_PACKAGES),
    "--add-opens=java.security.jgss/sun.security.krb5=ALL-UNNAMED",
)

# A JVM that lives for seconds never earns back the optimising compiler or a parallel collector.
# Performance data is filed under /tmp by process id, and ids repeat from one private cluster to the next.
QUICK_START_OPTIONS = ("-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-XX:-UsePerfData")


def find_java_home() -> Path:
    """Return JAVA_HOME, or else the installation behind the `java` on the PATH."""
    if configured := os.environ.get("JAVA_HOME"):
        if not Path(configured, "bin/java").is_file():
            raise ClusterError(f"JAVA_HOME is {configured}, which has no bin/java. Correct it or unset it.")
        return Path(configured).resolve()
    return Path(require("java")).resolve().parents[1]
