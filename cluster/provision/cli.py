"""The command line of `cluster/hadoop`."""

import argparse
import contextlib
import os
import shlex
import shutil
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from . import command, health, kerberos, lifecycle
from .configuration import Configuration
from .distribution import DEFAULT_VERSION, RELEASES, Distribution, find_distribution
from .errors import ClusterError, require
from .java import find_java_home
from .native import find_native_libraries
from .network import MAX_WORKERS
from .plan import PACKAGE_PARENT, Plan, base_interpreter
from .site import read_site, simulated_site, single_node_site
from .state import State, default_state

_NOT_RUNNING = 3  # The status that init scripts use.


def main() -> int:
    options = _parser().parse_args()
    command.exit_on_stop_signals()
    try:
        status: int = options.action(options)
    except (ClusterError, OSError) as error:
        print(f"cluster/hadoop: {error}", file=sys.stderr)
        return 1
    return status


def _run(options: argparse.Namespace) -> int:
    """start a private cluster, run a command in it, and stop it"""
    with contextlib.ExitStack() as stack:
        folder = options.state or stack.enter_context(tempfile.TemporaryDirectory(prefix="kavosh-cluster-"))
        state = State(Path(folder).resolve())
        with lifecycle.running(state, _plan(options, state)):
            return command.run_inside(state, options.command)


def _up(options: argparse.Namespace) -> int:
    """start a private cluster and leave it running"""
    state = _state(options)
    lifecycle.start(state, _plan(options, state))
    return _status(options)


def _exec(options: argparse.Namespace) -> int:
    """run a command in a cluster that is up"""
    return command.run_inside(_state(options), options.command)


def _status(options: argparse.Namespace) -> int:
    """describe a cluster; exit with 0 if it is up, 1 if a daemon is missing, and 3 otherwise"""
    state = _state(options)
    if state.master_pid() is None:
        print(f"down: no cluster in {state.root}")
        return _NOT_RUNNING
    if not state.ready.exists():
        print(f"starting: the logs are in {state.logs}")
        return _NOT_RUNNING

    command.enter(state)
    configuration = state.read_plan().configuration
    site = configuration.site
    expected = len(site.workers)
    data_nodes, node_managers = health.live_data_nodes(site), health.live_node_managers(site)
    history = health.history_is_served(site)
    healthy = data_nodes == node_managers == expected and history
    print(f"{'up' if healthy else 'degraded'}: Hadoop {configuration.distribution.release} in {state.root}")
    print(f"DataNodes: {data_nodes} of {expected}")
    print(f"NodeManagers: {node_managers} of {expected}")
    print(f"History server: {'up' if history else 'down'}")
    for worker in site.workers:
        print(f"{worker.name}: {worker.role or 'no'} role, {worker.cores} cores, {worker.memory_mb} MB")
    return 0 if healthy else 1


def _down(options: argparse.Namespace) -> int:
    """stop a cluster and discard its HDFS"""
    lifecycle.stop(_state(options))
    return 0


def _configure(options: argparse.Namespace) -> int:
    """write the configuration of a real cluster from a host list"""
    if not (options.hadoop_home.is_absolute() and options.data_dir.is_absolute()):
        raise ClusterError("--hadoop-home and --data-dir are paths on the nodes. Make them absolute.")
    site = read_site(options.hosts)
    configuration = Configuration(site, Distribution(options.hadoop_home), options.data_dir)
    if taken := [host for host in configuration.site.hosts if (options.output / host).exists()]:
        raise ClusterError(f"{options.output / taken[0]} exists already. Remove it, or choose another --output.")
    configuration.write(options.output)
    print(f"Copy the files in {options.output}/HOST into each host's HADOOP_CONF_DIR.")
    print("Once YARN is running, assign the roles:")
    for role_command in configuration.role_commands():
        print(f"  {shlex.join(role_command)}")
    return 0


def _state(options: argparse.Namespace) -> State:
    return State(Path(options.state or default_state()).resolve())


def _plan(options: argparse.Namespace, state: State) -> Plan:
    if options.hide and not options.workers:
        raise ClusterError("a single node shares the client's files. Add --workers to use --hide.")
    if options.kerberos:
        if options.workers:
            raise ClusterError("--kerberos runs on a single node only. Leave out --workers.")
        for program in kerberos.PROGRAMS:
            require(program)
    hidden = _hidden_paths(options.hide) if options.workers else ()
    task_python = _task_python(options.python)
    cores = len(os.sched_getaffinity(0))
    site = simulated_site(options.workers) if options.workers else single_node_site(cores)
    distribution = find_distribution(options.version)
    java_home = find_java_home(distribution)
    realm = kerberos.Realm(state.kerberos, site.master) if options.kerberos else None
    native = find_native_libraries(distribution)
    configuration = Configuration(site, distribution, state.data, private=True, realm=realm, native_libraries=native)
    return Plan(configuration, java_home, task_python, hidden)


def _task_python(name: str | None) -> Path:
    if name is None:
        return base_interpreter()
    if found := shutil.which(name):
        return Path(found).resolve()
    raise ClusterError(f"--python {name} is not an executable. Give the path of a Python interpreter.")


def _hidden_paths(requested: list[Path]) -> tuple[Path, ...]:
    for path in requested:
        if not path.exists() or path.resolve() == Path("/"):
            raise ClusterError(f"cannot hide {path}. Give --hide an existing file or a folder other than /.")
    paths = [*requested, Path.cwd(), PACKAGE_PARENT.parent]
    if sys.prefix != sys.base_prefix:
        paths.append(Path(sys.prefix))
    if virtualenv := os.environ.get("VIRTUAL_ENV"):
        paths.append(Path(virtualenv))
    return tuple(sorted({path.resolve() for path in paths} - {Path("/")}))


def _worker_count(text: str) -> int:
    if not (text.isdecimal() and 1 <= int(text) <= MAX_WORKERS):
        raise argparse.ArgumentTypeError(f"expected a number from 1 to {MAX_WORKERS}")
    return int(text)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="cluster/hadoop", description="Start a private Hadoop cluster, or configure a real one."
    )
    subparsers = parser.add_subparsers(required=True, metavar="ACTION")

    def add(name: str, action: Callable[[argparse.Namespace], int]) -> argparse.ArgumentParser:
        subparser = subparsers.add_parser(name, help=action.__doc__, description=action.__doc__)
        subparser.set_defaults(action=action)
        return subparser

    run, up, execute = add("run", _run), add("up", _up), add("exec", _exec)
    run.add_argument("--state", metavar="DIR", help="keep the logs here (default: a temporary folder)")
    for subparser in (up, execute, add("status", _status), add("down", _down)):
        subparser.add_argument("--state", metavar="DIR", help=f"the cluster (default: {default_state()})")
    for subparser in (run, up):
        _add_cluster_options(subparser)
    for subparser in (run, execute):
        subparser.add_argument("command", nargs="+", metavar="COMMAND", help="what to run, after --")
    _add_site_options(add("configure", _configure))
    return parser


def _add_cluster_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--version",
        choices=RELEASES,
        help=f"Hadoop's major version (default: that of HADOOP_HOME, or {DEFAULT_VERSION})",
    )
    parser.add_argument("--workers", type=_worker_count, metavar="N", help="simulate a master and N separate hosts")
    parser.add_argument("--kerberos", action="store_true", help="demand Kerberos tickets, from a private KDC")
    parser.add_argument(
        "--hide",
        type=Path,
        action="append",
        default=[],
        metavar="PATH",
        help="hide this from workers, besides /tmp, the current directory, the checkout and the virtualenv",
    )
    parser.add_argument("--python", metavar="PATH", help="the tasks' python3 (default: the base interpreter)")


def _add_site_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("hosts", type=Path, help="a file of `HOST master` and `HOST ROLE CORES MEMORY` lines")
    parser.add_argument("--output", type=Path, required=True, metavar="DIR", help="gets a folder per host")
    for option, default, meaning in [
        ("--hadoop-home", "/opt/hadoop", "where the nodes have Hadoop"),
        ("--data-dir", "/var/lib/hadoop", "where the nodes keep data"),
    ]:
        parser.add_argument(
            option, type=Path, default=Path(default), metavar="DIR", help=f"{meaning} (default: {default})"
        )
