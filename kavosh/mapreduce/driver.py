"""The driver: settle the recipe from a sample, run the jobs in turn, and gather what the rule nodes found."""

import json
import logging
import posixpath
import secrets
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Any

from kavosh import servers
from kavosh.conversion.dictionary import Tally
from kavosh.errors import InputError, OptionError
from kavosh.mapreduce import algorithms, hdfs
from kavosh.mapreduce.blocks import blocks_in
from kavosh.mapreduce.count_items import CountItems
from kavosh.mapreduce.finish_result import FinishResult
from kavosh.mapreduce.group_log import GroupLog
from kavosh.mapreduce.hadoop import Hadoop
from kavosh.mapreduce.job import read_blocks
from kavosh.mapreduce.mine_patterns import MinePatterns, harvest_from
from kavosh.mapreduce.profile_columns import ProfileColumns
from kavosh.mapreduce.recommend_offers import RecommendOffers, scored_in
from kavosh.mapreduce.runner import Runner, Step
from kavosh.mapreduce.simulators import Simulator
from kavosh.mapreduce.spec import Spec
from kavosh.mapreduce.staging import Staged, stage
from kavosh.mining.plan import Plan
from kavosh.mining.rule_node import Harvest
from kavosh.offers.scoring import Scored
from kavosh.options import Options
from kavosh.phrases import counted
from kavosh.reading.inputs import locations_in
from kavosh.reading.recipe import Recipe
from kavosh.results.offer_index import Offering
from kavosh.results.result import Rules

# mrjob would print its warnings beside our own messages.
logging.getLogger("mrjob").addHandler(logging.NullHandler())


def conversion_steps(spec: Spec) -> list[Step]:
    """The jobs that every algorithm begins with. The last one reads what later ones do."""
    return [
        *[Step(ProfileColumns, None, "profile")] * spec.needs_profile,
        *[Step(GroupLog, None, "baskets")] * spec.needs_grouping,
        Step(CountItems, "baskets" if spec.needs_grouping else None, "dictionary"),
    ]


def steps_of(spec: Spec) -> list[Step]:
    steps = conversion_steps(spec)
    return [*steps, Step(MinePatterns, steps[-1].reads, "patterns")]


@contextmanager
def mining(command: str, data: Any, options: Options) -> Iterator[tuple[Staged, Plan, Harvest]]:
    """Gives what is left for the finishing step. A named store keeps the batch only if the block succeeds."""
    algorithm = algorithms.find(command, options)
    with prepared(command, data, options) as runner, ExitStack() as stack:
        if algorithm:
            plan, harvest = algorithm.mine(runner, conversion_steps(runner.spec))
        elif runner.spec.servers.keys() & {"reducer_store", "rule_store"}:
            plan, harvest = stack.enter_context(mining_with_redis(runner))
        else:
            *_, counters = map(runner.run, steps_of(runner.spec))
            plan, found = runner.plan_and("patterns")
            harvest = harvest_from(plan, found)
            harvest.counters = counters | harvest.counters
        harvest.passes = harvest.passes or runner.costs
        yield runner.staged, plan, harvest


@contextmanager
def mining_with_redis(runner: Runner) -> Iterator[tuple[Plan, Harvest]]:
    from kavosh.mapreduce import deployment
    from kavosh.stores.reducer_store import RedisBaskets, commit

    options, steps, published = runner.options, conversion_steps(runner.spec), None
    with deployment.scratch_space(options, runner.spec.run) as shelves:
        if isinstance(held := runner.staged.input.sources[0], RedisBaskets):
            plan, counters = deployment.mine_published(runner, held, held.recipe, {})
            found = read_blocks(runner.fetch(["patterns"]) / "patterns")
        elif options.reducer_store:
            list(map(runner.run, steps))
            held, first_plan, *_ = published = deployment.publish(runner, steps[-1].reads)
            plan, counters = deployment.mine_published(runner, held, first_plan.recipe, first_plan.dictionary.skipped)
            found = read_blocks(runner.fetch(["patterns"]) / "patterns")
        else:
            *_, counters = map(runner.run, steps_of(runner.spec))
            plan, found = runner.plan_and("patterns")
        if options.rule_store:
            found = deployment.looked_up(found, options.rule_store, runner.spec.run, shelves)
        harvest = harvest_from(plan, found)
        harvest.counters = counters | harvest.counters
        harvest.notes = [published.note] if published and published.note else []
        yield plan, harvest
        if published and published.new:
            commit(shelves[0], published.new, plan.recipe, options.batch)


def recommend(runner: Runner, rules: Rules, offering: Offering, n: int, tally: Tally) -> Iterator[Scored]:
    """The scored baskets. By the first of them, `tally` has the input's items and the rows skipped."""
    ships = {"rules": runner.folder / "rules.parquet", "offering": runner.folder / "offering.json"}
    rules.write(ships["rules"])
    ships["offering"].write_text(json.dumps({"n": n, **offering._asdict()}))
    runner.run(Step(RecommendOffers, None, "offers", ships))
    tally.skipped.update(runner.spec.skipped)
    return scored_in(runner.fetch(["offers"]) / "offers", tally)


def needs_driver(data: Any, options: Options) -> str | None:
    """What in this run cannot do without a driver between its jobs, if anything."""
    if options.algorithm != "kavosh":
        return f"--algorithm {options.algorithm}"
    uses_server = options.stores or any(map(servers.kind_of, locations_in(data) or []))
    return "a run with PostgreSQL or Redis" if uses_server else None


def mine_into(command: str, data: Any, options: Options, destination: str) -> list[str]:
    """Leave the result in HDFS, as Parquet parts. Returns a summary."""
    name = posixpath.basename(destination.rstrip("/"))
    with prepared(command, data, options, result_name=name) as runner:
        assert runner.shell
        list(map(runner.run, steps_of(runner.spec)))
        with hdfs.new_folder(destination, runner.shell) as (private, _):
            runner.run(Step(FinishResult, "patterns", private))
            written = runner.shell.run("-cat", f"{hdfs.literal(private)}/part-00000")
            (report,) = blocks_in(written.encode().splitlines())
    rows = counted(report.facts["rows"], command.removesuffix("s"))
    return [*report.facts["summary"], f"Wrote {rows} to {destination}."]


def commands(command: str, data: Any, options: Options, destination: str) -> tuple[list[str], str]:
    """The command lines that run the same jobs with no driver, and the HDFS folder that they rely on."""
    if needy := needs_driver(data, options):
        raise OptionError(f"--print-commands cannot serve {needy}, which needs its driver between the jobs.")
    with prepared(command, data, options, is_bare=True) as runner:
        assert isinstance(runner, Hadoop)
        steps = [*steps_of(runner.spec), Step(FinishResult, "patterns", destination)]
        return runner.command_lines(steps), runner.remote


@contextmanager
def prepared(
    command: str,
    data: Any,
    options: Options,
    is_bare: bool = False,
    recipe: Recipe | None = None,
    result_name: str | None = None,
) -> Iterator[Runner]:
    """`recipe` is one to read the input by, where it fits."""
    with tempfile.TemporaryDirectory(prefix="kavosh-", ignore_cleanup_errors=True) as name:
        folder = Path(name)
        runner = Hadoop(options, folder, is_bare) if options.runner == "hadoop" else Simulator(options, folder)
        with closing(runner):
            staged = stage(data, options, folder / "input", runner.shell, recipe)
            if options.reducer_store:
                from kavosh.mapreduce.deployment import joining_the_store

                staged.input = joining_the_store(staged.input, options)
            nodes = options.nodes or runner.default_nodes(staged.basket_bytes)
            row_recipe = staged.share_out(max(nodes, 2), with_keys=command == "recommend")
            used = options.stores | staged.servers
            spec = Spec(
                command=command,
                options=options,
                input_name=staged.name,
                recipe=staged.input.recipe,
                row_recipe=row_recipe,
                needs_profile=staged.input.is_open,
                by_manifest=staged.by_manifest,
                nodes=nodes,
                run=secrets.token_hex(8),
                dialects=staged.dialects,
                names=staged.names,
                servers={role: [server.address, server.name] for role, server in used.items()},
                skipped=staged.skipped,
                result_name=result_name,
            )
            runner.prepare(spec, staged, {role: server.secrets for role, server in used.items()})
            try:
                yield runner
            except InputError as error:
                raise runner.with_true_line(error) from error.__cause__
