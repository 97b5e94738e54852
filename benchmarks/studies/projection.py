"""The paper's run of 100 TB on 86 nodes, worked out from small runs. Nothing here is a measurement of it."""

from typing import Any, NamedTuple

from benchmarks import report
from benchmarks.studies.nodes import PAPERS_RULE_NODES, Spread
from kavosh.mining.node_rows import SEARCH_OVERHEAD

# Sales grow in step with the scale factor, from 2.88 million store and 0.72 million web lines at SF1.
LINES, LINES_PER_BASKET = 100_000 * 3_600_000, 12
BASKETS = LINES // LINES_PER_BASKET
MAPPER_NODES = 70
# Our assumption for each node.
CORES, MEMORY, BYTES_PER_SECOND = 16, 128 * 10**9, 10**9
TB = 10**12


class Measured(NamedTuple):
    """`jobs` are the costs of a run on Hadoop, of this many lines on this many cores."""

    jobs: list[dict[str, Any]]
    lines: int
    cores: int
    spreads: dict[int, Spread]
    stored_per_basket: float


class Stage(NamedTuple):
    title: str
    nodes: int
    shuffled: float
    computing_hours: float
    sending_hours: float


def stages(measured: Measured) -> list[Stage]:
    """Each job keeps its cost for a line. The last is charged wholly to the rule nodes, at its busiest node's pace."""
    growth, spread = LINES / measured.lines, measured.spreads[PAPERS_RULE_NODES]
    found = []
    for job in measured.jobs:
        nodes, shuffled, core_seconds = MAPPER_NODES, job["shuffle bytes"] * growth, job["seconds"] * measured.cores
        if job is measured.jobs[-1]:
            nodes, shuffled, core_seconds = PAPERS_RULE_NODES, spread.shuffled * BASKETS, core_seconds * spread.balance
        seconds = core_seconds * growth / (nodes * CORES), shuffled / (nodes * BYTES_PER_SECOND)
        found.append(Stage(job["pass"], nodes, shuffled, seconds[0] / 3600, seconds[1] / 3600))
    return found


def shares_needed(spreads: dict[int, Spread]) -> int:
    """Rule tasks whose shares each fit a node, if a share falls in step with their number beyond the most measured."""
    most = max(spreads)
    return round(most * SEARCH_OVERHEAD * spreads[most].fullest_share * BASKETS / MEMORY)


def describe(measured: Measured) -> list[str]:
    projected = stages(measured)
    hours = sum(each.computing_hours + each.sending_hours for each in projected)
    rows = [
        [title, nodes, f"{shuffled / TB:.1f}", f"{computing:.2f}", f"{sending:.2f}"]
        for title, nodes, shuffled, computing, sending in projected
    ]
    share = SEARCH_OVERHEAD * measured.spreads[PAPERS_RULE_NODES].fullest_share * BASKETS
    return [
        report.table(["Job (projected)", "Nodes", "Shuffle, TB", "Computing, hours", "Sending, hours"], rows),
        f"That is about {hours:.1f} hours in all, before any spilling. One of 15 rule nodes would need "
        f"{share / 10**9:,.0f} GB to search its share at once, and shares fit from about "
        f"{shares_needed(measured.spreads):,} rule tasks. A `--reducer-store` would hold "
        f"{measured.stored_per_basket * BASKETS / 10**9:,.0f} GB.",
    ]
