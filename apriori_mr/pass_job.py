"""What the jobs of all passes share."""

import tempfile
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import chain, pairwise
from pathlib import Path
from typing import ClassVar

import numpy as np

from apriori_mr.levels import Level
from kavosh.conversion import keys
from kavosh.conversion.keys import Ranking
from kavosh.engine.rows import Rows, recode
from kavosh.engine.types import NO_ID, Flags, Ids, Ints
from kavosh.errors import KavoshError
from kavosh.mapreduce.blocks import Block, failure_block
from kavosh.mapreduce.job import BlockJob, read_blocks
from kavosh.mapreduce.mapping import MapperLayer
from kavosh.mapreduce.spec import Spec
from kavosh.mining.plan import Plan

# Hadoop gives the next job no file whose name begins so, and the driver need fetch no other.
SUMMARY_PARTS = "_frequent-*"
COUNTS_PER_BLOCK = 2**18


def every_item(plan: Plan) -> Ranking:
    """The plan's ranking, continued by the rare items, for a filter to sift out."""
    counts = plan.dictionary.counts
    kept = (plan.roles.may_condition | plan.roles.may_follow) & (counts < plan.first_floor)
    kept[plan.ranking.places] = True
    return Ranking.of(plan.dictionary, kept)


def keeping(rows: Rows, kept: Flags) -> Rows:
    return recode(rows, np.where(kept, np.arange(len(kept)), NO_ID).astype(np.uint32))


class PassJob(BlockJob):
    """The driver ships `orders` to each task: what to count, and the floor."""

    side_files: ClassVar[tuple[str, ...]] = ("profile", "dictionary", "orders")

    @classmethod
    def carries_data(cls, orders: Block) -> bool:
        """Whether the output is the next pass's input, and so too large for the driver."""
        return True

    @classmethod
    def reducers(cls, spec: Spec) -> int:
        return spec.nodes

    @cached_property
    def orders(self) -> Block:
        (block,) = read_blocks(self.side_file("orders"))
        return block

    @property
    def floor(self) -> int:
        return self.orders.facts["floor"]

    def baskets(self, ranking: Ranking) -> Iterator[Rows]:
        """The split of the input, as collapsed rows of ranks."""
        layer, items = MapperLayer(self, ranking), len(ranking.names)
        yield from layer.collapsed(lambda baskets, ranks: keys.rule_keys(baskets, ranks, items), items)
        self.receipts.append(layer.receipt())

    @cached_property
    def receipts(self) -> list[Block]:
        """Of the input that this mapper read, or that all did."""
        return []

    def mapped(self) -> Iterator[tuple[int, Block]]:
        """The first reducer always gets a block, and so always reports."""
        yield from self.map_blocks()
        yield from ((0, receipt) for receipt in self.receipts or [Block("receipt")])

    def reduced(self, reducer: int, incoming: Iterator[Block]) -> Iterator[Block]:
        def without_receipts() -> Iterator[Block]:
            for block in incoming:
                if block.kind == "receipt":
                    self.receipts.append(block)
                else:
                    yield block

        data = without_receipts()
        if first := next(data, None):
            yield from self.reduce_blocks(reducer, chain([first], data))
        told, self.receipts = [*self.receipts, *self.frequent], []
        self.frequent.clear()
        if self.carries_data(self.orders):
            self.tell_driver(str(reducer), told)
        else:
            yield from told

    @cached_property
    def frequent(self) -> list[Block]:
        return []

    def report(self, levels: Iterable[Level]) -> None:
        """For a job that carries data: the frequent itemsets, which go to the driver beside the output."""
        self.frequent.extend(Block("frequent", {}, tuple(level)) for level in levels)

    def fail(self, error: KavoshError) -> None:
        super().fail(error)
        if self.carries_data(self.orders) and self.options.run_reducer:
            self.tell_driver(f"failure-{self.split_number}", [failure_block(error)])

    def tell_driver(self, name: str, told: list[Block]) -> None:
        with tempfile.TemporaryDirectory(prefix="kavosh-") as folder:
            part = Path(folder, SUMMARY_PARTS.replace("*", name))
            part.write_bytes(b"".join(block.to_line("0.0") for block in told))
            self.add_to_output(part)

    @property
    def split_number(self) -> int:
        """It differs between splits, and is the same for every attempt at one."""
        return int(self.setting("mapreduce.task.partition", 0))


class CandidateJob(PassJob):
    """A pass that counts shipped candidates in its mappers, and sums the counts in its reducers."""

    @classmethod
    def carries_data(cls, orders: Block) -> bool:
        return False

    @property
    def candidates(self) -> list[Ids]:
        return list(self.orders.arrays)

    def counted(self, counts: Ints) -> Iterator[tuple[int, Block]]:
        """`counts` runs through the candidates of all levels."""
        levels = np.split(counts, np.cumsum([len(level) for level in self.candidates])[:-1])
        for number, level in enumerate(levels):
            slices = max(self.spec.nodes, len(level) // COUNTS_PER_BLOCK)
            for part, (first, last) in enumerate(pairwise(len(level) * end // slices for end in range(slices + 1))):
                yield part % self.spec.nodes, Block("counts", {"level": number, "first": first}, (level[first:last],))

    def reduce_blocks(self, reducer: int, incoming: Iterator[Block]) -> Iterator[Block]:
        sums: dict[tuple[int, int, int], Ints] = {}
        for block in incoming:
            (counts,) = block.arrays
            place = block.facts["level"], block.facts["first"], len(counts)
            sums[place] = sums.get(place, 0) + counts
        for (level, first, size), counts in sums.items():
            frequent = Level(self.candidates[level][first : first + size], counts).at_least(self.floor)
            yield Block("frequent", {}, tuple(frequent))
