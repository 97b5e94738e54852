"""For tables only: profile the columns, and settle the bins that every later mapper uses."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from kavosh.layouts.table import profile
from kavosh.stages.messages import Message, SettledRecipe
from kavosh.stages.stage import Addressed, Stage
from kavosh.stages.task import JobTask, settled_in


@dataclass(frozen=True)
class Profiles(Message):
    columns: list[profile.Profile]


def profile_split(task: JobTask) -> Iterator[Addressed]:
    yield 0, Profiles(profile.add_up(profile.profile_piece(piece, task.spec.recipe) for piece in task.pieces()))
    yield 0, task.settled()


def settle_bins(task: JobTask, reducer: int, incoming: Iterator[Message]) -> Iterator[Message]:
    spec, told = task.spec, [task.settled()]

    def profiles() -> Iterator[list[profile.Profile]]:
        for message in incoming:
            if isinstance(message, SettledRecipe):
                told.append(message)
            elif isinstance(message, Profiles) and message.columns:
                yield message.columns

    recipe = profile.settle_attributes(spec.recipe, profile.add_up(profiles()), spec.options, spec.input_name)
    yield replace(settled_in(told), recipe=recipe)


PROFILE_COLUMNS = Stage(__name__, "profile_columns", "Profiling columns", profile_split, settle_bins)
