"""Offers as a job. Mappers score their baskets. A log is grouped first, so there the reducers do."""

import json
import posixpath
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

import pyarrow as pa
from mrjob.compat import jobconf_from_env

from kavosh import arrays
from kavosh.conversion.catalogue import Catalogue
from kavosh.engine.types import Ids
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
        rules = load_result(Path(self.options.rules), "the rules")
        asked = json.loads(Path(self.options.offering).read_text())
        assert isinstance(rules, Rules)
        return Scorer(
            rules.offer_index(Offering.parse(asked["by"], asked["exclude"])), self.spec.row_recipe, asked["n"]
        )

    def map_blocks(self) -> Iterator[tuple[int, Block]]:
        if self.spec.needs_grouping:
            yield from super().map_blocks()
            return
        split = posixpath.normpath(jobconf_from_env("mapreduce.map.input.file", "")), split_start()
        with blaming_the_split():
            for number, scored in enumerate(self.scorer.score_all(pieces_of(self), self.spec.options.thread_count, 0)):
                reducer = (split[1] + number) % self.reducers(self.spec)
                yield from ((reducer, block) for block in scored_blocks(scored, [*split, number]))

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


def scored_in(folder: Path, skipped: dict[str, int]) -> Iterator[Scored]:
    """The job's output in the input's order, one block in memory at a time. Adds up the skipped rows."""
    found = []
    for part in folder.glob("part-*"):
        with part.open("rb") as lines:
            position = 0
            for line in lines:
                block = Block.from_line(line)
                if block.kind == "offers":
                    found.append((block.facts["place"], part, position))
                for reason, rows in block.facts.get("skipped", {}).items():
                    skipped[reason] = skipped.get(reason, 0) + rows
                position += len(line)
    for _, part, position in sorted(found):
        with part.open("rb") as lines:
            lines.seek(position)
            best, *ids = Block.from_line(lines.readline()).arrays
        yield Scored(best, arrays.strings_of(*ids) if ids else None)


if __name__ == "__main__":
    RecommendOffers.run()
