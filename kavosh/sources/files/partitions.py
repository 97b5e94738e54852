"""Hive's partitions: folders such as `dt=2024-01-04`, whose names are columns of all the rows below them."""

import re
from collections.abc import Callable
from urllib.parse import unquote

from kavosh.common.locations import root_and_path

Partition = dict[str, str | None]
# For each of these partitions, whether it may hold a row that is wanted.
Pruning = Callable[[list[Partition]], list[bool]]

FOLDER = re.compile(r"([^=]+)=(.*)", re.DOTALL)
NULL = "__HIVE_DEFAULT_PARTITION__"


def partition_of(folder: str) -> Partition:
    """
    >>> partition_of("s3://shop/sales/dt=2024-01-04/city=K%C3%B6ln%2FBonn/till=__HIVE_DEFAULT_PARTITION__")
    {'dt': '2024-01-04', 'city': 'Köln/Bonn', 'till': None}
    """
    found = filter(None, map(FOLDER.fullmatch, root_and_path(folder)[1].split("/")))
    return {unquote(each[1]): None if each[2] == NULL else unquote(each[2]) for each in found}


def columns_of(partitions: list[Partition]) -> list[str]:
    return list(dict.fromkeys(name for partition in partitions for name in partition))
