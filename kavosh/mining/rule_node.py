"""The rule layer: one node mines the masks that it owns, from its own rows alone."""

from kavosh.mining.collectors import Candidates, Collector, Results
from kavosh.mining.findings import Findings
from kavosh.mining.search.goal import Kind, Perfect
from kavosh.mining.search.state import Found
from kavosh.mining.searcher import Searcher
from kavosh.mining.topk.bounds import threshold_for_itemsets
from kavosh.mining.topk.search import search_for_best


def mine_node(searcher: Searcher) -> Findings:
    space, question = searcher.space, searcher.space.question
    if question.lengths.most < max(space.prefix_length, 1):
        return Findings()
    # By some measures, the rule that prunes another may rank far below it, and must not be dropped.
    top = question.top if question.can_be_narrowed or not question.redundancy else None
    collector = search_for_best(searcher, top) if top else search_for_all(searcher)
    if question.options.max_consequent == 1:
        return Findings(collector.batches)
    threshold = threshold_for_itemsets(space, collector.goal)
    return Findings(collector.batches, frequent_itemsets(searcher, threshold), threshold)


def search_for_all(searcher: Searcher) -> Collector:
    space, guard = searcher.space, searcher.guard
    collector = Candidates(space.goal, guard) if space.question.redundancy else Results(space, guard, searcher.activity)
    searcher.search(collector, space.may_condition)
    return collector


def frequent_itemsets(searcher: Searcher, threshold: int) -> list[Found]:
    """A longer consequent's own count may lie with another node, so such rules are made from itemsets at the end."""
    space = searcher.space
    goal = space.goal._replace(
        kind=Kind.ITEMSETS.value,
        perfect=Perfect.SEARCHED.value,
        prunes=False,
        min_count=threshold,
        min_length=1,
        max_length=space.question.lengths.most + 1,
    )
    searcher.search(
        itemsets := Candidates(goal, searcher.guard),
        space.may_condition | space.by_rank(space.question.roles.may_follow),
    )
    return itemsets.batches
