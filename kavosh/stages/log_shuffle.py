"""For logs only: bring the rows of each basket together, whichever splits they lie in."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from kavosh.baskets.dictionary import ItemCounter
from kavosh.baskets.item_codes import ItemCoder
from kavosh.common.parallel import in_threads
from kavosh.layouts.log.rows import Log, has_weights, read_log
from kavosh.layouts.log.runs import Runs
from kavosh.stages.messages import Message, Names
from kavosh.stages.stage import Addressed
from kavosh.stages.task import JobTask

# Each message names its items, which for fewer rows than this would be much of it.
ITEMS_WORTH_SENDING = 2**15
# About what stays in the cache while it is sorted.
ITEMS_PER_MESSAGE = 2**17
# Runs are held twice while they are dealt, and at worst each item is a run.
BYTES_PER_ITEM = 256


@dataclass(frozen=True)
class LogRuns(Message):
    runs: Runs
    names: Names


def send_runs(task: JobTask, counter: ItemCounter) -> Iterator[Addressed]:
    """The counter gets the names of the items, and the rows that were skipped."""
    recipe, reducers = task.spec.row_recipe, task.spec.groupers
    read = in_threads(lambda piece: Runs.of(read_log(piece, recipe, counter)), task.pieces(), task.options.thread_count)
    for runs in gathered(read, min(reducers * ITEMS_WORTH_SENDING, task.options.memory_budget // BYTES_PER_ITEM)):
        for reducer, (rows, keys) in runs.dealt(reducers, ITEMS_PER_MESSAGE):
            items, names = Names.used_by(rows.items, counter.coder)
            yield reducer, LogRuns(Runs(rows._replace(items=items), keys), names)


def gathered(parts: Iterable[Runs], items: int) -> Iterator[Runs]:
    waiting, held = [], 0
    for part in parts:
        waiting.append(part)
        if (held := held + len(part.rows.items)) >= items:
            yield Runs.joined(waiting)
            waiting, held = [], 0
    if waiting:
        yield Runs.joined(waiting)


def collect(task: JobTask, incoming: Iterator[Message], coder: ItemCoder) -> tuple[Log, list[Message]]:
    """The entries, in the coder's codes, and all other messages."""
    log, others = Log(task.options.memory_budget // 2), []
    for message in incoming:
        if isinstance(message, LogRuns):
            runs = message.runs._replace(rows=message.names.recoded(message.runs.rows, coder))
            log.add(runs.as_entries(has_weights(task.spec.row_recipe)))
        else:
            others.append(message)
    return log, others
