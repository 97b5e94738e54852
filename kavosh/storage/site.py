"""A site's Hadoop configuration, as far as a client without Java needs it."""

import getpass
import os
import posixpath
import re
import shutil
import subprocess
from collections.abc import Mapping
from pathlib import Path
from xml.etree import ElementTree

SITE_FILES = ("core-site.xml", "hdfs-site.xml", "yarn-site.xml", "mapred-site.xml")


def configuration_folder() -> Path | None:
    """Where the `hadoop` script itself would look."""
    if named := os.environ.get("HADOOP_CONF_DIR"):
        return Path(named)
    program = shutil.which("hadoop")
    homes = [os.environ.get("HADOOP_HOME"), program and Path(program).resolve().parents[1]]
    usual = [*(Path(home, "etc/hadoop") for home in homes if home), Path("/etc/hadoop/conf")]
    return next((folder for folder in usual if (folder / SITE_FILES[0]).exists()), None)


def site_settings() -> dict[str, str]:
    folder = configuration_folder()
    return settings_in(*(folder / name for name in SITE_FILES)) if folder else {}


def settings_in(*paths: Path) -> dict[str, str]:
    """Those that refer to a variable which only Java knows are left out."""
    found = {
        (each.findtext("name") or "").strip(): (each.findtext("value") or "").strip()
        for path in paths
        if os.access(path, os.R_OK)
        for each in ElementTree.parse(path).iter("property")
    }
    expanded = {name: with_variables(value, found) for name, value in found.items()}
    return {name: value for name, value in expanded.items() if value and "${" not in value}


def with_variables(value: str, settings: Mapping[str, str]) -> str:
    return re.sub(r"\$\{(env\.)?([^}]+)\}", lambda use: (os.environ if use[1] else settings).get(use[2], use[0]), value)


def home_folder() -> str:
    """Where Hadoop takes relative paths to be. Its user need not be this machine's."""
    settings, user = site_settings(), os.environ.get("HADOOP_USER_NAME")
    if settings.get("hadoop.security.authentication", "").lower() == "kerberos" and shutil.which("klist"):
        tickets = subprocess.run(["klist"], capture_output=True, text=True, check=False).stdout
        user = principal[1] if (principal := re.search(r"[Pp]rincipal: ([^/@\s]+)", tickets)) else None
    user = os.environ.get("HADOOP_PROXY_USER") or user or getpass.getuser()
    return f"{settings.get('dfs.user.home.dir.prefix', '/user')}/{user}"


def in_hadoop(path: str) -> str:
    """The URL of a path that was written for Hadoop."""
    return path if "://" in path else f"hdfs://{posixpath.join(home_folder(), path)}"
