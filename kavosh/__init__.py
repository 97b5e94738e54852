"""Fast, exact association rule mining, on a laptop or on Hadoop."""

from typing import TYPE_CHECKING, Any

from kavosh.errors import InputError, JobError, KavoshError, OptionError, OutputError, TooLargeError

if TYPE_CHECKING:
    from kavosh.api import Baskets, Itemsets, Rules, load, mine_itemsets, mine_rules, read

__version__ = "0.1.0"

__all__ = [
    "Baskets",
    "InputError",
    "Itemsets",
    "JobError",
    "KavoshError",
    "OptionError",
    "OutputError",
    "Rules",
    "TooLargeError",
    "load",
    "mine_itemsets",
    "mine_rules",
    "read",
]


def __getattr__(name: str) -> Any:
    # numba and pyarrow take half a second to import, which `kavosh --help` should not pay.
    if name not in __all__:
        raise AttributeError(f"module 'kavosh' has no attribute {name!r}")
    from kavosh import api

    return getattr(api, name)
