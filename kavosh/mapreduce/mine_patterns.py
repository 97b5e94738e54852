"""The paper's one cycle, however long the patterns are.

Mapper layer: baskets become collapsed Rule-Keys, routed to the rule nodes that need them.
Reducer layer: a node's rows from all mappers are added up.
Rule layer: the node searches its own Map-Keys, and exchanges nothing.
"""

from collections.abc import Iterable, Iterator
from typing import ClassVar

import numpy as np

from kavosh.errors import JobError
from kavosh.mapreduce import blocks
from kavosh.mapreduce.blocks import Block
from kavosh.mapreduce.job import BlockJob
from kavosh.mapreduce.mapping import MapperLayer, check_unchanged
from kavosh.mapreduce.spec import Spec
from kavosh.mining.guard import Guard
from kavosh.mining.plan import Plan
from kavosh.mining.rule_node import Harvest, RuleNode
from kavosh.mining.share import Share

# Hadoop allows a job only 120 counters, and uses half of them itself.
NODES_WITH_COUNTERS = 48
LARGEST_SHARE = "bytes of rows on the fullest node"


class MinePatterns(BlockJob):
    title = "Mining"
    side_files: ClassVar[tuple[str, ...]] = ("profile", "dictionary")

    @classmethod
    def reducers(cls, spec: Spec) -> int:
        return spec.nodes

    def map_blocks(self) -> Iterator[tuple[int, Block]]:
        plan = self.plan
        layer, targets = MapperLayer(self, plan.ranking), np.flatnonzero(plan.may_follow)
        for rows in layer.collapsed(plan.rule_keys, len(plan.counts), int(targets[0]) if len(targets) == 1 else None):
            for node in range(plan.nodes):
                routed = blocks.rows_blocks(plan.route(rows, node), plan=plan.fingerprint)
                yield from ((node, block) for block in routed)
        yield 0, layer.receipt()

    def reduce_blocks(self, reducer: int, incoming: Iterator[Block]) -> Iterator[Block]:
        share = Share(self.plan.options.memory_budget)
        for block in incoming:
            if block.kind == "rows":
                check_same_plan(self.plan, block)
                share.add(blocks.rows_in(block))
            else:
                yield block
        yield from self.mine_node(reducer, share)

    def mine_node(self, node: int, share: Share) -> Iterator[Block]:
        plan = self.plan
        harvest = RuleNode(plan, node, share.rows(), Guard(plan, builds_rows=False), plan.options.thread_count).mine()
        sums = (
            block
            for kind, batches in (("families", harvest.batches), ("itemsets", harvest.itemsets))
            for found in batches
            for block in blocks.found_blocks(kind, found)
        )
        if "rule_store" in self.spec.servers:
            from kavosh.mapreduce.deployment import kept_in_redis

            yield from kept_in_redis(sums, self.server("rule_store"), self.spec.run)
        else:
            yield from sums
        if node < NODES_WITH_COUNTERS:
            self.count(f"search steps on node {node}", harvest.steps)
        facts = {"node": node, "steps": harvest.steps, "itemset_floor": harvest.itemset_floor, "plan": plan.fingerprint}
        yield Block("node", facts | {"bytes": share.parts.nbytes})


def check_same_plan(plan: Plan, block: Block) -> None:
    if block.facts["plan"] != plan.fingerprint:
        raise JobError(
            "Two tasks of this run were given different plans. Run all its jobs again, from one environment, and "
            "give each the dictionary that the first one made."
        )


def harvest_from(plan: Plan, incoming: Iterable[Block]) -> Harvest:
    """Gather the job's output."""
    harvest, receipts, steps, largest = Harvest(), [], [0] * plan.nodes, 0
    for block in incoming:
        if block.kind == "receipt":
            receipts.append(block)
        elif block.kind == "node":
            check_same_plan(plan, block)
            steps[block.facts["node"]] = block.facts["steps"]
            largest = max(largest, block.facts["bytes"])
            harvest.add(Harvest(itemset_floor=block.facts["itemset_floor"]))
        else:
            (harvest.batches if block.kind == "families" else harvest.itemsets).append(blocks.found_in(block))
    counters = check_unchanged(plan, receipts) | {LARGEST_SHARE: largest}
    harvest.counters = counters | {f"search steps on node {node}": count for node, count in enumerate(steps)}
    return harvest


if __name__ == "__main__":
    MinePatterns.run()
