"""Fast, exact association rule mining, on a laptop or on Hadoop.

>>> import kavosh
>>> rules = kavosh.mine_rules([["tea", "milk"], ["tea", "milk"], ["jam"]])
>>> rules.recommend(["tea"]).items
['milk']
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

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

if TYPE_CHECKING:
    from kavosh.api.baskets import Baskets, read
    from kavosh.api.counting import count
    from kavosh.api.loading import load, publish
    from kavosh.api.mining import mine_itemsets, mine_rules
    from kavosh.api.offers import Evaluation, evaluate, recommend
    from kavosh.api.results import Itemsets, Recommendations, Rules
else:
    # numba and pyarrow take half a second to import, which `kavosh --help` should not pay.
    _HOMES = {
        "baskets": ("Baskets", "read"),
        "counting": ("count",),
        "loading": ("load", "publish"),
        "mining": ("mine_itemsets", "mine_rules"),
        "offers": ("Evaluation", "evaluate", "recommend"),
        "results": ("Itemsets", "Recommendations", "Rules"),
    }

    def __getattr__(name: str) -> Any:
        for module, names in _HOMES.items():
            if name in names:
                return getattr(import_module(f"kavosh.api.{module}"), name)
        raise AttributeError(f"module 'kavosh' has no attribute {name!r}")


__all__ = [
    "Baskets",
    "Evaluation",
    "InputError",
    "Itemsets",
    "JobError",
    "KavoshError",
    "OptionError",
    "OutputError",
    "Recommendations",
    "Rules",
    "StorageError",
    "StoreError",
    "TooLargeError",
    "__version__",
    "count",
    "evaluate",
    "load",
    "mine_itemsets",
    "mine_rules",
    "publish",
    "read",
    "recommend",
]


def __dir__() -> list[str]:
    return list(__all__)
