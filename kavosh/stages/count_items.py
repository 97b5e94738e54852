"""The binominal conversion's dictionary: count every item, so that all tasks give it the same rank."""

from collections import deque
from collections.abc import Iterator

from kavosh.baskets.dictionary import added_up
from kavosh.mining.planning import partitioned, space_for
from kavosh.stages.messages import ItemCounts, Message
from kavosh.stages.stage import Addressed, Stage
from kavosh.stages.task import JobTask, assignments_of, question_from


def count_split(task: JobTask) -> Iterator[Addressed]:
    baskets = task.baskets()
    deque(baskets.parts, maxlen=0)
    yield 0, ItemCounts(baskets.dictionary())


def add_up_and_partition(task: JobTask, reducer: int, incoming: Iterator[ItemCounts]) -> Iterator[Message]:
    spec = task.spec
    yield (total := ItemCounts(added_up((each.dictionary for each in incoming), spec.recipe.ignore_case)))
    # Only this one task makes the partitioning. With a reducer store, the driver does, from all that it holds.
    if spec.options.algorithm == "kavosh" and "reducer_store" not in spec.servers:
        yield from assignments_of(partitioned(space_for(question_from(spec, [total])), spec.nodes))


COUNT_ITEMS = Stage(__name__, "count_items", "Counting items", count_split, add_up_and_partition, needs=("profile",))
