"""DPC, Dynamic Passes Combined-counting (Lin, Lee and Hsueh, 2012): as many levels in a job as are cheap.

After level 2, a job takes levels while its candidates number at most alpha times the last level's frequent
itemsets, and always takes one. Alpha is larger after a quick job.
"""

from apriori_mr.passes import Multipass, Passes
from apriori_mr.spc import COUNT_CANDIDATES


def dpc(passes: Passes) -> None:
    while len(candidates := passes.candidates_from(passes.last.itemsets)):
        alpha = passes.options.dpc_alpha if passes.report[-1]["seconds"] < passes.options.dpc_seconds else 1
        room = alpha * passes.last.size - len(candidates) if passes.last.length > 1 else 0
        levels = [candidates]
        while room > 0 and 0 < len(candidates := passes.candidates_from(candidates)) <= room:
            levels.append(candidates)
            room -= len(candidates)
        passes.count(COUNT_CANDIDATES, levels)


ALGORITHM = Multipass(dpc, takes=("dpc_alpha", "dpc_seconds"))
