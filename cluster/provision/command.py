"""Run the user's command, inside a private cluster or beside private stores."""

import os
import shutil
import signal
import sys
import time

from . import linux
from .accounts import ANALYST
from .errors import ClusterError
from .state import STATE_VARIABLE, State

_GRACE_SECONDS = 15
_SENT_BY_TERMINAL = 0x80  # Linux's SI_KERNEL.


def stop_signals() -> set[signal.Signals]:
    """Return the signals that ask us to stop, less any that `nohup` or a shell told us to ignore."""
    candidates = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
    return {number for number in candidates if signal.getsignal(number) != signal.SIG_IGN}


def exit_on_stop_signals() -> None:
    """Exiting by exception runs the clean-up of whatever has been started."""
    for number in stop_signals():
        signal.signal(number, lambda received, _frame: sys.exit(128 + received))


def enter(state: State) -> None:
    """Move this process into the cluster, for good."""
    pid = state.master_pid()
    if pid is None or not state.ready.exists():
        raise ClusterError(f"no cluster is up in {state.root}. Start one with `cluster/hadoop up`.")
    linux.enter_namespaces(pid)


def run_inside(state: State, command: list[str]) -> int:
    enter(state)
    return run(command, _client_environment(state))


def run(command: list[str], environment: dict[str, str]) -> int:
    """Run a command with our working directory and open files, and return its status as a shell would.

    Stop signals stay blocked afterwards, so that they cannot interrupt the caller's cleaning up.
    """
    program = shutil.which(command[0], path=environment["PATH"])
    if program is None:
        print(f"{command[0]}: no such command, or it is not executable", file=sys.stderr)
        return 127

    awaited = {signal.SIGCHLD, *stop_signals()}
    signal.pthread_sigmask(signal.SIG_BLOCK, awaited)
    pid = os.posix_spawn(program, command, environment, setsigmask=(), setsigdef=[signal.SIGPIPE])
    status = _wait(pid, awaited)
    return status if status >= 0 else 128 - status


def _client_environment(state: State) -> dict[str, str]:
    plan = state.read_plan()
    return {
        **{name: value for name, value in os.environ.items() if name != "HADOOP_USER_NAME"},
        **plan.environment_of(ANALYST),
        "PATH": os.pathsep.join([str(state.bin), *os.get_exec_path()]),
        "JAVA_HOME": str(plan.java_home),
        "HADOOP_CONF_DIR": str(state.conf / plan.configuration.site.master),
        "HADOOP_STREAMING_JAR": str(plan.configuration.distribution.streaming_jar),
        STATE_VARIABLE: str(state.root),
    }


def _wait(pid: int, awaited: set[signal.Signals]) -> int:
    """Wait for a child. Pass stop signals on to it, and kill it if it outstays the first."""
    deadline: float | None = None
    while True:
        ended, status = os.waitpid(pid, os.WNOHANG)
        if ended:
            return os.waitstatus_to_exitcode(status)
        received = signal.sigtimedwait(awaited, 1)
        if received is not None and received.si_signo != signal.SIGCHLD:
            deadline = deadline or time.monotonic() + _GRACE_SECONDS
            # The child got the terminal's Ctrl-C too, and a second would interrupt its cleaning up.
            if (received.si_signo, received.si_code) != (signal.SIGINT, _SENT_BY_TERMINAL):
                os.kill(pid, received.si_signo)
        if deadline is not None and time.monotonic() > deadline:
            os.kill(pid, signal.SIGKILL)
