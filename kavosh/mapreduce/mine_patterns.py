"""The paper's one cycle, however long the patterns are.

Mapper layer: baskets become collapsed Rule-Keys, routed to the rule nodes that need them.
Reducer layer: a node's rows from all mappers are added up.
Rule layer: the node searches its own Map-Keys, and exchanges nothing.
"""

from collections.abc import Iterator

import numpy as np

from kavosh.conversion import keys
from kavosh.conversion.catalogue import Catalogue, identity
from kavosh.conversion.dictionary import Tally
from kavosh.conversion.spool import Parts
from kavosh.engine.rows import Rows
from kavosh.engine.types import NO_ID
from kavosh.errors import InputError
from kavosh.mapreduce import blocks
from kavosh.mapreduce.blocks import Block
from kavosh.mapreduce.job import BlockJob
from kavosh.mapreduce.spec import Spec
from kavosh.mapreduce.splits import baskets_of
from kavosh.mining.guard import Guard
from kavosh.mining.plan import Plan
from kavosh.mining.rule_node import Harvest, RuleNode

# Hadoop allows a job only 120 counters, and uses half of them itself.
NODES_WITH_COUNTERS = 48


class MinePatterns(BlockJob):
    title = "Mining"
    side_files = ("profile", "dictionary")

    @classmethod
    def reducers(cls, spec: Spec) -> int:
        return spec.nodes

    def map_blocks(self) -> Iterator[tuple[int, Block]]:
        plan, tally = self.plan, Tally(Catalogue(self.spec.recipe.ignore_case))
        collapsed = 0
        for rows in self.rule_keys(tally):
            collapsed += rows.size
            for node in range(plan.nodes):
                yield from ((node, block) for block in blocks.rows_blocks(plan.route(rows, node)))
        self.count("baskets", baskets := tally.dictionary().baskets)
        self.count("collapsed rows", collapsed)
        yield 0, Block("tally", {"baskets": baskets, "collapsed rows": collapsed})

    def rule_keys(self, tally: Tally) -> Iterator[Rows]:
        ignore_case, names = self.spec.recipe.ignore_case, tally.catalogue.names
        rank_of, ranks = self.plan.ranking.ranks_by_identity(ignore_case), np.empty(0, np.uint32)
        for baskets in baskets_of(self, tally):
            new = [rank_of.get(identity(name, ignore_case), NO_ID) for name in names[len(ranks) :]]
            ranks = np.concatenate([ranks, np.array(new, np.uint32)])
            yield self.plan.convert(baskets, ranks)

    def reduce_blocks(self, reducer: int, incoming: Iterator[Block]) -> Iterator[Block]:
        plan = self.plan
        parts = Parts(plan.options.memory_budget // 4)
        for block in incoming:
            if block.kind == "rows":
                parts.append(blocks.rows_in(block))
            else:
                yield block
        guard = Guard(plan, builds_rows=False)
        guard.check_share(parts.nbytes)
        harvest = RuleNode(
            plan, reducer, keys.merged(parts.drain(), *parts.shape), guard, plan.options.thread_count
        ).mine()
        for kind, batches in (("families", harvest.batches), ("itemsets", harvest.itemsets)):
            for found in batches:
                yield from blocks.found_blocks(kind, found)
        if reducer < NODES_WITH_COUNTERS:
            self.count(f"search steps on node {reducer}", harvest.steps)
        yield Block("node", {"node": reducer, "steps": harvest.steps, "itemset_floor": harvest.itemset_floor})


def harvest_from(plan: Plan, incoming: Iterator[Block]) -> Harvest:
    """Gather the job's output."""
    harvest = Harvest(counters={"baskets": 0, "collapsed rows": 0})
    steps = [0] * plan.nodes
    for block in incoming:
        if block.kind == "tally":
            harvest.counters = {name: count + block.facts[name] for name, count in harvest.counters.items()}
        elif block.kind == "node":
            steps[block.facts["node"]] = block.facts["steps"]
            harvest.add(Harvest(itemset_floor=block.facts["itemset_floor"]))
        else:
            (harvest.batches if block.kind == "families" else harvest.itemsets).append(blocks.found_in(block))
    if harvest.counters["baskets"] != (counted_baskets := plan.dictionary.baskets - plan.dictionary.unseen):
        raise InputError(
            f"The input changed while the job ran, from {counted_baskets:,} baskets to "
            f"{harvest.counters['baskets']:,}. Run it again once the input is complete."
        )
    harvest.counters |= {f"search steps on node {node}": count for node, count in enumerate(steps)}
    return harvest


if __name__ == "__main__":
    MinePatterns.run()
