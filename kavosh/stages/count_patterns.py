"""`kavosh count`: mappers count stored patterns in their baskets, and one reducer adds the counts up."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from kavosh.baskets.item_codes import identity
from kavosh.baskets.prefix_tree import Conditions
from kavosh.baskets.rows import Rows, recode
from kavosh.common.parallel import in_threads
from kavosh.kernels.types import Ids, Ints
from kavosh.mining.counting import ConditionCounter
from kavosh.stages.messages import ItemCounts, Message
from kavosh.stages.stage import Addressed, Stage
from kavosh.stages.task import Task

COUNTS_PER_PART = 2**18


@dataclass(frozen=True)
class Patterns(Message):
    """The conditions number their items as `names` does."""

    names: list[str]
    conditions: Conditions


@dataclass(frozen=True)
class PatternCounts(Message):
    """Of the conditions from `first` on."""

    first: int
    counts: Ints

    def in_parts(self) -> Iterator[Self]:
        for start in range(0, len(self.counts), COUNTS_PER_PART):
            yield type(self)(self.first + start, self.counts[start : start + COUNTS_PER_PART])


def count_split(task: Task) -> Iterator[Addressed]:
    (patterns,), baskets = task.shipped("patterns"), task.baskets()
    assert isinstance(patterns, Patterns)
    # Names that differ only in case may be one item here.
    identities = [identity(name, baskets.counter.coder.ignore_case) for name in patterns.names]
    places = {name: place for place, name in enumerate(identities)}
    merged = np.array([places[name] for name in identities], np.uint32)
    counter = ConditionCounter(
        Conditions(*(recode(side, merged, keep_empty=True) for side in patterns.conditions)), len(merged)
    )

    def counts_in(part: tuple[Rows, Ids]) -> Ints:
        return counter.counts_in(recode(*part))

    counts = np.zeros(patterns.conditions.present.size, np.int64)
    for more in in_threads(counts_in, baskets.numbered(patterns.names), task.options.thread_count):
        counts += more
    yield 0, PatternCounts(0, counts)
    yield 0, ItemCounts(baskets.dictionary())


def add_up(task: Task, reducer: int, incoming: Iterator[Message]) -> Iterator[Message]:
    sums: dict[int, Ints] = {}
    for message in incoming:
        if isinstance(message, PatternCounts):
            sums[message.first] = sums.get(message.first, 0) + message.counts
        else:
            yield message
    yield from (PatternCounts(first, sums[first]) for first in sorted(sums))


def counts_from(output: Iterable[Message]) -> Ints:
    return np.concatenate([np.empty(0, np.int64), *(each.counts for each in output if isinstance(each, PatternCounts))])


COUNT_PATTERNS = Stage(
    __name__, "count_patterns", "Counting the patterns", count_split, add_up, needs=("profile", "patterns")
)
