"""Stored itemsets or rules as conditions to count, and their rows with the counts taken anew."""

import numpy as np
import pyarrow as pa

from kavosh import measures
from kavosh.baskets.prefix_tree import Conditions, no_absences
from kavosh.baskets.rows import Rows, concatenate, shape_of
from kavosh.common import arrays
from kavosh.kernels.types import Flags, Floats, Ints
from kavosh.results import tables
from kavosh.results.contingency import Contingency

SIDES = ("antecedent", "consequent", "antecedent_absent", "consequent_absent")


def conditions_of(table: pa.Table) -> Conditions:
    """One for each itemset. For rules: those of both sides together, then the antecedents, then the consequents."""
    if "items" in table.column_names:
        return Conditions(tables.rows_of(table["items"]), no_absences(len(table)))
    antecedents, consequents = tables.rows_of(table["antecedent"]), tables.rows_of(table["consequent"])
    absent = (
        tables.rows_of(table["antecedent_absent"])
        if "antecedent_absent" in table.column_names
        else no_absences(len(table))
    )
    present = [united(antecedents, consequents), antecedents, consequents]
    lacked = [absent, absent, no_absences(len(table))]
    return Conditions(concatenate(present, *shape_of(present)), concatenate(lacked, *shape_of(lacked)))


def united(these: Rows, those: Rows) -> Rows:
    """Row by row."""
    items = np.insert(these.items, np.repeat(these.offsets[1:], those.lengths), those.items)
    return Rows(these.offsets + those.offsets, items, these.weights)


def with_counts(table: pa.Table, counts: Ints, baskets: int, unit_values: Floats | None) -> pa.Table:
    """`counts` are those of `conditions_of(table)`, and `unit_values` of its names. Its labels are left out."""
    if "items" in table.column_names:
        return pa.Table.from_batches([tables.itemset_batch(arrays.whole(table["items"]), counts, baskets)])
    both, antecedent, consequent = np.split(counts, 3)
    lacks: Flags = np.zeros(len(table), np.bool_)
    if "consequent_absent" in table.column_names:
        lacks = arrays.to_numpy(table["consequent_absent"])
    if unit_values is not None:
        consequents = tables.rows_of(table["consequent"])
        unit_values = (
            np.bincount(np.arange(len(table)).repeat(consequents.lengths), unit_values[consequents.items]) * ~lacks
        )
    counted = Contingency(
        np.where(lacks, antecedent - both, both),
        antecedent,
        np.where(lacks, baskets - consequent, consequent),
        baskets,
        unit_values,
    )
    sides = {name: arrays.whole(table[name]) for name in table.column_names if name in SIDES}
    extra = [each.name for each in measures.EXTRA if each.name in table.column_names]
    return pa.Table.from_batches([tables.rule_batch(sides, counted, extra)])
