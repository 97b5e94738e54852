"""The users of a private cluster, and the HDFS folders that an administrator would make for them."""

import os
from pathlib import Path

from . import linux

SUPERUSER = "hdfs"
ANALYST = "analyst"

# The host has no such users, so Hadoop cannot ask it for their groups. `dr.who` is the web pages' visitor.
GROUPS = f"dr.who=;{SUPERUSER}=supergroup;{ANALYST}={ANALYST}"

_ANALYSTS_FOLDERS = (f"/user/{ANALYST}", "/warehouse")
# The history server makes these on the way to its own folders, and closes them to everyone else.
_SHARED_FOLDERS = ("/tmp", "/tmp/hadoop-yarn", "/tmp/hadoop-yarn/staging", "/tmp/hadoop-yarn/staging/history")

# For the superuser to run, once the history server is up.
FOLDER_COMMANDS = (
    ["hadoop", "fs", "-mkdir", "-p", *_ANALYSTS_FOLDERS],
    ["hadoop", "fs", "-chown", f"{ANALYST}:{ANALYST}", *_ANALYSTS_FOLDERS],
    ["hadoop", "fs", "-chmod", "1777", *_SHARED_FOLDERS],
)


def pose_as_analyst(copy: Path) -> None:
    """Give our user id the analyst's name, within this mount namespace.

    Secure Hadoop serves a task's output and logs only if the job's user owns the files. A real site sees to that
    with a setuid launcher and an account on every node.
    """
    users = Path("/etc/passwd")
    # Of two entries with one id, the first gives it its name.
    copy.write_text(f"{ANALYST}:x:{os.getuid()}:{os.getgid()}::{Path.home()}:/bin/sh\n{users.read_text()}")
    linux.bind(copy, users)
