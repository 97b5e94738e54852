"""The first process of a simulated worker, which has its own network, host name, processes and files."""

import os
import sys
from pathlib import Path

from . import linux, network
from .daemons import WORKER_DAEMONS, Daemons
from .errors import ClusterError
from .plan import Plan
from .state import State


def main(state: State, name: str) -> None:
    plan = state.read_plan()
    daemons = Daemons(state, name)

    sys.stdin.read()  # The master closes this once it has plugged the worker in.
    network.set_up_worker(plan.configuration.site, name)
    _isolate_files(state, plan, name)
    linux.withhold_capabilities()

    daemons.start(*WORKER_DAEMONS)
    while True:
        # Look before reaping, so that `check` can tell a daemon's end from an orphaned task's.
        ended = os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOWAIT)
        assert ended is not None
        daemons.check()
        os.waitpid(ended.si_pid, 0)


def _isolate_files(state: State, plan: Plan, name: str) -> None:
    """Hide the client's files, and then put back what a node needs from among them."""
    own_tmp, own_data = (state.data / name / folder for folder in ("tmp", "data"))
    own_tmp.mkdir(parents=True)
    own_data.mkdir()
    shared = [*plan.needed_by_workers, state.bin, state.task_bin, state.conf / name, state.logs]
    # Once a folder is covered, an open descriptor is the only way left to name it.
    handles = {path: Path(f"/proc/self/fd/{os.open(path, os.O_PATH)}") for path in [*shared, own_data]}

    os.chdir("/")
    covered = [Path("/tmp"), state.root, *plan.hidden]
    linux.bind(own_tmp, Path("/tmp"))
    for path in covered[1:]:
        if path.exists() and path != Path("/tmp"):
            linux.cover(path)

    for target, source in [*((path, path) for path in shared), (state.data, own_data)]:
        if any(target.is_relative_to(path) for path in covered):
            target.mkdir(parents=True, exist_ok=True)
            linux.bind(handles[source], target)


if __name__ == "__main__":
    try:
        main(State(Path(sys.argv[1])), name=sys.argv[2])
    except ClusterError as error:
        sys.exit(str(error))
