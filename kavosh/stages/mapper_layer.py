"""The Mapper layer, for every stage that has one: a split's baskets become collapsed rows of ranks."""

from collections.abc import Callable, Iterable, Iterator

from kavosh.baskets.dictionary import Dictionary
from kavosh.baskets.rows import Rows, collapse
from kavosh.baskets.rule_keys import Ranking, rule_keys
from kavosh.common.parallel import in_threads
from kavosh.kernels.types import Ids
from kavosh.stages.messages import InputTotals, Message
from kavosh.stages.task import Task, checksum_of, input_changed
lazy from kavosh.stores.mapper_store import collapse_in


class MapperLayer:
    def __init__(self, task: Task, ranking: Ranking) -> None:
        self.task, self.ranking, self.baskets, self.rows = task, ranking, task.baskets(), 0

    def collapsed(self, convert: Callable[[Rows, Ids], Rows], ranks: int, target: int | None = None) -> Iterator[Rows]:
        """`convert` makes Rule-Keys of this many ranks. The mapper store collapses them, if there is one."""
        parts, threads = self.baskets.ranked(self.ranking), self.task.options.thread_count
        if server := self.task.store("mapper_store"):
            collapsed = collapse_in(server, (convert(*part) for part in parts), ranks, target)
        else:
            collapsed = in_threads(lambda part: collapse(convert(*part), only_if_it_pays=True), parts, threads)
        for rows in collapsed:
            self.rows += rows.size
            yield rows

    def plain_rule_keys(self) -> Iterator[Rows]:
        """With a bit for each item of the ranking, and no other."""
        items = len(self.ranking.names)
        return self.collapsed(lambda baskets, ranks: rule_keys(baskets, ranks, items), items)

    def totals(self) -> InputTotals:
        totals = InputTotals(self.baskets.dictionary().baskets, self.rows, self.baskets.checksum())
        self.task.count("baskets", totals.baskets)
        self.task.count("collapsed rows", totals.collapsed_rows)
        return totals


def checked_totals(dictionary: Dictionary, messages: Iterable[Message]) -> InputTotals:
    """What the mappers of a later stage read, which must be what the dictionary was made from."""
    parts = [each for each in messages if isinstance(each, InputTotals)]
    baskets, checksum = sum(each.baskets for each in parts), sum(each.checksum for each in parts)
    if (baskets, checksum) != (dictionary.baskets - dictionary.unseen, checksum_of(dictionary)):
        raise input_changed()
    return InputTotals(baskets, sum(each.collapsed_rows for each in parts), checksum)
