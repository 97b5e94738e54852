"""For logs only: bring the rows of each basket together, whichever splits they lie in."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

import numpy as np

from kavosh.conversion.catalogue import Catalogue
from kavosh.conversion.dictionary import Tally
from kavosh.engine.grouping import BUCKETS, Bucketed, recode_entries
from kavosh.mapreduce import blocks
from kavosh.mapreduce.blocks import Block
from kavosh.mapreduce.job import BlockJob
from kavosh.mapreduce.spec import Spec
from kavosh.mapreduce.splits import blaming_the_split, pieces_of
from kavosh.reading.log_rows import Log, group_entries, read_entries


class GroupLog(BlockJob):
    title = "Grouping the log"
    side_files = ()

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
        recipe = self.spec.row_recipe
        catalogue, log = Catalogue(recipe.ignore_case), Log(self.spec.options.memory_budget // 3)
        for block in incoming:
            if block.kind == "entries":
                entries, starts = block.arrays
                recode_entries(entries, catalogue.codes(block.facts["names"], type=block.facts["type"]))
                log.add(Bucketed(entries, starts))
            else:
                yield block
        for entries in log:
            rows = group_entries(entries, recipe, catalogue)
            yield from blocks.rows_blocks(rows, names=catalogue.names, type=catalogue.item_type)


if __name__ == "__main__":
    GroupLog.run()
