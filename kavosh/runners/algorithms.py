"""Other algorithms plug in through the entry-point group `kavosh.algorithms`, so Kavosh imports none of them."""

from importlib.metadata import entry_points
from typing import Protocol

from kavosh.errors import OptionError
from kavosh.mining.findings import Findings, RunReport
from kavosh.mining.space import Space
from kavosh.options.options import Options
from kavosh.runners.cluster import Cluster, Step

GROUP = "kavosh.algorithms"


class Algorithm(Protocol):
    def check(self, command: str, options: Options) -> None:
        """Refuse, by name, any option that it cannot honour."""

    def mine(self, cluster: Cluster, conversion: list[Step]) -> tuple[Space, Findings, RunReport]:
        """Run the conversion's jobs and its own. The findings are the frequent itemsets and their counts."""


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
