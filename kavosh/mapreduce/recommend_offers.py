"""Offers as a job. Mappers score their baskets. A log is grouped first, so there the reducers do."""

import json
import posixpath
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

import pyarrow as pa

from kavosh import arrays
from kavosh.conversion.catalogue import Catalogue
from kavosh.conversion.dictionary import Tally
from kavosh.engine.types import Ids
from kavosh.mapreduce import blocks
from kavosh.mapreduce.blocks import Block
from kavosh.mapreduce.group_log import GroupLog
from kavosh.mapreduce.splits import blaming_the_split, pieces_of, split_start
from kavosh.offers.scoring import Scored, Scorer
from kavosh.reading.cells import buffers_of
from kavosh.results.loading import load_result
from kavosh.results.offer_index import Offering
from kavosh.results.result import Rules

OFFERS_PER_BLOCK = 2**18


class RecommendOffers(GroupLog):
    title = "Making offers"
    side_files = ("rules", "offering")

    @cached_property
    def scorer(self) -> Scorer:
        rules = load_result(self.side_file("rules"), "the rules")
        asked = json.loads(self.side_file("offering").read_text())
        assert isinstance(rules, Rules)
        return Scorer(
            rules.offer_index(Offering.parse(asked["by"], asked["exclude"], asked["ignore_case"])),
            self.spec.row_recipe,
            asked["n"],
        )

    def map_blocks(self) -> Iterator[tuple[int, Block]]:
        if self.spec.needs_grouping:
            yield from super().map_blocks()
            return
        split = posixpath.normpath(self.setting("mapreduce.map.input.file")), split_start(self)
        with blaming_the_split(self):
            for number, scored in enumerate(self.scorer.score_all(pieces_of(self), self.spec.options.thread_count, 0)):
                reducer = (split[1] + number) % self.reducers(self.spec)
                yield from ((reducer, block) for block in scored_blocks(scored, [*split, number]))

        yield from ((0, block) for block in blocks.dictionary_blocks(self.scorer.tally.dictionary()))

    def reduce_blocks(self, reducer: int, incoming: Iterator[Block]) -> Iterator[Block]:
        yield from super().reduce_blocks(reducer, incoming)
        if self.spec.needs_grouping:
            yield from blocks.dictionary_blocks(self.scorer.tally.dictionary())

    def catalogue(self) -> Catalogue:
        return self.scorer.tally.catalogue

    def grouped(self, entries: Ids, catalogue: Catalogue, place: list[int]) -> Iterator[Block]:
        return scored_blocks(self.scorer.score_entries(entries), place)


def scored_blocks(scored: Scored, place: list[Any]) -> Iterator[Block]:
    """Sorted by `place`, the blocks of all tasks come in the input's order."""
    step = max(1, OFFERS_PER_BLOCK // scored.best.shape[1])
    for first in range(0, len(scored.best), step):
        ids = () if scored.ids is None else buffers_of(pa.concat_arrays([scored.ids[first : first + step]]))
        yield Block("offers", {"place": [*place, first]}, (scored.best[first : first + step], *ids))


def scored_in(folder: Path, tally: Tally) -> Iterator[Scored]:
    """The job's output in the input's order, one block in memory at a time. First adds up what the tasks read."""
    found = []
    for part in folder.glob("part-*"):
        with part.open("rb") as lines:
            position = 0
            for line in lines:
                (block,) = blocks.blocks_in([line])
                if block.kind == "offers":
                    found.append((block.facts["place"], part, position))
                else:
                    tally.add_dictionary(blocks.dictionary_in(block))
                position += len(line)
    for _, part, position in sorted(found):
        with part.open("rb") as lines:
            lines.seek(position)
            best, *ids = Block.from_line(lines.readline()).arrays
        yield Scored(best, arrays.strings_of(*ids) if ids else None)


if __name__ == "__main__":
    RecommendOffers.run()
