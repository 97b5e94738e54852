"""The system calls for namespaces and mounts that Python 3.11 does not wrap."""

import ctypes
import os
from pathlib import Path

_MS_BIND, _MS_REC = 0x1000, 0x4000
_PR_SET_PDEATHSIG = 1
_PR_CAP_AMBIENT, _PR_CAP_AMBIENT_CLEAR_ALL = 47, 4

# The user namespace comes first, because it grants the right to enter the others.
_NAMESPACES = ("user", "net", "uts", "pid", "mnt")

# Options for unshare(1) that make a separate host, whose processes all end when its first one does.
NEW_HOST_OPTIONS = ("--net", "--uts", "--mount", "--pid", "--fork", "--mount-proc", "--kill-child")


def enter_namespaces(pid: int) -> None:
    """Join another process's network, host name and mounts. Later children join its PID namespace too."""
    working_directory = Path.cwd()
    # Open them all first: entering the mount namespace replaces /proc.
    descriptors = [os.open(f"/proc/{pid}/ns/{kind}", os.O_RDONLY) for kind in _NAMESPACES if not shares(kind, pid)]
    for descriptor in descriptors:
        _call("setns", descriptor, 0)
        os.close(descriptor)
    os.chdir(working_directory)


def shares(kind: str, pid: int) -> bool:
    """Tell whether a process is in the caller's namespace of the given kind."""
    return Path(f"/proc/self/ns/{kind}").samefile(f"/proc/{pid}/ns/{kind}")


def bind(source: Path, target: Path) -> None:
    """Make `source` appear at `target`."""
    _call("mount", bytes(source), bytes(target), None, ctypes.c_ulong(_MS_BIND | _MS_REC), None)


def cover(path: Path) -> None:
    """Put an empty folder or file in the place of `path`."""
    if path.is_dir():
        _call("mount", b"tmpfs", bytes(path), b"tmpfs", ctypes.c_ulong(0), b"mode=755")
    else:
        bind(Path(os.devnull), path)


def withhold_capabilities() -> None:
    """Keep from later children the privileges that a plain user borrowed to set up the namespaces."""
    _call("prctl", _PR_CAP_AMBIENT, *map(ctypes.c_ulong, (_PR_CAP_AMBIENT_CLEAR_ALL, 0, 0, 0)))


def signal_when_orphaned(number: int) -> None:
    _call("prctl", _PR_SET_PDEATHSIG, ctypes.c_ulong(number))


def _call(function: str, *arguments: object) -> None:
    if getattr(ctypes.CDLL(None, use_errno=True), function)(*arguments) != 0:
        code = ctypes.get_errno()
        raise OSError(code, f"{function}{arguments}: {os.strerror(code)}")
