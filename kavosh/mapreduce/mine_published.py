"""With `--reducer-store`, the rule layer: each node reads the published rows from Redis, and keeps its own."""

import json
from collections.abc import Iterator

from kavosh.mapreduce.blocks import Block
from kavosh.mapreduce.mapping import MapperLayer
from kavosh.mapreduce.mine_patterns import MinePatterns
from kavosh.mapreduce.splits import split_start
from kavosh.mining.share import Share
from kavosh.reading.reader import read_rows
from kavosh.reading.stored import recipe_for_reading
from kavosh.stores.reducer_store import Batch, RedisBaskets
from kavosh.stores.shelf import Redis


class MinePublished(MinePatterns):
    side_files = ("profile", "dictionary", "listing")

    def map_blocks(self) -> Iterator[tuple[int, Block]]:
        """Only wakes the nodes: Hadoop discards the work of a reducer that has no input."""
        if split_start(self) == 0:
            yield from ((node, Block("wake")) for node in range(self.plan.nodes))

    def reduce_blocks(self, reducer: int, incoming: Iterator[Block]) -> Iterator[Block]:
        plan, threads = self.plan, self.spec.options.thread_count
        listed = [Batch(**each) for each in json.loads(self.side_file("listing").read_text())]
        source = RedisBaskets(Redis(self.server("reducer_store")), plan.recipe, listed)
        layer, recipe = MapperLayer(self, plan.ranking), recipe_for_reading(plan.recipe)
        share = Share(plan.options.memory_budget)
        for baskets in read_rows(source.pieces(recipe, threads), recipe, layer.tally, threads, budget=0):
            layer.rows += baskets.size
            share.add(plan.route(plan.convert(baskets, layer.ranks()), reducer))
        if reducer == 0:
            yield layer.receipt()
        yield from self.mine_node(reducer, share)


if __name__ == "__main__":
    MinePublished.run()
