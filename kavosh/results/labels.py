"""Labels beside a result's items. A column of them has its items' own codes, into an array of labels."""

from collections import Counter
from collections.abc import Mapping

import pyarrow as pa

from kavosh.baskets.cells import name_of
from kavosh.common import arrays
from kavosh.results import tables
from kavosh.results.tables import LABEL


def in_order_of(names: pa.Array, labels: Mapping[str, str] | None) -> pa.Array | None:
    """An item with no label is its own."""
    return (
        None if labels is None else arrays.texts([labels.get(name, name) for name in map(name_of, names.to_pylist())])
    )


def labelled[Rows: (pa.Table, pa.RecordBatch)](rows: Rows, labels: pa.Array | None) -> Rows:
    """With a column of labels after each of lists."""
    for name in tables.list_columns(rows) if labels is not None else ():
        column = tables.lists(tables.lists_of(arrays.whole(rows[name])), labels)
        rows = rows.add_column(rows.schema.get_field_index(name) + 1, name + LABEL, column)
    return rows


def labels_in(table: pa.Table) -> dict[str, str] | None:
    if (name := tables.list_columns(table)[0] + LABEL) not in table.column_names:
        return None
    return dict(
        zip(map(name_of, tables.names_of(table).to_pylist()), tables.names_of(table, name).to_pylist(), strict=True)
    )


def taken_off(table: pa.Table) -> tuple[pa.Table, dict[str, str] | None]:
    """For plain lists, as they were stored: the table without its lists of labels, and each item's label."""
    if not (columns := [name for name in tables.list_columns(table) if name.endswith(LABEL)]):
        return table, None
    labels: dict[str, str] = {}
    for name in columns:
        sides = [arrays.whole(table[each]).flatten() for each in (name.removesuffix(LABEL), name)]
        pairs = (
            pa.Table.from_arrays(sides, ["item", "label"]).group_by(["item", "label"], use_threads=False).aggregate([])
        )
        labels |= dict(
            zip(map(name_of, pairs["item"].to_pylist()), map(name_of, pairs["label"].to_pylist()), strict=True)
        )
    return table.drop_columns(columns), labels


def for_people(table: pa.Table) -> pa.Table:
    """With labels in the place of items. Those that several items share are followed by their codes."""
    if (labels := labels_in(table)) is None:
        return table
    uses = Counter(labels.values())
    shown = arrays.texts([label if uses[label] == 1 else f"{label} ({name})" for name, label in labels.items()])
    for name in (name for name in table.column_names if name + LABEL in table.column_names):
        column = (
            table[name + LABEL] if name == "item" else tables.lists(tables.lists_of(arrays.whole(table[name])), shown)
        )
        table = table.set_column(table.schema.get_field_index(name), name, column).drop_columns(name + LABEL)
    return table
