"""Install the programs that the tests need, on Debian or Ubuntu. Elsewhere, say which are missing.

With the argument `venv`, see only to Python's own module for that. This runs before anything is installed.
"""

import importlib.util
import os
import platform
import shutil
import subprocess
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "cluster"))
from provision import java

PACKAGES = {
    "git": "git",
    "mvn": "maven",
    "ip": "iproute2",
    "unshare": "util-linux",
    "krb5kdc": "krb5-kdc",
    "kadmin.local": "krb5-admin-server",
    "kinit": "krb5-user",
    "openssl": "openssl",
    "redis-server": "redis-server",
}


def missing_packages():
    missing = [] if importlib.util.find_spec("ensurepip") else ["python3-venv"]
    if sys.argv[1:] == ["venv"]:
        return missing
    path = os.pathsep.join([*os.get_exec_path(), "/usr/sbin", "/sbin"])  # A plain user's PATH lacks the KDC's folder.
    missing += [package for program, package in PACKAGES.items() if not shutil.which(program, path=path)]
    if not java.find_java(java.CURRENT_JAVAS):
        missing.append("default-jre-headless")
    if not java.find_java(java.OLDER_JAVAS):  # For Hadoop 2.
        missing.append(java.older_java_package())
    if not shutil.which("initdb") and not any(Path("/usr/lib/postgresql").glob("*/bin/initdb")):
        missing.append("postgresql")
    if not shutil.which("chromium") and not shutil.which("chromium-browser"):
        is_ubuntu = shutil.which("apt-get") and platform.freedesktop_os_release()["ID"] == "ubuntu"
        missing.append("chromium-browser" if is_ubuntu else "chromium")
    return missing


def install(packages):
    as_root = [] if os.geteuid() == 0 else ["sudo"]
    if not shutil.which("apt-get") or (as_root and not shutil.which("sudo")):
        sys.exit(f"Install these, or what your system calls them, and run this again: {' '.join(packages)}")
    apt = [*as_root, "env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "-qq"]
    subprocess.run([*apt, "update"], check=True)
    subprocess.run([*apt, "install", "-y", *packages], check=True)


if packages := missing_packages():
    install(packages)
