"""The binominal conversion's dictionary: count every item, so that all tasks give it the same bit."""

from collections import deque
from collections.abc import Iterator

from kavosh.conversion.catalogue import Catalogue
from kavosh.conversion.dictionary import Tally, added_up
from kavosh.mapreduce import blocks
from kavosh.mapreduce.blocks import Block
from kavosh.mapreduce.job import BlockJob
from kavosh.mapreduce.splits import baskets_of


class CountItems(BlockJob):
    title = "Counting items"

    def map_blocks(self) -> Iterator[tuple[int, Block]]:
        tally = Tally(Catalogue(self.spec.recipe.ignore_case))
        deque(baskets_of(self, tally), maxlen=0)
        return ((0, block) for block in blocks.dictionary_blocks(tally.dictionary()))

    def reduce_blocks(self, reducer: int, incoming: Iterator[Block]) -> Iterator[Block]:
        return blocks.dictionary_blocks(added_up(map(blocks.dictionary_in, incoming), self.spec.recipe.ignore_case))


if __name__ == "__main__":
    CountItems.run()
