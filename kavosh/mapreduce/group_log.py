"""For logs only: bring the rows of each basket together, whichever splits they lie in."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise
from typing import ClassVar

import numpy as np

from kavosh.conversion.catalogue import Catalogue
from kavosh.conversion.dictionary import Tally
from kavosh.engine.grouping import BUCKETS, Bucketed, recode_entries
from kavosh.engine.types import Ids
from kavosh.mapreduce import blocks
from kavosh.mapreduce.blocks import Block
from kavosh.mapreduce.job import BlockJob
from kavosh.mapreduce.spec import Spec
from kavosh.mapreduce.splits import blaming_the_split, pieces_of
from kavosh.reading.log_rows import Log, group_entries, read_entries


class GroupLog(BlockJob):
    title = "Grouping the log"
    side_files: ClassVar[tuple[str, ...]] = ()

    @classmethod
    def reducers(cls, spec: Spec) -> int:
        return min(spec.nodes, BUCKETS)

    def map_blocks(self) -> Iterator[tuple[int, Block]]:
        recipe = self.spec.row_recipe
        shares = list(pairwise(np.linspace(0, BUCKETS, self.reducers(self.spec) + 1).astype(int)))
        with blaming_the_split():
            for piece in pieces_of(self):
                # Blocks arrive in any order, so each names its own items.
                tally = Tally(Catalogue(recipe.ignore_case))
                entries, starts = read_entries(piece, recipe, tally)
                facts = {"names": tally.catalogue.names, "type": tally.catalogue.item_type}
                for reducer, (first, last) in enumerate(shares):
                    own_starts = np.clip(starts, starts[first], starts[last]) - starts[first]
                    yield (
                        reducer,
                        Block("entries", facts, (entries[starts[first] : starts[last]], own_starts)),
                    )
                skipped = replace(tally.dictionary(), names=[], counts=np.zeros(0, np.int64))
                yield from ((0, block) for block in blocks.dictionary_blocks(skipped))

    def reduce_blocks(self, reducer: int, incoming: Iterator[Block]) -> Iterator[Block]:
        catalogue, log = self.catalogue(), Log(self.spec.options.memory_budget // 3)
        for block in incoming:
            if block.kind == "entries":
                entries, starts = block.arrays
                recode_entries(entries, catalogue.codes(block.facts["names"], type=block.facts["type"]))
                log.add(Bucketed(entries, starts))
            else:
                yield block
        for number, entries in enumerate(log):
            yield from self.grouped(entries, catalogue, [reducer, number])

    def catalogue(self) -> Catalogue:
        return Catalogue(self.spec.row_recipe.ignore_case)

    def grouped(self, entries: Ids, catalogue: Catalogue, place: list[int]) -> Iterator[Block]:
        rows = group_entries(entries, self.spec.row_recipe, catalogue)
        return blocks.rows_blocks(rows, names=catalogue.names, type=catalogue.item_type)


if __name__ == "__main__":
    GroupLog.run()
