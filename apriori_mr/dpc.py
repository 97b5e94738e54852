"""DPC, Dynamic Passes Combined-counting (Lin, Lee and Hsueh, 2012): as many levels in a job as are cheap.

After level 2, a job takes levels while its candidates number at most alpha times the last level's frequent
itemsets, and always takes one. Alpha is larger after a quick job.
"""

from fractions import Fraction

from apriori_mr.passes import Multipass, Passes
from apriori_mr.spc import CountCandidates

ALPHA_WHEN_QUICK, QUICK_SECONDS = Fraction("1.2"), 60


def dpc(passes: Passes) -> None:
    options = passes.options
    quick = QUICK_SECONDS if options.dpc_seconds is None else options.dpc_seconds
    alpha_when_quick = ALPHA_WHEN_QUICK if options.dpc_alpha is None else options.dpc_alpha
    while len(candidates := passes.candidates_from(passes.last.itemsets)):
        alpha = alpha_when_quick if passes.report[-1]["seconds"] < quick else 1
        room = alpha * passes.last.size * (passes.last.length > 1) - len(candidates)
        levels = [candidates]
        while room > 0 and 0 < len(candidates := passes.candidates_from(candidates)) <= room:
            levels.append(candidates)
            room -= len(candidates)
        passes.count(CountCandidates, levels)


ALGORITHM = Multipass(dpc, takes=("dpc_alpha", "dpc_seconds"))
