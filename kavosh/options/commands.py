"""What each command takes: its arguments, and whole groups of options. Each class is a function's signature."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from importlib.metadata import entry_points
from typing import Any

from kavosh.options.declaring import Group, Option, describe, options_of
from kavosh.options.groups import (
    Algorithms,
    Backtest,
    Campaign,
    Comparing,
    HowMany,
    Jobs,
    Limits,
    Mining,
    Offering,
    OfItemsets,
    OfPatterns,
    OfRules,
    OfSides,
    OverTime,
    Reading,
    Recency,
    Selecting,
    Stores,
    Substituting,
    Targeting,
    Testing,
)

PLUGGED_IN = "kavosh.algorithm_options"


@dataclass(eq=False, repr=False)
class OnData(Group):
    """Any command that reads an input."""

    data: Any


@dataclass(eq=False, repr=False)
class WithRules(OnData):
    """One that also takes stored rules or a model, and otherwise fits one."""

    rules: Any = None


@dataclass(eq=False, repr=False)
class Read(Reading, Limits, OnData):
    """`kavosh inspect`."""


@dataclass(eq=False, repr=False)
class Convert(Reading, Limits, Jobs, OnData):
    """`kavosh convert`."""


@dataclass(eq=False, repr=False)
class MineItemsets(Mining, OfItemsets, Reading, Limits, Jobs, Stores, Algorithms, OnData):
    """`kavosh itemsets`."""


@dataclass(eq=False, repr=False)
class MineRules(Mining, OfRules, Reading, Limits, Jobs, Stores, Algorithms, OnData):
    """`kavosh rules`."""


@dataclass(eq=False, repr=False)
class Count(Reading, Limits, Jobs, OnData):
    """`kavosh count`."""

    patterns: Any


@dataclass(eq=False, repr=False)
class Compare(Comparing, OfPatterns, OfSides, Testing, Reading, Limits, Jobs, OnData):
    """`kavosh compare`."""


@dataclass(eq=False, repr=False)
class Substitutes(Substituting, Selecting, Testing, Reading, Limits, Jobs, OnData):
    """`kavosh substitutes`."""


@dataclass(eq=False, repr=False)
class Fit(Targeting, Recency, Reading, Limits, Jobs, OnData):
    """`kavosh fit`."""


@dataclass(eq=False, repr=False)
class Recommend(HowMany, Offering, Recency, Reading, Limits, Jobs, WithRules):
    """`kavosh recommend`."""


@dataclass(eq=False, repr=False)
class Score(Campaign, Recency, Reading, Limits, Jobs, WithRules):
    """`kavosh score`."""


@dataclass(eq=False, repr=False)
class Evaluate(Backtest, OverTime, Mining, OfRules, Reading, Limits, Jobs, Algorithms, OnData):
    """`kavosh evaluate`."""


COMMANDS: dict[str, type[Group]] = {
    "read": Read,
    "convert": Convert,
    "itemsets": MineItemsets,
    "rules": MineRules,
    "count": Count,
    "compare": Compare,
    "substitutes": Substitutes,
    "fit": Fit,
    "recommend": Recommend,
    "score": Score,
    "evaluate": Evaluate,
}


@functools.cache
def plugged_in_options() -> list[Option[Any, Any]]:
    """Other algorithms name a `Group` of their own in an entry point."""
    return [each for point in entry_points(group=PLUGGED_IN) for each in options_of(point.load())]


def all_options_of(command: type[Group]) -> list[Option[Any, Any]]:
    return [*options_of(command), *(plugged_in_options() if issubclass(command, Algorithms) else [])]


def takes[**Parameters, Returned](
    command: Callable[Parameters, Group],
) -> Callable[[Callable[..., Returned]], Callable[Parameters, Returned]]:
    """Give a function that ends in `**options` the signature of its command."""

    def signed(function: Callable[..., Returned]) -> Callable[Parameters, Returned]:
        assert isinstance(command, type)
        describe(function, all_options_of(command))
        return function

    return signed
