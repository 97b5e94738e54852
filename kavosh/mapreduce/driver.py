"""The driver: settle the recipe from a sample, run the jobs in turn, and gather what the rule nodes found."""

import logging
import re
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from kavosh.errors import InputError, JobError, OptionError
from kavosh.mapreduce.count_items import CountItems
from kavosh.mapreduce.finish_result import FinishResult
from kavosh.mapreduce.group_log import GroupLog
from kavosh.mapreduce.hadoop import Hadoop
from kavosh.mapreduce.job import FAILURES, plan_from, read_blocks, with_profile
from kavosh.mapreduce.mine_patterns import MinePatterns, harvest_from
from kavosh.mapreduce.profile_columns import ProfileColumns
from kavosh.mapreduce.runner import Runner, Step
from kavosh.mapreduce.simulators import Simulator
from kavosh.mapreduce.spec import Spec
from kavosh.mapreduce.staging import Staged, stage
from kavosh.mining.plan import Plan
from kavosh.mining.rule_node import Harvest
from kavosh.mining.summary import describe_job
from kavosh.options import Options
from kavosh.phrases import counted
from kavosh.reading.lines import count_lines

# mrjob would print its warnings beside our own messages.
logging.getLogger("mrjob").addHandler(logging.NullHandler())


def steps_of(spec: Spec) -> list[Step]:
    baskets = "baskets" if spec.needs_grouping else None
    return [
        *[Step(ProfileColumns, None, "profile")] * spec.needs_profile,
        *[Step(GroupLog, None, "baskets")] * spec.needs_grouping,
        Step(CountItems, baskets, "dictionary"),
        Step(MinePatterns, baskets, "patterns"),
    ]


def mine(command: str, data: Any, options: Options) -> tuple[str, Plan, Harvest]:
    """Returns the input's name, the plan, and what is left for the finishing step."""
    with prepared(command, data, options) as (runner, staged):
        spec, counters = runner.spec, run_steps(runner, staged)
        outputs = runner.fetch([*["profile"] * spec.needs_profile, "dictionary", "patterns"])
        if spec.needs_profile:
            spec = with_profile(spec, outputs / "profile")
        plan = plan_from(spec, outputs / "dictionary")
        harvest = harvest_from(plan, read_blocks(outputs / "patterns"))
        harvest.counters = counters | harvest.counters
        return spec.input_name, plan, harvest


def mine_into(command: str, data: Any, options: Options, destination: str) -> list[str]:
    """Leave the result in HDFS, as Parquet parts. Returns a summary."""
    with prepared(command, data, options, destination) as (runner, staged):
        counters = run_steps(runner, staged)
        rows = runner.run(Step(FinishResult, "patterns", destination)).get("rows", 0)
        return [
            f"Read {runner.spec.input_name}: {runner.spec.recipe}. {counted(counters['baskets'], 'basket')}.",
            *describe_job(counters),
            f"Wrote {counted(rows, command.removesuffix('s'))} to {destination}, whose metadata has the full summary.",
        ]


def commands(command: str, data: Any, options: Options, destination: str) -> tuple[list[str], str]:
    """The command lines that run the same jobs with no driver, and the HDFS folder that they rely on."""
    with prepared(command, data, options, destination, is_bare=True) as (runner, _):
        assert isinstance(runner, Hadoop)
        steps = [*steps_of(runner.spec), Step(FinishResult, "patterns", destination)]
        return runner.command_lines(steps), runner.remote


@contextmanager
def prepared(
    command: str, data: Any, options: Options, destination: str | None = None, is_bare: bool = False
) -> Iterator[tuple[Runner, Staged]]:
    if destination and options.runner != "hadoop":
        raise OptionError(f"Writing to {destination} needs --runner hadoop.")
    with tempfile.TemporaryDirectory(prefix="kavosh-", ignore_cleanup_errors=True) as name:
        folder = Path(name)
        runner = Hadoop(options, folder, is_bare) if options.runner == "hadoop" else Simulator(options, folder)
        with closing(runner):
            if destination and runner.shell and not is_bare and runner.shell.exists(destination):
                raise OptionError(f"{destination} exists already. Name a new folder, or remove that one.")
            staged = stage(data, options, folder / "input", runner.shell)
            input, nodes = staged.input, options.nodes or runner.default_nodes(staged.nbytes)
            spec = Spec(
                command, options, staged.name, input.recipe, input.row_recipe, input.is_open, staged.by_manifest,
                nodes, staged.dialects, staged.names,
            )  # fmt: skip
            runner.prepare(spec, staged)
            yield runner, staged


def run_steps(runner: Runner, staged: Staged) -> dict[str, int]:
    """Returns the last job's counters."""
    for step in steps_of(runner.spec):
        counters = runner.run(step)
        if counters.get(FAILURES):
            with numbering_lines_from_the_top(runner, staged):
                list(read_blocks(runner.fetch([step.writes]) / step.writes))
            raise JobError(f"{step.job.title} failed, and left no reason.")
    return counters


@contextmanager
def numbering_lines_from_the_top(runner: Runner, staged: Staged) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        name, start = error.split or ("", 0)
        place = re.search(r" \(counting from byte [\d,]+\), line ([\d,]+)", str(error))
        if not (place and staged.local) or (path := staged.local[0].with_name(name)).suffix:
            raise
        with path.open("rb") as file:
            before = sum(count_lines(file.read(min(2**24, start - done))) for done in range(0, start, 2**24))
        # Hadoop leaves the line that a split starts in to the split before.
        line = before + isinstance(runner, Hadoop) + int(place[1].replace(",", ""))
        raise InputError(str(error).replace(place[0], f", line {line:,}")) from None
