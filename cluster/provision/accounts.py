"""The users of a private cluster, and the HDFS folders that an administrator would make for them."""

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
