"""The system calls for namespaces, mounts and processes. Those that Python does not wrap go through ctypes."""

import ctypes
import os
import select
import signal
from io import FileIO
from pathlib import Path

_MS_BIND, _MS_REC = 0x1000, 0x4000
_PR_SET_PDEATHSIG = 1
_PR_CAP_AMBIENT, _PR_CAP_AMBIENT_CLEAR_ALL = 47, 4
# Portable builds of Python lack os.pidfd_open and signal.pidfd_send_signal.
_SYS_PIDFD_SEND_SIGNAL, _SYS_PIDFD_OPEN = 424, 434

_NAMESPACES = {
    "user": os.CLONE_NEWUSER,
    "net": os.CLONE_NEWNET,
    "uts": os.CLONE_NEWUTS,
    "pid": os.CLONE_NEWPID,
    "mnt": os.CLONE_NEWNS,
}

# Options for unshare(1) that make a separate host, whose processes all end when its first one does.
NEW_HOST_OPTIONS = ("--net", "--uts", "--mount", "--pid", "--fork", "--mount-proc", "--kill-child")


def enter_namespaces(pid: int) -> None:
    """Join another process's network, host name and mounts. Later children join its PID namespace too."""
    working_directory = Path.cwd()
    if kinds := sum(flag for kind, flag in _NAMESPACES.items() if not shares(kind, pid)):
        with _open_process(pid) as process:
            os.setns(process, kinds)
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


def kill_and_wait(pid: int) -> None:
    """Kill a process that need not be our child, and return once it has ended."""
    with _open_process(pid) as process:
        _call("syscall", *map(ctypes.c_long, (_SYS_PIDFD_SEND_SIGNAL, process.fileno(), signal.SIGKILL, 0, 0)))
        select.select([process], [], [])


def _open_process(pid: int) -> FileIO:
    return FileIO(_call("syscall", *map(ctypes.c_long, (_SYS_PIDFD_OPEN, pid, 0))))


def _call(function: str, *arguments: object) -> int:
    result: int = getattr(ctypes.CDLL(None, use_errno=True), function)(*arguments)
    if result < 0:
        code = ctypes.get_errno()
        raise OSError(code, f"{function}{arguments}: {os.strerror(code)}")
    return result
