"""A private PostgreSQL and two Redis servers, each with a password, from the system's own packages."""

import contextlib
import json
import os
import pwd
import secrets
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from . import linux
from .errors import ClusterError, log_tail, require

# As in the paper: the reducer's state must survive a crash, and a rule node's need not.
_REDIS_SERVERS = {"redis": "appendonly yes\nappendfsync always", "rule-redis": "appendonly no"}
_VARIABLES = {"postgres": "KAVOSH_POSTGRES_URL", "redis": "KAVOSH_REDIS_URL", "rule-redis": "KAVOSH_RULE_REDIS_URL"}
_PATIENCE_SECONDS = 60


@dataclass(frozen=True)
class Stores:
    """`root` holds only the record of what is running. The data is where the servers' own user can reach it."""

    root: Path

    @property
    def _record(self) -> Path:
        return self.root / "stores.json"

    def environment(self) -> dict[str, str] | None:
        """The URLs, or None if the servers are down."""
        if not self._record.exists() or not self._running():
            return None
        urls: dict[str, str] = json.loads(self._record.read_text())["urls"]
        return urls

    def _running(self) -> list[int]:
        """A server's working directory proves that its process id has not passed to another."""
        record, alive = json.loads(self._record.read_text()), []
        for pid in record["pids"]:
            with contextlib.suppress(OSError):
                if Path(f"/proc/{pid}/cwd").readlink().is_relative_to(record["data"]):
                    alive.append(pid)
        return alive

    def start(self, host: str, attached: bool) -> dict[str, str]:
        """Attached servers end with this process, even if it is killed."""
        if self.environment():
            raise ClusterError(f"stores are already up in {self.root}. Use `down`, or another --state.")
        programs, redis = _postgres_programs(), require("redis-server")
        self.stop()
        self.root.mkdir(mode=0o700, parents=True, exist_ok=True)
        launcher = _Launcher(Path(tempfile.mkdtemp(prefix="kavosh-stores-")).resolve(), host, attached)
        urls: dict[str, str] = {}
        try:
            urls["postgres"] = launcher.postgres(programs)
            urls |= {name: launcher.redis(redis, name, settings) for name, settings in _REDIS_SERVERS.items()}
        except BaseException:
            self._write_record(launcher, {})
            self.stop()
            raise
        variables = {_VARIABLES[name]: url for name, url in urls.items()}
        self._write_record(launcher, variables)
        return variables

    def _write_record(self, launcher: _Launcher, urls: dict[str, str]) -> None:
        _write_private(self._record, json.dumps({"data": str(launcher.data), "pids": launcher.pids, "urls": urls}))

    def stop(self) -> None:
        """End the servers and discard their data. Stopping stopped stores does nothing."""
        if not self._record.exists():
            return
        for pid in self._running():
            is_postgres = Path(f"/proc/{pid}/cwd").readlink().name == "postgres"
            os.kill(pid, signal.SIGQUIT if is_postgres else signal.SIGKILL)  # SIGQUIT takes its children too.
        while self._running():
            time.sleep(0.05)
        shutil.rmtree(json.loads(self._record.read_text())["data"], ignore_errors=True)
        self._record.unlink()


class _Launcher:
    def __init__(self, data: Path, host: str, attached: bool) -> None:
        self.data, self.host, self.attached = data, host, attached
        self.pids: list[int] = []
        # PostgreSQL refuses to run as root, and Redis is better off without it.
        self._user: dict[str, Any] = {}
        if os.geteuid() == 0:
            nobody = pwd.getpwnam("nobody")
            self._user = {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
        self._hand_over(data)

    def postgres(self, programs: Path) -> str:
        password, port, home = secrets.token_hex(16), self._free_port(), self.data / "postgres"
        password_file = self._private_file("password", password)
        creating = [str(programs / "initdb"), "-D", str(home), "-U", "kavosh", "-A", "scram-sha-256", "-E", "UTF8"]
        creating += ["--no-locale", "--no-sync", f"--pwfile={password_file}"]
        created = subprocess.run(creating, cwd=self.data, capture_output=True, text=True, check=False, **self._user)
        if created.returncode:
            raise ClusterError(f"initdb failed: {created.stderr.strip()}")
        password_file.unlink()
        (home / "pg_hba.conf").write_text("host all all all scram-sha-256\n")
        settings = {"listen_addresses": self.host, "port": port, "unix_socket_directories": "", "work_mem": "128MB"}
        options = [f"--{name}={value}" for name, value in settings.items()]
        self._serve("postgres", [str(programs / "postgres"), "-D", str(home), *options], signal.SIGQUIT)
        return f"postgresql://kavosh:{password}@{self.host}:{port}/postgres"

    def redis(self, program: str, name: str, persistence: str) -> str:
        password, port, home = secrets.token_hex(16), self._free_port(), self.data / name
        home.mkdir()
        self._hand_over(home)
        settings = f'bind {self.host}\nport {port}\nrequirepass {password}\ndir "{home}"\nsave ""\n{persistence}\n'
        self._serve(name, [program, str(self._private_file(f"{name}.conf", settings))], signal.SIGKILL)
        return f"redis://:{password}@{self.host}:{port}/0"

    def _serve(self, name: str, command: list[str], stop_signal: signal.Signals) -> None:
        log = self.data / f"{name}.log"
        with log.open("wb") as output:
            process = subprocess.Popen(
                command,
                cwd=self.data,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,  # After Ctrl-C, a command still needs the servers to clean up.
                preexec_fn=(lambda: linux.signal_when_orphaned(stop_signal)) if self.attached else None,
                **self._user,
            )
        self.pids.append(process.pid)
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while "ready to accept connections" not in log.read_text(errors="replace").lower():
            if process.poll() is not None or time.monotonic() > deadline:
                raise ClusterError(f"{name} did not start:\n{log_tail(log)}")
            time.sleep(0.02)

    def _free_port(self) -> int:
        with socket.create_server((self.host, 0)) as probe:
            return int(probe.getsockname()[1])

    def _private_file(self, name: str, text: str) -> Path:
        _write_private(self.data / name, text)
        self._hand_over(self.data / name)
        return self.data / name

    def _hand_over(self, path: Path) -> None:
        if self._user:
            os.chown(path, self._user["user"], self._user["group"])


def _write_private(path: Path, text: str) -> None:
    with os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "w") as file:
        file.write(text)


def _postgres_programs() -> Path:
    """Debian keeps the server off the PATH."""
    installed = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"), key=lambda path: float(path.parts[-3]))
    return (installed[-1] if installed and not shutil.which("initdb") else Path(require("initdb"))).parent
