"""SPC, Single Pass Counting (Lin, Lee and Hsueh, 2012): Apriori with one job for each level."""

from collections.abc import Iterator

from apriori_mr.candidates import PrefixTree
from apriori_mr.pass_stage import Pass, add_up_counts, pass_stage, send_counts
from apriori_mr.passes import Multipass, Passes
from kavosh.stages.stage import Addressed, Output


def count_in_baskets(this: Pass) -> Iterator[Addressed]:
    tree = PrefixTree(this.orders.candidates)
    for baskets in this.baskets(this.space.ranking):
        tree.add(baskets)
    return send_counts(this, tree.counts)


# Mappers count the candidates in their baskets, and reducers add up the counts. FPC and DPC run it too.
COUNT_CANDIDATES = pass_stage(
    __name__, "count_candidates", "Counting candidates", count_in_baskets, add_up_counts, Output.MESSAGES
)


def spc(passes: Passes) -> None:
    while len(candidates := passes.candidates_from(passes.last.itemsets)):
        passes.count(COUNT_CANDIDATES, [candidates])


ALGORITHM = Multipass(spc)
