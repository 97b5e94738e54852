"""What both studies measure of a job: its shuffle and the balance of its rule nodes, and the size of its baskets."""

import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

import kavosh
from benchmarks import report
from kavosh.stages.mine_patterns import FULLEST_NODE

PAPERS_RULE_NODES = 15
NODES = (1, 2, 4, 8, PAPERS_RULE_NODES, 32, 64)


class Spread(NamedTuple):
    """Bytes are for each basket of the input. `balance` is the busiest node's search steps over the mean."""

    shuffled: float
    fullest_share: float
    steps: int
    balance: float


def spreads(baskets: kavosh.Baskets, nodes: Iterable[int], **options: Any) -> dict[int, Spread]:
    """Counts and bytes do not depend on the machine, so the inline runner serves."""
    found = {}
    for count in nodes:
        counters = kavosh.mine_itemsets(baskets, runner="inline", nodes=count, **options).parameters["counters"]
        steps = [counters[f"search steps on node {node}"] for node in range(count)]
        shuffled, share = (counters[name] / len(baskets) for name in ("shuffle bytes", FULLEST_NODE))
        found[count] = Spread(shuffled, share, sum(steps), max(steps) * count / sum(steps))
    return found


def table_of(measured: dict[int, Spread]) -> str:
    alone = measured[1]
    header = ["Rule nodes", "Shuffle, bytes a basket", "Rows on the fullest", "Work in all", "Busiest over the mean"]
    rows = (
        [
            count,
            f"{each.shuffled:.0f}",
            f"{each.fullest_share / alone.fullest_share:.0%}",
            f"{each.steps / alone.steps:.2f}x",
            f"{each.balance:.2f}x",
        ]
        for count, each in measured.items()
    )
    return report.table(header, rows, text_columns=0)


def stored_bytes(baskets: kavosh.Baskets) -> int:
    with tempfile.TemporaryDirectory() as folder:
        baskets.write(path := Path(folder, "stored.kavosh"))
        return path.stat().st_size


def compression(title: str, sizes: dict[str, int], stored: int) -> str:
    rows = [[form, f"{size / 2**20:,.1f}", f"{1 - stored / size:.0%}"] for form, size in sizes.items()]
    return report.table([title, "MB", "Saved by `.kavosh`"], [*rows, ["`.kavosh`", f"{stored / 2**20:,.1f}", ""]])
