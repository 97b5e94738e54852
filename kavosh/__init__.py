"""Fast, exact association rule mining, on a laptop or on Hadoop.

>>> import kavosh
>>> rules = kavosh.mine_rules([["tea", "milk"], ["tea", "milk"], ["jam"]])
>>> rules.recommend(["tea"]).items
['milk']
"""

from kavosh.common.version import VERSION as __version__
from kavosh.errors import (
    InputError,
    JobError,
    KavoshError,
    OptionError,
    OutputError,
    StorageError,
    StoreError,
    TooLargeError,
)

# numba and pyarrow take half a second to import, which `kavosh --help` should not pay.
lazy from kavosh.api.baskets import Baskets, read
lazy from kavosh.api.comparing import compare
lazy from kavosh.api.substituting import substitutes
lazy from kavosh.api.counting import count
lazy from kavosh.api.evaluation import Evaluation, ScoreEvaluation, evaluate
lazy from kavosh.api.fitting import fit
lazy from kavosh.api.loading import load, publish
lazy from kavosh.api.mining import mine_itemsets, mine_rules
lazy from kavosh.api.offers import recommend, score
lazy from kavosh.api.results import Differences, Substitutes, Itemsets, Model, Recommendations, Rules, Scores

__all__ = [
    "Baskets",
    "Evaluation",
    "InputError",
    "Itemsets",
    "JobError",
    "KavoshError",
    "Model",
    "OptionError",
    "OutputError",
    "Recommendations",
    "Rules",
    "Differences",
    "Substitutes",
    "compare",
    "substitutes",
    "ScoreEvaluation",
    "Scores",
    "StorageError",
    "StoreError",
    "TooLargeError",
    "__version__",
    "count",
    "evaluate",
    "fit",
    "load",
    "mine_itemsets",
    "mine_rules",
    "publish",
    "read",
    "recommend",
    "score",
]


def __dir__() -> list[str]:
    return list(__all__)
