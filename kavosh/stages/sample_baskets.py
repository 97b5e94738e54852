"""`kavosh fit`: mappers draw their part of the sample. They first tally the baskets of a large input."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from kavosh.baskets.dictionary import Dictionary
from kavosh.baskets.recipe import Recipe
from kavosh.baskets.rows import Rows, recode
from kavosh.common.parallel import in_threads
from kavosh.kernels.types import Ints
from kavosh.learning.sample import TALLY_CELLS, Plan, Sample
from kavosh.learning.targets import holds_target
from kavosh.options.options import Options
from kavosh.stages.messages import InputTotals, Message, WithRows
from kavosh.stages.stage import Addressed, RunStage, Stage, hand_on
from kavosh.stages.task import Task


@dataclass(frozen=True)
class Planned(Message):
    plan: Plan


@dataclass(frozen=True)
class Tally(Message):
    baskets: Ints


@dataclass(frozen=True)
class Drawn(WithRows):
    pass


def on_each_part[Made](task: Task, work: Callable[[Plan, Rows], Made]) -> Iterator[Made]:
    (planned,) = task.shipped("plan")
    assert isinstance(planned, Planned)
    parts = task.baskets().numbered(planned.plan.names)
    return in_threads(lambda part: work(planned.plan, recode(*part)), parts, task.options.thread_count)


def tally_split(task: Task) -> Iterator[Addressed]:
    yield 0, Tally(sum(on_each_part(task, Plan.tally_of), np.zeros(TALLY_CELLS, np.int64)))


def add_up(task: Task, reducer: int, incoming: Iterator[Tally]) -> Iterator[Message]:
    yield Tally(sum((each.baskets for each in incoming), np.zeros(TALLY_CELLS, np.int64)))


def draw_from_split(task: Task) -> Iterator[Addressed]:
    for baskets, drawn in on_each_part(task, lambda plan, rows: (int(rows.weights.sum()), plan.drawn(rows))):
        yield from ((0, InputTotals(baskets)), (0, Drawn(drawn)))


TALLY_BASKETS = Stage(__name__, "tally_baskets", "Tallying the baskets", tally_split, add_up, needs=("plan",))
SAMPLE_BASKETS = Stage(
    __name__, "sample_baskets", "Drawing the sample", draw_from_split, hand_on, lambda spec: 0, ("plan",)
)


def drawn_sample(dictionary: Dictionary, recipe: Recipe, options: Options, run: RunStage) -> Sample:
    """`run` runs a stage on the converted baskets."""
    plan = Plan.of(dictionary, recipe.ignore_case, holds_target(dictionary, recipe, options.target))
    if plan.stride > 1:
        (tally,) = (each for each in run(TALLY_BASKETS, Planned(plan)) if isinstance(each, Tally))
        plan = plan.with_tally(tally.baskets, dictionary)
    output = list(run(SAMPLE_BASKETS, Planned(plan)))
    filled = sum(each.baskets for each in output if isinstance(each, InputTotals))
    return Sample.of(plan, [each.rows for each in output if isinstance(each, Drawn)], dictionary.baskets - filled)
