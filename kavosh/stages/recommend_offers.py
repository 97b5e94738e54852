"""Offers as a stage. Mappers score their baskets. A log is grouped first, so there the reducers do."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import pyarrow as pa

from kavosh.offers.index import OfferIndex
from kavosh.offers.scoring import Scored, Scorer
from kavosh.options.groups import Offering
from kavosh.stages import group_log
from kavosh.stages.messages import ItemCounts, Message
from kavosh.stages.stage import Addressed, Stage
from kavosh.stages.task import JobTask

OFFERS_PER_PART = 2**18


@dataclass(frozen=True)
class OfferRules(Message):
    """All that a task needs to build the driver's index again."""

    table: pa.Table
    parameters: dict[str, Any]
    offering: Offering
    ignore_case: bool
    n: int


@dataclass(frozen=True)
class Offers(Message):
    """Sorted by `order`, those of all tasks come in the order of the input."""

    order: list[Any]
    scored: Scored

    def in_parts(self) -> Iterator[Self]:
        best, ids = self.scored
        step = max(1, OFFERS_PER_PART // best.shape[1])
        for first in range(0, len(best), step):
            part = slice(first, first + step)
            yield type(self)([*self.order, first], Scored(best[part], None if ids is None else ids[part]))


def scorer_of(task: JobTask) -> Scorer:
    (rules,) = task.shipped("rules")
    assert isinstance(rules, OfferRules)
    index = OfferIndex(rules.table, rules.parameters, rules.offering, rules.ignore_case, task.options.thread_count)
    return Scorer(index, task.spec.row_recipe, rules.n)


def score_split(task: JobTask) -> Iterator[Addressed]:
    if task.spec.needs_grouping:
        yield from group_log.send_entries(task)
        return
    scorer, reducers = scorer_of(task), group_log.reducers(task.spec)
    for number, scored in enumerate(scorer.score_all(task.pieces(), task.options.thread_count, 0)):
        yield (task.number + number) % reducers, Offers([*task.position, number], scored)
    yield 0, ItemCounts(scorer.counter.dictionary())


def score_groups(task: JobTask, reducer: int, incoming: Iterator[Message]) -> Iterator[Message]:
    if not task.spec.needs_grouping:
        yield from incoming
        return
    scorer = scorer_of(task)
    log, others = group_log.collect(task, incoming, scorer.counter.coder)
    yield from others
    yield from (Offers([reducer, number], scorer.score_entries(entries)) for number, entries in enumerate(log))
    yield ItemCounts(scorer.counter.dictionary())


RECOMMEND_OFFERS = Stage(
    __name__, "recommend_offers", "Making offers", score_split, score_groups, group_log.reducers, ("rules",)
)
