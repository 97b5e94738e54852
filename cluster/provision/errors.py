"""Failures that the user can put right."""

import os
import shutil
from pathlib import Path

DEBIAN_PACKAGES = {
    "mvn": "maven",
    "ip": "iproute2",
    "unshare": "util-linux",
    "krb5kdc": "krb5-kdc",
    "kdb5_util": "krb5-kdc",
    "kadmin.local": "krb5-admin-server",
    "kinit": "krb5-user",
    "initdb": "postgresql",
    "redis-server": "redis-server",
}


class ClusterError(Exception):
    """A failure whose message is all that the user needs to see."""


def require(program: str) -> str:
    """Return the path of a program, or say how to install it."""
    # A plain user's PATH often lacks the folders where `ip` and the KDC live.
    found = shutil.which(program) or shutil.which(program, path=os.pathsep.join(["/usr/sbin", "/sbin"]))
    if found is None:
        raise ClusterError(
            f"{program} is not on the PATH. Install it (Debian: apt-get install {DEBIAN_PACKAGES[program]})."
        )
    return str(Path(found).absolute())


def log_tail(log: Path, lines: int = 25) -> str:
    """Return the end of a log, to quote in an error."""
    return "\n".join(log.read_text(errors="replace").splitlines()[-lines:])
