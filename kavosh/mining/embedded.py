"""The embedded runner: the paper's layers in one process, with threads as its rule nodes."""

from collections.abc import Iterable

from kavosh import progress
from kavosh.conversion import keys
from kavosh.conversion.spool import Parts
from kavosh.engine.rows import Rows
from kavosh.mining.guard import Guard
from kavosh.mining.plan import Plan
from kavosh.mining.rule_node import Harvest, RuleNode
from kavosh.mining.share import SEARCH_OVERHEAD, Share, can_search
from kavosh.parallel import in_threads, interruptibly

MOST_SHARES = 64


def mine(plan: Plan, baskets: Parts, consume: bool) -> tuple[Plan, Harvest]:
    """With `consume`, the baskets are let go of as they are converted."""
    threads, budget = plan.options.thread_count, plan.options.memory_budget
    ranks = plan.ranking.ranks_by_place(len(plan.dictionary.names))
    stage = progress.begin("Converting", len(baskets))
    converted = Parts(budget // 8)
    for rows in in_threads(lambda part: plan.convert(part, ranks), baskets.drain() if consume else baskets, threads):
        converted.append(rows)
        stage.done += 1

    if can_search(converted, budget):
        rows = interruptibly(lambda: keys.merged(converted.drain(), *converted.shape))
        return plan, RuleNode(plan, 0, rows, Guard(plan), threads).mine()
    shares = min(MOST_SHARES, 4 * int(SEARCH_OVERHEAD * converted.nbytes / budget + 1))
    return mine_shares(plan.on_nodes(shares), converted)


def mine_shares(plan: Plan, converted: Iterable[Rows]) -> tuple[Plan, Harvest]:
    """Rows that outgrow the memory are mined as a job would, one node's share after another."""
    harvest, guard = Harvest(), Guard(plan)
    for node in range(plan.nodes):
        harvest.add(RuleNode(plan, node, share_of(plan, node, converted), guard, plan.options.thread_count).mine())
    return plan, harvest


def share_of(plan: Plan, node: int, converted: Iterable[Rows]) -> Rows:
    share = Share(plan.options.memory_budget)
    for rows in in_threads(lambda part: plan.route(part, node), converted, plan.options.thread_count):
        share.add(rows)
    return share.rows()
