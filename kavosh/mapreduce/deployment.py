"""The paper's deployment, as the driver sees it: Redis between the layers, and behind the rule nodes."""

import json
import socket
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, replace
from typing import NamedTuple

from kavosh.conversion.dictionary import added_up
from kavosh.errors import InputError
from kavosh.mapreduce import blocks
from kavosh.mapreduce.blocks import Block
from kavosh.mapreduce.mapping import check_unchanged
from kavosh.mapreduce.mine_published import MinePublished
from kavosh.mapreduce.publish_triples import PublishTriples
from kavosh.mapreduce.runner import NO_INPUT, Runner, Step
from kavosh.mining.plan import Plan
from kavosh.options import Options
from kavosh.reading.agreement import check_agrees
from kavosh.reading.reader import Input
from kavosh.reading.recipe import Recipe, fold
from kavosh.servers import Server
from kavosh.stores import reducer_store
from kavosh.stores.reducer_store import Batch, RedisBaskets
from kavosh.stores.shelf import Redis, Shelf


def kept_in_redis(sums: Iterable[Block], server: Server, run: str) -> Iterator[Block]:
    """Keep a rule node's sums in its store, and yield only where they are."""
    shelf = Shelf(Redis(server), run)
    yield Block("kept", {"host": socket.gethostname(), "fields": [shelf.put(block.to_line("0.0")) for block in sums]})


def looked_up(incoming: Iterable[Block], server: Server, run: str, shelves: list[Shelf]) -> Iterator[Block]:
    """The blocks, with the sums that rule nodes kept in place of their addresses. Notes each shelf that it visits."""
    for block in incoming:
        if block.kind == "kept":
            shelves.append(shelf := Shelf(Redis(server.on_host(block.facts["host"])), run))
            yield from blocks.blocks_in(shelf.store.read(shelf.key, block.facts["fields"]))
        else:
            yield block


@contextmanager
def scratch_space(options: Options, run: str) -> Iterator[list[Shelf]]:
    """Check that the servers answer before any job runs, and clear the run's shelves afterwards."""
    stores = (options.reducer_store, options.rule_store)
    shelves = [Shelf(Redis(server), run) for server in stores if server and not server.is_own_host]
    try:
        for shelf in shelves:
            with shelf.store.talking() as client:
                client.ping()
        yield shelves
    finally:
        for shelf in shelves:
            shelf.clear()


def joining_the_store(input: Input, options: Options) -> Input:
    """A new batch takes the recipe of the baskets that it joins."""
    assert options.reducer_store
    store = Redis(options.reducer_store)
    if not store.name:
        return input
    reducer_store.check_keeps_data(store)
    if (earlier := RedisBaskets.under_name(store)) is None:
        return input
    if essence(earlier.recipe, input.is_open) != essence(input.recipe, input.is_open):
        raise InputError(f"{store.server} ({earlier.recipe}) and {input.name} ({input.recipe}) have different recipes.")
    check_agrees(earlier.recipe, options, str(store.server))
    return replace(input, recipe=earlier.recipe, is_open=False)


def essence(recipe: Recipe, without_bins: bool) -> object:
    columns = {fold(name) for name in (*(each.name for each in recipe.attributes), *recipe.left_out)}
    return (recipe.layout, recipe.ignore_case, columns) if without_bins else recipe


class Published(NamedTuple):
    """All that is to be mined, and the input's own plan. A `new` batch is still in the run's scratch space."""

    held: RedisBaskets
    plan: Plan
    new: Batch | None = None
    note: str | None = None


def publish(runner: Runner, reads: str | None) -> Published:
    """Run the Mapper and Reducer layers."""
    options = runner.options
    assert options.reducer_store
    runner.run(Step(PublishTriples, reads, "published"))
    plan, output = runner.plan_and("published")
    written = list(output)
    baskets = check_unchanged(plan, (block for block in written if block.kind == "receipt"))["baskets"]
    published = [block.facts for block in written if block.kind == "published"]
    shelf = Shelf(Redis(options.reducer_store), runner.spec.run)
    batch = Batch(
        shelf.key,
        shelf.put(reducer_store.packed_dictionary(plan.dictionary)),
        [each["field"] for each in published],
        baskets,
        empty=baskets - sum(each["baskets"] for each in published),
        item_type=plan.dictionary.item_type,
        content=f"{sum(each['content'] for each in published) % 2**64:016x}-{baskets}",
    )
    if not shelf.store.name:
        return Published(RedisBaskets(shelf.store, plan.recipe, [batch]), plan)
    earlier = RedisBaskets.under_name(shelf.store)
    listed = earlier.listed if earlier else []
    is_repeat = reducer_store.is_stored(shelf.store, batch, options.batch) or (
        not options.batch and batch.content in {each.content for each in listed}
    )
    if earlier and plan.recipe.layout == "log" and not (options.disjoint or is_repeat):
        raise InputError(
            f"{shelf.store.server} holds no basket ids, so a basket that spans two batches of a log would count "
            "twice. Pass --disjoint if none does."
        )
    held = RedisBaskets(shelf.store, plan.recipe, listed if is_repeat else [*listed, batch])
    what = "This batch was already in" if is_repeat else "Added this batch to"
    note = f"{what} {shelf.store.server}. Batches there, all of them mined: {len(held.listed)}."
    return Published(held, plan, None if is_repeat else batch, note)


def mine_published(
    runner: Runner, held: RedisBaskets, recipe: Recipe, skipped: dict[str, int]
) -> tuple[Plan, dict[str, int]]:
    """Run the rule layer. Returns its plan, and its counters."""
    dictionary, spec = replace(added_up(held.dictionaries(), recipe.ignore_case), skipped=skipped), runner.spec
    ships = {"dictionary": runner.folder / "held", "listing": runner.folder / "listing"}
    plan = Plan(spec.command, spec.options, recipe, dictionary.within(spec.options.population), spec.nodes)
    agreed = (*blocks.dictionary_blocks(dictionary), *blocks.deal_blocks(plan.tasks))
    ships["dictionary"].write_bytes(b"".join(block.to_line("0.0") for block in agreed))
    ships["listing"].write_text(json.dumps([asdict(batch) for batch in held.listed]))
    return plan, runner.run(Step(MinePublished, NO_INPUT, "patterns", ships))
