"""The command line of `cluster/stores`."""

import argparse
import os
import socket
import sys
import tempfile
from pathlib import Path

from . import command
from .errors import ClusterError
from .state import STATE_VARIABLE, default_state
from .stores import Stores


def main() -> int:
    options = _parser().parse_args()
    command.exit_on_stop_signals()
    # Inside a private cluster, the master's name is as private as loopback, and the workers can reach it.
    host = socket.gethostname() if STATE_VARIABLE in os.environ else "127.0.0.1"
    try:
        if options.action == "run":
            return _run(host, options.command)
        stores = Stores(Path(options.state or default_state().with_name("stores")).resolve())
        if options.action == "down":
            stores.stop()
        else:
            urls = stores.environment() or stores.start(host, attached=False)
            print(*(f"export {name}={url}" for name, url in urls.items()), sep="\n")
    except (ClusterError, OSError) as error:
        print(f"cluster/stores: {error}", file=sys.stderr)
        return 1
    return 0


def _run(host: str, arguments: list[str]) -> int:
    with tempfile.TemporaryDirectory(prefix="kavosh-stores-") as folder:
        stores = Stores(Path(folder))
        urls = stores.start(host, attached=True)
        try:
            return command.run(arguments, os.environ | urls)
        finally:
            stores.stop()


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="cluster/stores", description="Start a private PostgreSQL and Redis.")
    actions = parser.add_subparsers(dest="action", required=True, metavar="ACTION")
    run = actions.add_parser("run", help="start the servers, run a command with their URLs, and stop them")
    run.add_argument("command", nargs="+", metavar="COMMAND", help="what to run, after --")
    for name, meaning in (
        ("up", "start them, and print their URLs for `eval`"),
        ("down", "stop them, and discard their data"),
    ):
        actions.add_parser(name, help=meaning).add_argument(
            "--state", metavar="DIR", help="tells sets of servers apart"
        )
    return parser
