"""Other algorithms plug in through the entry-point group `kavosh.algorithms`, so Kavosh imports none of them."""

from importlib.metadata import entry_points
from typing import Protocol

from kavosh.errors import OptionError
from kavosh.mapreduce.runner import Runner, Step
from kavosh.mining.plan import Plan
from kavosh.mining.rule_node import Harvest
from kavosh.options import Options

GROUP = "kavosh.algorithms"


class Algorithm(Protocol):
    def check(self, command: str, options: Options) -> None:
        """Refuse, by name, any option that it cannot honour."""

    def mine(self, runner: Runner, conversion: list[Step]) -> tuple[Plan, Harvest]:
        """Run the conversion's jobs and its own. The harvest holds the frequent itemsets and their counts."""


def find(command: str, options: Options) -> Algorithm | None:
    """None stands for Kavosh's own method."""
    if options.algorithm == "kavosh":
        return None
    known = entry_points(group=GROUP)
    if options.algorithm not in known.names:
        raise OptionError(
            f"--algorithm must be one of kavosh, {', '.join(sorted(known.names))}, not {options.algorithm!r}."
        )
    algorithm: Algorithm = known[options.algorithm].load()
    algorithm.check(command, options)
    return algorithm
