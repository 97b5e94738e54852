"""What the stages of all passes share."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain, pairwise
from typing import Any

import numpy as np

from apriori_mr.levels import Level
from apriori_mr.options import MultipassOptions
from kavosh.baskets.rows import Rows, recode
from kavosh.baskets.rule_keys import Ranking
from kavosh.kernels.types import NO_ID, Flags, Ids, Ints
from kavosh.mining.question import Question
from kavosh.mining.space import Space
from kavosh.mining.topk.bounds import first_threshold
from kavosh.stages.mapper_layer import MapperLayer
from kavosh.stages.messages import InputTotals, Message
from kavosh.stages.stage import Addressed, Output, Stage, one_for_each_node
from kavosh.stages.task import JobTask

COUNTS_PER_MESSAGE = 2**18


@dataclass(frozen=True, kw_only=True)
class Orders(Message):
    """What the driver ships to each task of a pass. Each kind of pass adds its own."""

    threshold: int
    candidates: list[Ids] = field(default_factory=list)  # Level by level.


@dataclass(frozen=True)
class Frequent(Message):
    is_report = True
    level: Level


@dataclass(frozen=True)
class CandidateCounts(Message):
    """For the candidates of one level, from `first` on."""

    level: int
    first: int
    counts: Ints


def space_of(question: Question) -> Space:
    """These algorithms find all frequent itemsets, and leave the included items to the finishing steps."""
    return Space(question, first_threshold(question))


def keeping(rows: Rows, kept: Flags) -> Rows:
    return recode(rows, np.where(kept, np.arange(len(kept)), NO_ID).astype(np.uint32))


class Pass:
    """One task of a pass."""

    def __init__(self, task: JobTask) -> None:
        self.task, self.nodes, self.space, self.totals = task, task.spec.nodes, space_of(task.question), InputTotals()
        self.options = MultipassOptions(**task.options.algorithm_options)
        self.orders: Any = task.shipped("orders")[0]

    def baskets(self, ranking: Ranking) -> Iterator[Rows]:
        """The split of the input, as collapsed rows of ranks."""
        layer = MapperLayer(self.task, ranking)
        yield from layer.plain_rule_keys()
        self.totals = layer.totals()

    def carried(self) -> Iterator[Any]:
        """The split of the last pass's output."""
        return self.task.messages()

    def every_item(self) -> Ranking:
        """The ranking, continued by the rare items, for a filter to sift out."""
        question = self.space.question
        kept = (question.roles.may_condition | question.roles.may_follow) & (
            question.dictionary.counts < self.space.min_count
        )
        kept[self.space.ranking.codes] = True
        return Ranking.of(question.dictionary, kept)


def pass_stage(
    module: str,
    name: str,
    title: str,
    map: Callable[[Pass], Iterable[Addressed]],
    reduce: Callable[[Pass, Iterator[Any]], Iterable[Message]],
    output: Output,
) -> Stage:
    """Each mapper also sends its totals to the first reducer, which therefore always reports."""

    def with_totals(task: JobTask) -> Iterator[Addressed]:
        yield from map(this := Pass(task))
        yield 0, this.totals

    def past_totals(task: JobTask, reducer: int, incoming: Iterator[Message]) -> Iterator[Message]:
        totals: list[Message] = []

        def others() -> Iterator[Message]:
            for message in incoming:
                if isinstance(message, InputTotals):
                    totals.append(message)
                else:
                    yield message

        if first := next(data := others(), None):
            yield from reduce(Pass(task), chain([first], data))
        yield from totals

    return Stage(module, name, title, with_totals, past_totals, one_for_each_node, ("dictionary", "orders"), output)


def send_counts(this: Pass, counts: Ints) -> Iterator[Addressed]:
    """For a pass that counts shipped candidates. `counts` runs through those of all levels."""
    levels = np.split(counts, np.cumsum([len(level) for level in this.orders.candidates])[:-1])
    for number, level in enumerate(levels):
        slices = max(this.nodes, len(level) // COUNTS_PER_MESSAGE)
        for part, (first, last) in enumerate(pairwise(len(level) * end // slices for end in range(slices + 1))):
            yield part % this.nodes, CandidateCounts(number, first, level[first:last])


def add_up_counts(this: Pass, incoming: Iterator[CandidateCounts]) -> Iterator[Message]:
    sums: dict[tuple[int, int, int], Ints] = {}
    for message in incoming:
        place = message.level, message.first, len(message.counts)
        sums[place] = sums.get(place, 0) + message.counts
    for (level, first, size), counts in sums.items():
        yield Frequent(
            Level(this.orders.candidates[level][first : first + size], counts).at_least(this.orders.threshold)
        )
