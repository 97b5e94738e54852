"""For logs only: bring the rows of each basket together, whichever splits they lie in."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise
from typing import ClassVar

import numpy as np

from kavosh.conversion.catalogue import Catalogue
from kavosh.conversion.dictionary import Tally
from kavosh.engine.entries import BUCKETS, Bucketed, items_in
from kavosh.engine.types import Ids
from kavosh.mapreduce import blocks
from kavosh.mapreduce.blocks import Block
from kavosh.mapreduce.job import BlockJob
from kavosh.mapreduce.naming import renumbered, with_names, without_names
from kavosh.mapreduce.spec import Spec
from kavosh.mapreduce.splits import blaming_the_split, pieces_of
from kavosh.reading.log_rows import Log, entries_of, group_entries, read_entries


class GroupLog(BlockJob):
    title = "Grouping the log"
    side_files: ClassVar[tuple[str, ...]] = ()

    @classmethod
    def reducers(cls, spec: Spec) -> int:
        return min(spec.nodes, BUCKETS)

    def map_blocks(self) -> Iterator[tuple[int, Block]]:
        recipe, tally = self.spec.row_recipe, Tally(Catalogue(self.spec.row_recipe.ignore_case))
        reducers = self.reducers(self.spec)
        shares = list(pairwise(BUCKETS * reducer // reducers for reducer in range(reducers + 1)))
        with blaming_the_split(self):
            for piece in pieces_of(self):
                words, starts = read_entries(piece, recipe, tally)
                for reducer, (first, last) in enumerate(shares):
                    own = words[starts[first] : starts[last]]
                    own_starts = np.clip(starts, starts[first], starts[last]) - starts[first]
                    places, items = items_in(entries_of(own, recipe))
                    own[places], names = renumbered(items, tally.catalogue)
                    yield reducer, with_names(Block("entries", {}, (own, own_starts)), names, tally.catalogue)
        skipped = replace(tally.dictionary(), names=[], counts=np.zeros(0, np.int64))
        yield from ((0, block) for block in blocks.dictionary_blocks(skipped))

    def reduce_blocks(self, reducer: int, incoming: Iterator[Block]) -> Iterator[Block]:
        catalogue, log = self.catalogue(), Log(self.spec.options.memory_budget // 3)
        for block in incoming:
            if block.kind == "entries":
                block, codes = without_names(block, catalogue)
                words, starts = block.arrays
                places, items = items_in(entries_of(words, self.spec.row_recipe))
                words[places] = codes[items]
                log.add(Bucketed(words, starts))
            else:
                yield block
        for number, words in enumerate(log):
            yield from self.grouped(words, catalogue, [reducer, number])

    def catalogue(self) -> Catalogue:
        return Catalogue(self.spec.row_recipe.ignore_case)

    def grouped(self, entries: Ids, catalogue: Catalogue, place: list[int]) -> Iterator[Block]:
        rows = group_entries(entries, self.spec.row_recipe, catalogue)
        items, names = renumbered(rows.items, catalogue)
        return (with_names(block, names, catalogue) for block in blocks.rows_blocks(rows._replace(items=items)))


if __name__ == "__main__":
    GroupLog.run()
