"""With `--reducer-store`, the Mapper and Reducer layers: collapse the baskets, and publish them to Redis.

Every item keeps its bit, so that what is published can be mined at any threshold.
"""

from collections.abc import Iterator
from functools import cached_property

from kavosh.conversion import keys
from kavosh.conversion.keys import Ranking
from kavosh.conversion.spool import Parts
from kavosh.engine.rows import cleaned
from kavosh.mapreduce import blocks
from kavosh.mapreduce.blocks import Block
from kavosh.mapreduce.job import BlockJob
from kavosh.mapreduce.mapping import MapperLayer
from kavosh.mapreduce.spec import Spec
from kavosh.results.tables import typed_names
from kavosh.stores import reducer_store
from kavosh.stores.shelf import Redis, Shelf


class PublishTriples(BlockJob):
    title = "Publishing the collapsed baskets"
    side_files = ("profile", "dictionary")

    @classmethod
    def reducers(cls, spec: Spec) -> int:
        return spec.nodes

    @cached_property
    def ranking(self) -> Ranking:
        return Ranking.of(self.plan.dictionary)

    def map_blocks(self) -> Iterator[tuple[int, Block]]:
        layer, items = MapperLayer(self, self.ranking), len(self.ranking.names)
        for rows in layer.collapsed(lambda baskets, ranks: keys.rule_keys(baskets, ranks, items), items):
            # Equal rows end in the same item, so they meet in the same reducer.
            owners = rows.items[rows.offsets[1:] - 1] % self.spec.nodes
            for reducer in range(self.spec.nodes):
                share = cleaned(rows._replace(weights=rows.weights * (owners == reducer)), items)
                yield from ((reducer, block) for block in blocks.rows_blocks(share))
        yield 0, layer.receipt()

    def reduce_blocks(self, reducer: int, incoming: Iterator[Block]) -> Iterator[Block]:
        budget = self.spec.options.memory_budget
        parts = Parts(budget // 4)
        for block in incoming:
            if block.kind == "rows":
                parts.append(blocks.rows_in(block))
            else:
                yield block
        shelf = Shelf(Redis(self.server("reducer_store")), self.spec.run)
        names = typed_names(self.ranking.names, self.plan.dictionary.item_type)
        hashes = reducer_store.name_hashes(self.ranking.names)
        for merged in keys.regrouped(parts.drain(), budget // 8):
            for rows in map(blocks.rows_in, blocks.rows_blocks(merged)):
                facts = {"baskets": int(rows.weights.sum()), "content": reducer_store.content_hash(rows, hashes)}
                yield Block("published", facts | {"field": shelf.put(reducer_store.packed_rows(rows, names))})


if __name__ == "__main__":
    PublishTriples.run()
