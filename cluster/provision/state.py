"""The folder that holds a private cluster's files, and tells whether the cluster is running."""

import fcntl
import os
import pickle
import re
import shutil
import struct
from dataclasses import dataclass
from pathlib import Path

from .errors import ClusterError
from .plan import Plan

STATE_VARIABLE = "KAVOSH_CLUSTER_STATE"

_FLOCK = struct.Struct("hhqqi4x")  # C's struct flock: type, whence, start, length, pid.


@dataclass(frozen=True)
class State:
    root: Path

    @property
    def bin(self) -> Path:
        """Hadoop's commands, for clients and tasks."""
        return self.root / "bin"

    @property
    def task_bin(self) -> Path:
        """The tasks' `python3`, kept apart so that it does not shadow the client's."""
        return self.root / "task-bin"

    @property
    def conf(self) -> Path:
        return self.root / "conf"

    @property
    def data(self) -> Path:
        return self.root / "data"

    @property
    def kerberos(self) -> Path:
        """The KDC's database, the keytabs and the tickets."""
        return self.root / "kerberos"

    @property
    def logs(self) -> Path:
        return self.root / "logs"

    @property
    def ready(self) -> Path:
        """A file that appears once the cluster accepts jobs."""
        return self.root / "ready"

    @property
    def _lock(self) -> Path:
        return self.root / "cluster.lock"

    @property
    def _plan(self) -> Path:
        return self.root / "plan.pickle"

    def create(self) -> None:
        """Make the folder, or check that an existing one is safe to clear."""
        if re.search(r"[^\w/.+@=-]", str(self.root)):
            raise ClusterError(f"Hadoop cannot work under {self.root}. Choose a --state with no spaces or punctuation.")
        self.root.mkdir(mode=0o700, parents=True, exist_ok=True)
        if not self._is_ours() and any(self.root.iterdir()):
            raise ClusterError(f"{self.root} holds other files. Choose a new or empty folder for --state.")
        self._lock.touch()

    def reset(self, plan: Plan) -> None:
        """Forget any earlier cluster and record the plan for the next."""
        self.discard_data()
        for folder in (self.bin, self.task_bin, self.conf, self.data, self.logs):
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
        self._plan.write_bytes(pickle.dumps(plan))

    def discard_data(self) -> None:
        """Remove HDFS, the tasks' files and the keys, and leave the logs."""
        if self._is_ours():
            self.ready.unlink(missing_ok=True)
            for folder in (self.data, self.kerberos):
                shutil.rmtree(folder, ignore_errors=True)

    def read_plan(self) -> Plan:
        plan: Plan = pickle.loads(self._plan.read_bytes())
        return plan

    def claim(self) -> None:
        """Mark the calling process as this cluster's master for as long as it lives."""
        fcntl.lockf(os.open(self._lock, os.O_WRONLY), fcntl.LOCK_EX | fcntl.LOCK_NB)

    def master_pid(self) -> int | None:
        """Return the master's process id, or None if the cluster is down.

        The kernel names the lock's holder as the caller's PID namespace knows it. Unlike a pid file, the
        answer is never stale.
        """
        if not self._is_ours():
            return None
        with self._lock.open() as lock:
            answer = fcntl.fcntl(lock, fcntl.F_GETLK, _FLOCK.pack(fcntl.F_WRLCK, os.SEEK_SET, 0, 0, 0))
        lock_type, *_, pid = _FLOCK.unpack(answer)
        if lock_type == fcntl.F_UNLCK:
            return None
        if pid == 0:
            raise ClusterError(f"the cluster in {self.root} is out of reach. Use it where it was started.")
        return int(pid)

    def _is_ours(self) -> bool:
        if self.root.exists() and self.root.stat().st_uid != os.geteuid():
            raise ClusterError(f"{self.root} belongs to another user. Choose your own folder for --state.")
        return self._lock.exists()


def default_state() -> Path:
    """Return the cluster that the caller is inside, or else the user's one standing cluster."""
    state_home = Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local/state")
    return Path(os.environ.get(STATE_VARIABLE) or state_home / "kavosh/cluster")
