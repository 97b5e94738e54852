"""The driver: settle the recipe from a sample, run the stages as jobs in turn, and gather what they found."""

import secrets
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from kavosh.baskets.converted import Converted
from kavosh.baskets.dictionary import ItemCounter
from kavosh.baskets.item_codes import ItemCoder
from kavosh.baskets.recipe import Recipe
from kavosh.baskets.stored import write_stored
from kavosh.common.locations import Kind, Location
from kavosh.errors import InputError, OptionError
from kavosh.layouts.reader import Input, settle
from kavosh.mining.findings import RunReport
from kavosh.offers.index import OfferIndex
from kavosh.offers.scoring import Scored, check_scorable
from kavosh.options.options import Options
from kavosh.runners import algorithms
from kavosh.runners.cluster import Cluster, Prepared, Step
from kavosh.runners.inputs import sources_of
from kavosh.runners.mrjob.hadoop import Hadoop
from kavosh.runners.mrjob.simulators import Simulator
from kavosh.runners.runner import Counted, Mined, Read, Scoring
from kavosh.sources.source import Request, Split
from kavosh.stages import codec
from kavosh.stages.count_items import COUNT_ITEMS
from kavosh.stages.count_patterns import COUNT_PATTERNS, Patterns, counts_from
from kavosh.stages.group_log import GROUP_LOG
from kavosh.stages.messages import ItemCounts
from kavosh.stages.mine_patterns import MINE_PATTERNS, checked_counters, findings_in
from kavosh.stages.profile_columns import PROFILE_COLUMNS
from kavosh.stages.recommend_offers import RECOMMEND_OFFERS, OfferRules, Offers
from kavosh.stages.spec import Spec
from kavosh.stages.task import dictionary_from, partitioning_from

CLUSTERS: dict[str, type[Cluster]] = {"inline": Simulator, "local": Simulator, "hadoop": Hadoop}
# A log in text spells its basket's key again for each item.
LOG_VERBOSITY = 4


def reading_steps(spec: Spec) -> list[Step]:
    """The jobs that must come before any mapper can read baskets."""
    if spec.needs_profile:
        return [Step(PROFILE_COLUMNS, None, "profile")]
    return [Step(GROUP_LOG, None, "baskets")] if spec.needs_grouping else []


def baskets_of(spec: Spec) -> str | None:
    """What those mappers then read."""
    return "baskets" if spec.needs_grouping else None


def conversion_steps(spec: Spec) -> list[Step]:
    """The jobs that every algorithm begins with. The last one reads what later ones do."""
    return [*reading_steps(spec), Step(COUNT_ITEMS, baskets_of(spec), "dictionary")]


def mining_steps(spec: Spec) -> list[Step]:
    return [*conversion_steps(spec), Step(MINE_PATTERNS, baskets_of(spec), "patterns")]


@contextmanager
def mine(command: str, data: Any, options: Options) -> Iterator[Mined]:
    algorithm = algorithms.find(command, options)
    with prepared(command, data, options) as cluster, ExitStack() as stack:
        input = Read(cluster.spec.input_name, cluster.spec.recipe, cluster.input.files)
        if algorithm:
            yield Mined(input, *algorithm.mine(cluster, conversion_steps(cluster.spec)))
            return
        if cluster.spec.servers.keys() & {"reducer_store", "rule_store"}:
            from kavosh.runners import deployment

            partitioning, output, report = stack.enter_context(deployment.mining(cluster, mining_steps(cluster.spec)))
        else:
            *_, counters = map(cluster.run, mining_steps(cluster.spec))
            partitioning = partitioning_from(cluster.question("patterns"), cluster.read("dictionary"))
            output, report = list(cluster.read("patterns")), RunReport(counters)
        report = replace(
            report, counters=report.counters | checked_counters(partitioning, output), passes=cluster.costs
        )
        yield Mined(input, partitioning.space, findings_in(output), report)


def count(data: Any, options: Options, patterns: Patterns, known: Recipe | None) -> Counted:
    with prepared("count", data, options, known) as cluster:
        for step in reading_steps(cluster.spec):
            cluster.run(step)
        cluster.run(Step(COUNT_PATTERNS, baskets_of(cluster.spec), "counts", {"patterns": [patterns]}))
        spec, output = cluster.settled_spec("counts"), list(cluster.read("counts"))
        return Counted(
            Read(spec.input_name, spec.recipe, cluster.input.files), dictionary_from(spec, output), counts_from(output)
        )


@contextmanager
def score(data: Any, options: Options, index: OfferIndex, n: int, known: Recipe | None) -> Iterator[Scoring]:
    with prepared("recommend", data, options, known) as cluster:
        check_scorable(input := cluster.input, options)
        rules = OfferRules(index.rules, index.parameters, index.offering, index.ignore_case, n)
        cluster.run(Step(RECOMMEND_OFFERS, None, "offers", {"rules": [rules]}))
        counter = ItemCounter(ItemCoder(index.ignore_case))
        counter.skipped.update(cluster.spec.skipped)
        yield Scoring(Read(input.name, input.recipe, input.files), in_input_order(cluster, counter), counter)


def in_input_order(cluster: Cluster, counter: ItemCounter) -> Iterator[Scored]:
    """The scored blocks wait in a file, so that one is in memory at a time. First adds up what the tasks read."""
    places = []
    with (cluster.folder / "scored").open("w+b") as file:
        for message in cluster.read("offers"):
            if isinstance(message, Offers):
                places.append((message.order, file.tell(), file.write(codec.to_bytes(message))))
            elif isinstance(message, ItemCounts):
                counter.add_dictionary(message.dictionary)
        for _, position, size in sorted(places):
            file.seek(position)
            yield codec.from_bytes(file.read(size)).scored


@contextmanager
def prepared(
    command: str, data: Any, options: Options, known: Recipe | None = None, result_name: str | None = None
) -> Iterator[Cluster]:
    """A cluster that is ready to run this command's jobs on this input."""
    with (
        tempfile.TemporaryDirectory(prefix="kavosh-", ignore_cleanup_errors=True) as folder,
        closing(CLUSTERS[options.runner](options, Path(folder))) as cluster,
    ):
        input, name = settled(data, cluster, known)
        nodes = options.nodes or cluster.default_nodes(basket_bytes(input))
        spec = Spec(
            command,
            options,
            name,
            input.recipe,
            input.row_recipe,
            input.is_open,
            nodes,
            secrets.token_hex(8),
            result_name=result_name,
        )
        cluster.prepare(divided(spec, input, Location.all_in(data), cluster.folder))
        try:
            yield cluster
        except InputError as error:
            raise cluster.with_true_line(error) from error.__cause__


def settled(data: Any, cluster: Cluster, known: Recipe | None) -> tuple[Input, str]:
    """The input with its recipe, for which the driver reads a sample and no more, and its name."""
    options = cluster.options
    if isinstance(data, Converted):
        write_stored(data, stored := cluster.folder / "baskets.kavosh")
        return settle(sources_of(stored, options), options), data.name
    input = settle(sources_of(data, options, cluster.shell), options, known)
    if any(location.kind is Kind.REDIS for location in Location.all_in(data)):
        if options.reducer_store or options.mapper_store:
            flag = "--reducer-store" if options.reducer_store else "--mapper-store"
            raise OptionError(f"{input.name} is a reducer store already, so {flag} has nothing to do.")
    elif options.reducer_store:
        from kavosh.runners.deployment import joining_the_store

        input = joining_the_store(input, options)
    return input, input.name


def basket_bytes(input: Input) -> int:
    """About the size of the input, were it a line for each basket."""
    is_verbose = input.recipe.layout == "log" and all(source.has_line_rows for source in input.sources)
    return sum(source.stored_bytes for source in input.sources) // (LOG_VERBOSITY if is_verbose else 1)


def divided(spec: Spec, input: Input, locations: list[Location], folder: Path) -> Prepared:
    kinds, splits, servers = {location.kind for location in locations}, list[Split](), spec.options.stores
    first: Any = input.sources[0]
    if kinds == {Kind.REDIS} and spec.command != "count" and spec.options.algorithm == "kavosh":
        servers |= {"reducer_store": first.store.server}  # The rule nodes read it where it is.
    else:
        request = Request(spec.row_recipe, max(spec.nodes, 2), spec.command == "recommend", folder)
        for source in input.sources:
            division = source.divide(request)
            splits += division.splits
            spec = replace(spec, row_recipe=division.recipe, skipped=dict(division.skipped))
        servers |= {"input": first.server} if first.server else {}
    spec = replace(spec, servers={role: [server.address, server.name] for role, server in servers.items()})
    in_hdfs = [location.text for location in locations if location.kind is Kind.HADOOP]
    return Prepared(spec, input, splits, in_hdfs, {role: server.secrets for role, server in servers.items()})
