"""What the search of all nodes has found, for the finishing steps."""

from dataclasses import dataclass, field
from typing import Any

from kavosh.mining.search.state import Found


@dataclass
class Findings:
    """`itemsets` are for the finishing steps to make results of. They are complete from `itemset_threshold` up.

    Rule nodes find the rules with one-item consequents themselves. Other algorithms find only itemsets.
    """

    families: list[Found] = field(default_factory=list)
    itemsets: list[Found] = field(default_factory=list)
    itemset_threshold: int = 1
    shortest_consequent: int = 2


@dataclass
class RunReport:
    """How a run went. The embedded runner has nothing to tell."""

    counters: dict[str, int] = field(default_factory=dict)  # What a job's tasks counted.
    passes: list[dict[str, Any]] = field(default_factory=list)  # What each job cost.
    notes: list[str] = field(default_factory=list)  # For the summary.
