"""The paper's one cycle, however long the patterns are.

Mapper layer: baskets become collapsed Rule-Keys, routed to the rule nodes that need them.
Reducer layer: a node's rows from all mappers are added up.
Rule layer: the node searches its own Map-Keys, and exchanges nothing.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from kavosh.errors import JobError
from kavosh.mining.families import pick
from kavosh.mining.findings import Findings
from kavosh.mining.node_rows import NodeRows
from kavosh.mining.partitioning import Partitioning
from kavosh.mining.rule_node import mine_node
from kavosh.mining.search.state import Found
from kavosh.mining.searcher import Searcher
from kavosh.stages.mapper_layer import MapperLayer, checked_totals
from kavosh.stages.messages import Message, WithRows
from kavosh.stages.stage import Addressed, Stage, one_for_each_node
from kavosh.stages.task import Task
lazy from kavosh.stages.rule_store import keep

FAMILIES_PER_PART = 2**15
# Hadoop allows a job only 120 counters, and uses half of them itself.
NODES_WITH_COUNTERS = 48
FULLEST_NODE = "bytes of rows on the fullest node"


@dataclass(frozen=True)
class RuleKeys(WithRows):
    fingerprint: str  # Of the partitioning that routed them.


@dataclass(frozen=True)
class Families(Message):
    found: Found
    are_itemsets: bool = False  # Then they are for the finishing steps to make rules of.

    def in_parts(self) -> Iterator[Self]:
        size = len(self.found.families)
        for first in range(0, size, FAMILIES_PER_PART):
            yield replace(self, found=pick(self.found, np.arange(first, min(first + FAMILIES_PER_PART, size))))


@dataclass(frozen=True)
class NodeReport(Message):
    node: int
    fingerprint: str
    steps: int
    bytes_of_rows: int
    itemset_threshold: int


def mapper_layer(task: Task) -> Iterator[Addressed]:
    partitioning, space = task.partitioning, task.partitioning.space
    layer, targets = MapperLayer(task, space.ranking), np.flatnonzero(space.may_follow)
    for rows in layer.collapsed(space.rule_keys, len(space.counts), int(targets[0]) if len(targets) == 1 else None):
        for node in range(partitioning.nodes):
            yield node, RuleKeys(partitioning.route(rows, node), partitioning.fingerprint)
    yield 0, layer.totals()


def reducer_layer(task: Task, node: int, incoming: Iterator[Message]) -> Iterator[Message]:
    rows = NodeRows(task.options.memory_budget)
    for message in incoming:
        if isinstance(message, RuleKeys):
            check_fingerprint(task.partitioning, message.fingerprint)
            rows.add(message.rows)
        else:
            yield message
    yield from rule_layer(task, node, rows)


def rule_layer(task: Task, node: int, rows: NodeRows) -> Iterator[Message]:
    bytes_of_rows, searcher = rows.nbytes, Searcher(task.partitioning, node, rows, task.guard())
    findings = mine_node(searcher)
    found = [*map(Families, findings.families), *(Families(each, are_itemsets=True) for each in findings.itemsets)]
    if server := task.store("rule_store"):
        yield keep(found, server, task.run)
    else:
        yield from found
    if node < NODES_WITH_COUNTERS:
        task.count(f"search steps on node {node}", searcher.steps)
    yield NodeReport(node, task.partitioning.fingerprint, searcher.steps, bytes_of_rows, findings.itemset_threshold)


def check_fingerprint(partitioning: Partitioning, fingerprint: str) -> None:
    if fingerprint != partitioning.fingerprint:
        raise JobError(
            "Two tasks of this run were given different partitionings. Run all its jobs again, from one environment, "
            "and give each the dictionary that the first one made."
        )


def findings_in(output: Iterable[Message]) -> Findings:
    findings = Findings()
    for message in output:
        if isinstance(message, Families):
            (findings.itemsets if message.are_itemsets else findings.families).append(message.found)
        elif isinstance(message, NodeReport):
            findings.itemset_threshold = max(findings.itemset_threshold, message.itemset_threshold)
    return findings


def checked_counters(partitioning: Partitioning, output: list[Message]) -> dict[str, int]:
    """What a job's tasks did, once it is sure that all had the same input and the same partitioning."""
    totals = checked_totals(partitioning.space.question.dictionary, output)
    reports = {each.node: each for each in output if isinstance(each, NodeReport)}
    for report in reports.values():
        check_fingerprint(partitioning, report.fingerprint)
    fullest = max((each.bytes_of_rows for each in reports.values()), default=0)
    steps = {
        f"search steps on node {node}": reports[node].steps if node in reports else 0
        for node in range(partitioning.nodes)
    }
    return {"baskets": totals.baskets, "collapsed rows": totals.collapsed_rows, FULLEST_NODE: fullest, **steps}


MINE_PATTERNS = Stage(
    __name__, "mine_patterns", "Mining", mapper_layer, reducer_layer, one_for_each_node, ("dictionary",)
)
