"""For tables only: profile the columns, and settle the bins that every later mapper uses."""

from collections.abc import Iterator
from dataclasses import dataclass

from kavosh.layouts.table import profile
from kavosh.stages.messages import Message, SettledRecipe
from kavosh.stages.stage import Addressed, Stage
from kavosh.stages.task import JobTask


@dataclass(frozen=True)
class Profiles(Message):
    columns: list[profile.Profile]


def profile_split(task: JobTask) -> Iterator[Addressed]:
    yield 0, Profiles(profile.add_up(profile.profile_piece(piece, task.spec.recipe) for piece in task.pieces()))


def settle_bins(task: JobTask, reducer: int, incoming: Iterator[Profiles]) -> Iterator[Message]:
    spec, total = task.spec, profile.add_up(each.columns for each in incoming if each.columns)
    yield SettledRecipe(profile.settle_attributes(spec.recipe, total, spec.options, spec.input_name))


PROFILE_COLUMNS = Stage(__name__, "profile_columns", "Profiling columns", profile_split, settle_bins)
