"""Start and stop a private cluster."""

import contextlib
import fcntl
import os
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

from . import linux, shim
from .errors import ClusterError, log_tail, require
from .plan import PACKAGE_PARENT, Plan, base_interpreter, module_command
from .state import State

# mrjob finds a job's id, progress and counters in lines of this form on the client's stderr.
_LOG_SETTINGS = """\
log4j.rootLogger=INFO,stderr
log4j.appender.stderr=org.apache.log4j.ConsoleAppender
log4j.appender.stderr.target=System.err
log4j.appender.stderr.layout=org.apache.log4j.PatternLayout
log4j.appender.stderr.layout.ConversionPattern=%d{ISO8601} %p %c{2}: %m%n
log4j.logger.org.apache.hadoop.util.NativeCodeLoader=ERROR
log4j.logger.org.apache.hadoop.conf.Configuration.deprecation=WARN
"""


@contextlib.contextmanager
def running(state: State, plan: Plan) -> Iterator[None]:
    """Keep a cluster up for the length of a `with` block, and never longer than this process lives."""
    with start(state, plan, attached=True):
        try:
            yield
        finally:
            stop(state)


def start(state: State, plan: Plan, *, attached: bool = False) -> subprocess.Popen[bytes]:
    """Return once the cluster accepts jobs. An attached one lasts only while the result's stdin is open."""
    require("ip")
    unshare = _unshare_command()
    state.create()
    with _only_starter(state):
        state.reset(plan)
        _write_files(state, plan)
        log = state.logs / "cluster.log"
        with log.open("wb") as output:
            process = subprocess.Popen(
                [
                    *unshare,
                    *module_command("master", str(state.root), "attached" if attached else "detached"),
                ],
                cwd=PACKAGE_PARENT,
                stdin=subprocess.PIPE if attached else subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,  # After Ctrl-C, a command still needs the cluster to clean up.
            )
        try:
            while not state.ready.exists():
                if process.poll() is not None:
                    raise ClusterError(f"the cluster did not start: {log_tail(log, lines=40)}")
                time.sleep(0.05)
        except BaseException:
            stop(state)
            process.kill()  # The master may be too young for `stop` to find.
            process.wait()
            raise
    return process


def stop(state: State) -> None:
    """End every process in the cluster and discard its data. Stopping a stopped cluster does nothing."""
    pid = state.master_pid()
    if pid == 1:
        raise ClusterError("a cluster cannot be stopped from inside. Leave it first.")
    if pid is not None:
        with contextlib.suppress(ProcessLookupError):
            # The data is about to go, so an orderly shutdown would save nothing.
            linux.kill_and_wait(pid)  # The master ends last, once its namespace is empty.
    state.discard_data()


@contextlib.contextmanager
def _only_starter(state: State) -> Iterator[None]:
    folder = os.open(state.root, os.O_RDONLY)
    try:
        fcntl.flock(folder, fcntl.LOCK_EX)
        if state.master_pid() is not None:
            raise ClusterError(f"a cluster is already up in {state.root}. Use `exec`, `down` or another --state.")
        yield
    finally:
        os.close(folder)


def _unshare_command() -> list[str]:
    command = [require("unshare"), *linux.NEW_HOST_OPTIONS]
    if os.geteuid() != 0:
        # Staying the same user, not posing as root, keeps programs that refuse root (PostgreSQL) usable.
        command += ["--map-current-user", "--keep-caps"]
    trial = subprocess.run([*command, "true"], capture_output=True, text=True, check=False)
    if trial.returncode != 0:
        raise ClusterError(
            f"cannot create the namespaces that keep the cluster private ({trial.stderr.strip()}). "
            "Run as root or allow unprivileged user namespaces. A container needs CAP_SYS_ADMIN."
        )
    return command


def _write_files(state: State, plan: Plan) -> None:
    configuration = plan.configuration
    configuration.write(state.conf)
    for host in configuration.site.hosts:
        (state.conf / host / "log4j.properties").write_text(_LOG_SETTINGS)
    (state.task_bin / "python3").symlink_to(plan.task_python)

    source = Path(shim.__file__).read_text()
    client_conf = str(state.conf / configuration.site.master)
    for program in shim.MAIN_CLASSES:
        arguments = (program, plan.java, configuration.classpath, client_conf)
        script = state.bin / program
        script.write_text(f"#!{base_interpreter()} -IS\n{source}\n\nlaunch{arguments!r}\n")
        script.chmod(0o755)
