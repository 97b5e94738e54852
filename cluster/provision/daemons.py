"""Start the Hadoop daemons of one host, and notice when one of them dies."""

import os
import subprocess
import time
from collections.abc import Callable
from pathlib import Path

from .accounts import SUPERUSER
from .errors import ClusterError, log_tail, require
from .kerberos import Realm
from .state import State

MAIN_CLASSES = {
    "namenode": "org.apache.hadoop.hdfs.server.namenode.NameNode",
    "datanode": "org.apache.hadoop.hdfs.server.datanode.DataNode",
    "resourcemanager": "org.apache.hadoop.yarn.server.resourcemanager.ResourceManager",
    "nodemanager": "org.apache.hadoop.yarn.server.nodemanager.NodeManager",
    "historyserver": "org.apache.hadoop.mapreduce.v2.hs.JobHistoryServer",
}
WORKER_DAEMONS = ("datanode", "nodemanager")

_PATIENCE_SECONDS = 180


class Daemons:
    """The processes that one host keeps running."""

    def __init__(self, state: State, host: str) -> None:
        self._state = state
        self._host = host
        self._plan = state.read_plan()
        self._watched: dict[Path, subprocess.Popen[bytes]] = {}
        # Tasks inherit from this, so nothing of the client's environment may be in it.
        self._environment = {
            "PATH": f"{state.task_bin}:{state.bin}:/usr/local/bin:/usr/bin:/bin",
            "JAVA_HOME": str(self._plan.java_home),
            "HADOOP_CONF_DIR": str(state.conf / host),
            "LANG": "C.UTF-8",
            "MALLOC_ARENA_MAX": "4",  # As Hadoop's own scripts set it.
        }
        if realm := self._plan.configuration.realm:
            self._environment["KRB5_CONFIG"] = str(realm.client_settings)

    def start(self, *names: str) -> None:
        for name in names:
            self.watch(self._log(name), self._spawn(name, self._java_command(name), self._environment))

    def start_kdc(self, realm: Realm) -> None:
        self.watch(self._log("kdc"), self._spawn("kdc", [require("krb5kdc"), "-n"], realm.kdc_environment))

    def format_hdfs(self) -> None:
        self.run([*self._java_command("namenode"), "-format", "-nonInteractive"])

    def run(self, command: list[str]) -> None:
        """Run a step of the set-up to its end, as the superuser."""
        process = self._spawn("setup", command, self._environment | self._plan.environment_of(SUPERUSER))
        self.wait_until(lambda: process.poll() is not None, "a set-up command to finish")
        if process.returncode != 0:
            raise ClusterError(f"a set-up command failed:\n{log_tail(self._log('setup'))}")

    def watch(self, log: Path, process: subprocess.Popen[bytes]) -> None:
        """Make `wait_until` fail, quoting the log, if the process ends."""
        self._watched[log] = process

    def check(self) -> None:
        for log, process in self._watched.items():
            if process.poll() is not None:
                raise ClusterError(f"{log.stem} stopped. Its log ends:\n{log_tail(log)}")

    def wait_until(self, condition: Callable[[], bool], event: str) -> None:
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while not condition():
            self.check()
            if time.monotonic() > deadline:
                raise ClusterError(f"waited {_PATIENCE_SECONDS} s for {event}. Use --state to keep the logs.")
            time.sleep(0.1)

    def _java_command(self, name: str) -> list[str]:
        realm = self._plan.configuration.realm
        classpath = [self._environment["HADOOP_CONF_DIR"], *self._plan.configuration.classpath]
        return [
            *self._plan.java,
            # Not a variable, because Hadoop 2 passes the NodeManager's whole environment on to tasks.
            *(realm.daemon_options if realm else [f"-DHADOOP_USER_NAME={SUPERUSER}"]),
            "-Xmx512m",
            f"-Djava.io.tmpdir={self._state.data}",  # Jetty's unpacked pages then go with the cluster.
            f"-Dhadoop.log.dir={self._state.logs}",
            *("-cp", os.pathsep.join(classpath)),
            MAIN_CLASSES[name],
        ]

    def _log(self, name: str) -> Path:
        return self._state.logs / f"{self._host}-{name}.log"

    def _spawn(self, name: str, command: list[str], environment: dict[str, str]) -> subprocess.Popen[bytes]:
        with self._log(name).open("ab") as log:
            return subprocess.Popen(
                command,
                cwd=self._state.data,
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )
