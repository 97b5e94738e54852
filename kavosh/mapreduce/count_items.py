"""The binominal conversion's dictionary: count every item, so that all tasks give it the same bit."""

from collections import deque
from collections.abc import Iterator

from kavosh.conversion.catalogue import Catalogue
from kavosh.conversion.dictionary import Tally, added_up
from kavosh.mapreduce import blocks
from kavosh.mapreduce.blocks import Block
from kavosh.mapreduce.job import BlockJob, plan_of
from kavosh.mapreduce.splits import baskets_of


class CountItems(BlockJob):
    title = "Counting items"

    def map_blocks(self) -> Iterator[tuple[int, Block]]:
        tally = Tally(Catalogue(self.spec.recipe.ignore_case))
        deque(baskets_of(self, tally), maxlen=0)
        return ((0, block) for block in blocks.dictionary_blocks(tally.dictionary()))

    def reduce_blocks(self, reducer: int, incoming: Iterator[Block]) -> Iterator[Block]:
        spec = self.spec
        dictionary = added_up(map(blocks.dictionary_in, incoming), spec.recipe.ignore_case)
        yield from blocks.dictionary_blocks(dictionary)
        # Only this one task deals the masks out. With a reducer store, the driver does, from all that it holds.
        if spec.options.algorithm == "kavosh" and "reducer_store" not in spec.servers:
            yield from blocks.deal_blocks(plan_of(spec, dictionary).tasks)


if __name__ == "__main__":
    CountItems.run()
