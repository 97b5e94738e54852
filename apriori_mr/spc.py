"""SPC, Single Pass Counting (Lin, Lee and Hsueh, 2012): Apriori with one job for each level."""

from collections.abc import Iterator

from apriori_mr.candidates import PrefixTree
from apriori_mr.pass_job import CandidateJob
from apriori_mr.passes import Multipass, Passes
from kavosh.mapreduce.blocks import Block


class CountCandidates(CandidateJob):
    """Mappers count the candidates in their baskets, and reducers add up the counts. FPC and DPC run it too."""

    title = "Counting candidates"

    def map_blocks(self) -> Iterator[tuple[int, Block]]:
        tree = PrefixTree(self.candidates)
        for baskets in self.baskets(self.plan.ranking):
            tree.add(baskets)
        return self.counted(tree.counts)


def spc(passes: Passes) -> None:
    while len(candidates := passes.candidates_from(passes.last.itemsets)):
        passes.count(CountCandidates, [candidates])


ALGORITHM = Multipass(spc)

if __name__ == "__main__":
    CountCandidates.run()
