"""Offers from mined rules: each item comes with the best rule that leads to it."""

from typing import Any

import numpy as np
import pyarrow as pa

from kavosh.baskets.prefix_tree import Conditions, no_absences
from kavosh.baskets.rows import Rows, recode
from kavosh.common import arrays
from kavosh.common.phrases import counted
from kavosh.errors import OptionError
from kavosh.kernels.types import Ids
from kavosh.offers import matching
from kavosh.offers.index import Best, OfferIndex, Wish
from kavosh.options.groups import OFFER_RANKINGS
from kavosh.results import ordering
from kavosh.results.contingency import Contingency
from kavosh.results.tables import RULE_COUNTS, rows_of

SHOWN = {"confidence": "confidence", "lift": "lift", "because": "antecedent", "because_absent": "antecedent_absent"}


class RuleIndex(OfferIndex):
    def __init__(self, table: pa.Table, parameters: dict[str, Any], wish: Wish, threads: int) -> None:
        super().__init__(table, parameters, wish)
        self.by = wish.by or OFFER_RANKINGS[0]
        if self.by == "extra_value" and self.by not in table.column_names:
            raise OptionError("--by extra_value needs rules that were mined with --value.")
        baskets = (
            parameters.get("groups", {}).get(table["group"][0].as_py())
            if "group" in table.column_names and len(table)
            else None
        )
        by = OFFER_RANKINGS[0] if self.by == "expected_value" else self.by
        rules = pa.concat_tables(ordering.best_first(table, by, baskets or parameters["baskets"], threads))
        columns = {name: arrays.whole(rules[name]) for name in rules.column_names}

        # Each item of a consequent is an offer, unless it may not be or the rule predicts its absence.
        consequents = rows_of(columns["consequent"])
        rule_of = np.repeat(np.arange(len(rules)), consequents.lengths)
        is_offer = self.may_offer[consequents.items]
        if "consequent_absent" in columns:
            is_offer &= ~arrays.to_numpy(columns["consequent_absent"])[rule_of]
        offered, items = rule_of[is_offer], consequents.items[is_offer]
        if self.by == "expected_value":
            both, antecedent, consequent = (arrays.to_numpy(columns[name])[offered] for name in RULE_COUNTS)
            chances = Contingency(both, antecedent, consequent, parameters["baskets"]).measure(by)
            order = np.argsort(-chances * self.unit_values[items], kind="stable")
            offered, items = offered[order], items[order]

        details = {name: arrays.take(columns[source], offered) for name, source in SHOWN.items() if source in columns}
        self.details, self.items = {"item": arrays.take(self.names, items), **details}, items
        absent = rows_of(details["because_absent"]) if "because_absent" in details else no_absences(len(items))
        self.offers = matching.index(Conditions(rows_of(details["because"]), absent), items, len(self.names))

    def best(self, baskets: Rows, codes: Ids, n: int) -> Best:
        return Best(matching.best_offers(self.offers, recode(baskets, codes, keep_empty=True), len(self.names), n))

    @property
    def method(self) -> str:
        return f"Ranked by {self.by}, from {counted(len(self.rules), 'rule')}."
