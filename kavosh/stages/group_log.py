"""For logs only: bring the rows of each basket together, whichever splits they lie in."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from kavosh.baskets.dictionary import ItemCounter
from kavosh.baskets.item_codes import ItemCoder
from kavosh.layouts.log.entries import BUCKETS, Bucketed, items_in
from kavosh.layouts.log.rows import Log, entries_of, group_entries, read_entries
from kavosh.stages.messages import GroupedBaskets, ItemCounts, Message, Names
from kavosh.stages.spec import Spec
from kavosh.stages.stage import Addressed, Stage
from kavosh.stages.task import JobTask


@dataclass(frozen=True)
class LogEntries(Message):
    entries: Bucketed
    names: Names


def reducers(spec: Spec) -> int:
    return min(spec.nodes, BUCKETS)


def send_entries(task: JobTask) -> Iterator[Addressed]:
    """Each reducer takes a run of the buckets."""
    recipe, count = task.spec.row_recipe, reducers(task.spec)
    counter = ItemCounter(ItemCoder(recipe.ignore_case))
    for piece in task.pieces():
        words, starts = read_entries(piece, recipe, counter)
        for reducer, (first, last) in enumerate(pairwise(BUCKETS * end // count for end in range(count + 1))):
            own, own_starts = (
                words[starts[first] : starts[last]],
                np.clip(starts, starts[first], starts[last]) - starts[first],
            )
            places, items = items_in(entries_of(own, recipe))
            own[places], names = Names.used_by(items, counter.coder)
            yield reducer, LogEntries(Bucketed(own, own_starts), names)
    yield 0, ItemCounts(replace(counter.dictionary(), names=[], counts=np.zeros(0, np.int64)))  # The rows skipped.


def collect(task: JobTask, incoming: Iterator[Message], coder: ItemCoder) -> tuple[Log, list[Message]]:
    """The entries, in the coder's codes, and all other messages."""
    log, others = Log(task.options.memory_budget // 3), []
    for message in incoming:
        if isinstance(message, LogEntries):
            words = message.entries.words
            places, items = items_in(entries_of(words, task.spec.row_recipe))
            words[places] = message.names.codes_in(coder)[items]
            log.add(message.entries)
        else:
            others.append(message)
    return log, others


def group(task: JobTask, reducer: int, incoming: Iterator[Message]) -> Iterator[Message]:
    coder = ItemCoder(task.spec.row_recipe.ignore_case)
    log, others = collect(task, incoming, coder)
    yield from others
    for entries in log:
        rows = group_entries(entries, task.spec.row_recipe, coder)
        items, names = Names.used_by(rows.items, coder)
        yield GroupedBaskets(rows._replace(items=items), names)


GROUP_LOG = Stage(__name__, "group_log", "Grouping the log", send_entries, group, reducers)
