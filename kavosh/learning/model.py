"""A fitted model, and its form as a result's table."""

from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from kavosh.baskets.item_codes import typed_names
from kavosh.baskets.rows import Rows
from kavosh.common import arrays
from kavosh.kernels.types import Floats, Ints, Lists
from kavosh.learning.features import as_rows
from kavosh.results import tables


class Fitted(NamedTuple):
    """A rule with no antecedent is its item's constant. `details` go with the model, and `notes` into its summary."""

    antecedents: Rows
    consequents: Ints
    weights: Floats
    counts: Ints
    antecedent_counts: Ints
    consequent_counts: Ints
    details: dict[str, Any]
    notes: list[str]

    def table(self, names: list[str], item_type: str, baskets: int) -> pa.Table:
        order = sorted(range(len(names)), key=names.__getitem__)
        codes = np.argsort(order).astype(tables.code_type(len(names)))
        in_order = typed_names([names[item] for item in order], item_type)

        def lists(rows: Rows) -> pa.Array:
            return tables.lists(Lists(rows.offsets.astype(np.int32), codes[rows.items]), in_order)

        confidence = self.counts / self.antecedent_counts
        by_chance = (
            self.antecedent_counts.astype(np.float64) * self.consequent_counts
        )  # 0 for an item that no sample drew.
        numbers: dict[str, np.ndarray] = {
            "weight": self.weights.astype(np.float32),
            "count": self.counts,
            "support": self.counts / baskets,
            "confidence": confidence,
            "lift": np.divide(
                self.counts * float(baskets), by_chance, out=np.ones(len(by_chance)), where=by_chance > 0
            ),
            "antecedent_count": self.antecedent_counts,
            "consequent_count": self.consequent_counts,
        }
        columns = [lists(self.antecedents), lists(as_rows(self.consequents[:, None]))]
        return pa.Table.from_arrays(
            [*columns, *map(arrays.to_arrow, numbers.values())], ["antecedent", "consequent", *numbers]
        )
