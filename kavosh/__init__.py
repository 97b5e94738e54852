"""Fast, exact association rule mining, on a laptop or on Hadoop."""

from typing import TYPE_CHECKING, Any

from kavosh.errors import InputError, JobError, KavoshError, OptionError, OutputError, StoreError, TooLargeError

if TYPE_CHECKING:
    from kavosh.api import (
        Baskets,
        Itemsets,
        Recommendations,
        Rules,
        evaluate,
        load,
        mine_itemsets,
        mine_rules,
        publish,
        read,
        recommend,
    )

__version__ = "0.2.0"

__all__ = [
    "Baskets",
    "InputError",
    "Itemsets",
    "JobError",
    "KavoshError",
    "OptionError",
    "OutputError",
    "Recommendations",
    "Rules",
    "StoreError",
    "TooLargeError",
    "evaluate",
    "load",
    "mine_itemsets",
    "mine_rules",
    "publish",
    "read",
    "recommend",
]


def __getattr__(name: str) -> Any:
    # numba and pyarrow take half a second to import, which `kavosh --help` should not pay.
    if name not in __all__:
        raise AttributeError(f"module 'kavosh' has no attribute {name!r}")
    from kavosh import api

    return getattr(api, name)
