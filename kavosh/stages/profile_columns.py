"""For tables, and with `--time`: profile the columns, and settle the recipe that every later mapper uses."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from kavosh.layouts.first_pass import Overview, closed
from kavosh.stages.messages import Message, SettledRecipe
from kavosh.stages.stage import Addressed, Stage
from kavosh.stages.task import JobTask, settled_in


@dataclass(frozen=True)
class Profiles(Message):
    overview: Overview


def profile_split(task: JobTask) -> Iterator[Addressed]:
    overviews = (Overview.of(piece, task.spec.recipe, task.options) for piece in task.pieces())
    yield 0, Profiles(sum(overviews, Overview([])))
    yield 0, task.settled()


def settle_recipe(task: JobTask, reducer: int, incoming: Iterator[Message]) -> Iterator[Message]:
    spec, told = task.spec, [task.settled()]

    def overviews() -> Iterator[Overview]:
        for message in incoming:
            if isinstance(message, SettledRecipe):
                told.append(message)
            elif isinstance(message, Profiles):
                yield message.overview

    recipe = closed(spec.recipe, overviews(), spec.options, spec.input_name)
    yield replace(settled_in(told), recipe=recipe)


PROFILE_COLUMNS = Stage(__name__, "profile_columns", "Profiling columns", profile_split, settle_recipe)
