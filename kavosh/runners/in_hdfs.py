"""Runs whose last job leaves the result in HDFS: with a driver that only waits, or as commands that need none."""

import posixpath
from typing import Any

from kavosh.common import hdfs
from kavosh.common.locations import Location
from kavosh.common.phrases import counted
from kavosh.errors import OptionError
from kavosh.options.options import Options
from kavosh.runners.cluster import Step
from kavosh.runners.driver import mining_steps, prepared
from kavosh.runners.mrjob.hadoop import Hadoop
from kavosh.runners.mrjob.lines import messages_in
from kavosh.stages.finish_result import FINISH_RESULT, ResultReport


def needs_driver(data: Any, options: Options) -> str | None:
    """What in this run cannot do without a driver between its jobs, if anything."""
    if options.algorithm != "kavosh":
        return f"--algorithm {options.algorithm}"
    uses_server = options.stores or any(location.is_server for location in Location.all_in(data))
    return "a run with PostgreSQL or Redis" if uses_server else None


def mine_into(command: str, data: Any, options: Options, destination: str) -> list[str]:
    """Returns a summary."""
    with prepared(command, data, options, result_name=posixpath.basename(destination.rstrip("/"))) as cluster:
        assert cluster.shell
        list(map(cluster.run, mining_steps(cluster.spec)))
        with hdfs.new_folder(destination, cluster.shell) as (private, _):
            cluster.run(Step(FINISH_RESULT, "patterns", private))
            (report,) = messages_in(
                cluster.shell.run("-cat", f"{hdfs.literal(private)}/part-00000").encode().splitlines()
            )
    assert isinstance(report, ResultReport)
    rows = counted(report.parameters["rows"], command.removesuffix("s"))
    return [*report.parameters["summary"], f"Wrote {rows} to {destination}."]


def commands(command: str, data: Any, options: Options, destination: str) -> tuple[list[str], str]:
    """The command lines that run the same jobs with no driver, and the HDFS folder that they rely on."""
    if needy := needs_driver(data, options):
        raise OptionError(f"--print-commands cannot serve {needy}, which needs its driver between the jobs.")
    with prepared(command, data, options) as cluster:
        assert isinstance(cluster, Hadoop)
        steps = [*mining_steps(cluster.spec), Step(FINISH_RESULT, "patterns", destination)]
        return cluster.command_lines(steps), cluster.home
