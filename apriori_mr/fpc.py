"""FPC, Fixed Passes Combined-counting (Lin, Lee and Hsueh, 2012): after level 2, several levels in each job.

The later levels of a job are generated from candidates, so fewer jobs count more itemsets that are not frequent.
"""

from apriori_mr.passes import Multipass, Passes
from apriori_mr.spc import COUNT_CANDIDATES


def fpc(passes: Passes) -> None:
    while len(candidates := passes.candidates_from(passes.last.itemsets)):
        wanted = 1 if passes.last.length == 1 else passes.options.levels_per_job
        levels = [candidates]
        while len(levels) < wanted and len(candidates := passes.candidates_from(candidates)):
            levels.append(candidates)
        passes.count(COUNT_CANDIDATES, levels)


ALGORITHM = Multipass(fpc, takes=("levels_per_job",))
