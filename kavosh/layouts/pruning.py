"""`--where` on a table's partitions: which of them may hold a row that meets it."""

from itertools import compress

import numpy as np
import pyarrow as pa

from kavosh.baskets.recipe import Particulars, Recipe, fold
from kavosh.common import arrays
from kavosh.layouts.filtering import Filtered, condition_of
from kavosh.layouts.particulars import where_columns
from kavosh.options.options import Options
from kavosh.sources.columnar import Table
from kavosh.sources.files.partitions import Partition
from kavosh.sources.source import Records

NUMBER = "kavosh partition number"


def may_hold_rows(partitions: list[Partition], options: Options, name: str) -> list[bool]:
    """Those that know the same columns are judged together, and their values compare as a text file's would."""
    assert options.where is not None
    wanted = np.ones(len(partitions), np.bool_)
    for columns in set(map(tuple, partitions)) - {()}:
        known = set(map(fold, columns))
        if (sql := condition_of(options.where).on_columns(lambda name: fold(name) in known)) is None:  # noqa: B023
            continue
        is_alike = np.array([tuple(each) == columns for each in partitions])
        values = {
            column: arrays.texts([each[column] or "" for each in compress(partitions, is_alike)]) for column in columns
        }
        table = Table(
            pa.table(values | {NUMBER: arrays.to_arrow(np.flatnonzero(is_alike))}), f"the partitions of {name}"
        )
        particulars = Particulars(
            sql, where_columns(sql, [table], options, options.date_format), (), options.date_format
        )
        (kept,) = Filtered(Records(table.table, table.name), Recipe("table", particulars=particulars)).read([NUMBER])
        wanted[is_alike] = False
        wanted[arrays.to_numpy(kept)] = True
    return wanted.tolist()


def is_met_by_partitions(where: str, partitions: list[Partition]) -> bool:
    """Whether no row needs a look."""
    needed = set(map(fold, condition_of(where).columns))
    return bool(needed) and all(needed <= set(map(fold, columns)) for columns in set(map(tuple, partitions)))
