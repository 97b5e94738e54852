"""`kavosh substitutes`: count the candidate pairs. They are millions, but lie so regularly that they need no tree."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from kavosh.baskets.rule_keys import rule_keys
from kavosh.chance.pairs import Pairs
from kavosh.common.parallel import in_threads
from kavosh.stages.count_patterns import PatternCounts, add_up
from kavosh.stages.messages import Message
from kavosh.stages.stage import Addressed, Stage
from kavosh.stages.task import Task


@dataclass(frozen=True)
class NamedPairs(Message):
    names: list[str]
    pairs: Pairs


def count_split(task: Task) -> Iterator[Addressed]:
    (named,) = task.shipped("pairs")
    assert isinstance(named, NamedPairs)
    counts, parts = np.zeros(named.pairs.size, np.int64), task.baskets().numbered(named.names)
    for rows in in_threads(lambda part: rule_keys(*part, len(named.names)), parts, task.options.thread_count):
        named.pairs.add_counts(rows, counts)
    yield 0, PatternCounts(0, counts)


COUNT_PAIRS = Stage(__name__, "count_pairs", "Counting the pairs", count_split, add_up, needs=("pairs",))
