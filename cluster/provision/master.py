"""The first process in a private cluster's namespaces: it brings the cluster up and keeps it alive."""

import os
import subprocess
import sys
import threading
from pathlib import Path

from . import accounts, health, linux, network
from .daemons import WORKER_DAEMONS, Daemons
from .errors import ClusterError, require
from .plan import module_command
from .state import State


def main(state: State, attached: bool) -> None:
    state.claim()
    os.umask(0o022)  # The NodeManager rejects folders with other permissions.
    if attached:
        threading.Thread(target=_exit_with_owner, daemon=True).start()
    _bring_up(state)
    state.ready.touch()
    while True:
        os.wait()  # A namespace's first process inherits its orphans, and has to reap them.


def _exit_with_owner() -> None:
    # The owner holds the other end of this pipe, which closes even if the owner gets SIGKILL.
    os.read(sys.stdin.fileno(), 1)
    os._exit(0)


def _bring_up(state: State) -> None:
    configuration = state.read_plan().configuration
    site = configuration.site
    daemons = Daemons(state, site.master)

    network.set_up_master(site, state.conf / "hosts")
    for name in site.hosts[1:]:
        _start_worker(state, name, daemons)
    if configuration.realm:
        accounts.pose_as_analyst(state.conf / "passwd")
    linux.withhold_capabilities()

    if realm := configuration.realm:
        realm.create()
        daemons.start_kdc(realm)
        daemons.wait_until(lambda: health.kdc_is_served(site), "the KDC")
        realm.issue_tickets()

    daemons.start("resourcemanager")
    daemons.format_hdfs()
    daemons.start("namenode", "historyserver")
    if len(site.hosts) == 1:
        daemons.start(*WORKER_DAEMONS)

    daemons.wait_until(lambda: health.live_data_nodes(site) == len(site.workers), "the DataNodes")
    daemons.wait_until(lambda: health.live_node_managers(site) == len(site.workers), "the NodeManagers")
    daemons.wait_until(lambda: health.history_is_served(site), "the history server")
    for command in (*accounts.FOLDER_COMMANDS, *configuration.role_commands()):
        daemons.run(command)


def _start_worker(state: State, name: str, daemons: Daemons) -> None:
    command = [require("unshare"), *linux.NEW_HOST_OPTIONS, *module_command("worker", str(state.root), name)]
    log = state.logs / f"{name}.log"
    with log.open("wb") as output:
        worker = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=output, stderr=output)
    daemons.watch(log, worker)
    daemons.wait_until(lambda: not linux.shares("net", worker.pid), f"{name}'s network namespace")
    network.plug_in(name, worker.pid)
    assert worker.stdin is not None
    worker.stdin.close()  # This tells the worker that its link is there.


if __name__ == "__main__":
    try:
        main(State(Path(sys.argv[1])), attached=sys.argv[2] == "attached")
    except ClusterError as error:
        sys.exit(str(error))
