"""Rules, indexed to answer one question: what to offer this basket?"""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from kavosh.baskets.cells import name_of
from kavosh.baskets.item_codes import identity
from kavosh.baskets.item_names import ItemFinder, refuse_another_spelling
from kavosh.baskets.prefix_tree import Conditions, no_absences
from kavosh.baskets.recipe import Recipe
from kavosh.baskets.rows import Rows, recode
from kavosh.common import arrays
from kavosh.errors import InputError, OptionError
from kavosh.kernels.types import NO_ID, Ids
from kavosh.offers import matching
from kavosh.options.groups import Offering
from kavosh.results import ordering
from kavosh.results.tables import rows_of


class OfferIndex:
    def __init__(
        self, table: pa.Table, parameters: dict[str, Any], offering: Offering, ignore_case: bool, threads: int
    ) -> None:
        self.rules, self.parameters, self.offering = table, parameters, offering
        recipe = Recipe.from_json(parameters["recipe"]) if "recipe" in parameters else Recipe("baskets")
        self.ignore_case = recipe.ignore_case or ignore_case
        self.recipe = replace(recipe, ignore_case=self.ignore_case)
        rules = pa.concat_tables(ordering.best_first(table, offering.by, parameters["baskets"], threads))
        columns = {name: arrays.whole(rules[name]) for name in rules.column_names}
        self.names = columns["consequent"].values.dictionary
        self.texts = list(map(name_of, self.names.to_pylist()))
        finder = ItemFinder(self.texts, self.recipe)
        self.code_of = finder.codes
        if len(self.code_of) < len(self.texts):
            raise OptionError("These rules tell items apart by their case. Mine them with --ignore-case, or drop it.")
        # A name that is in no rule may still be an item, which is then never offered anyway.
        excluded, self.unmatched = list[int](), list[str]()
        for given in offering.exclude:
            codes, missing = finder.find(given)
            excluded += codes
            if missing:
                self.unmatched.append(given)
                refuse_another_spelling("--exclude", missing, self.texts)

        # Each item of a consequent is an offer, unless it is excluded or the rule predicts its absence.
        consequents = rows_of(columns["consequent"])
        rule_of = np.repeat(np.arange(len(rules)), consequents.lengths)
        is_offer = ~np.isin(consequents.items, excluded)
        if "consequent_absent" in columns:
            is_offer &= ~arrays.to_numpy(columns["consequent_absent"])[rule_of]
        offered, items = rule_of[is_offer], consequents.items[is_offer]

        shown = {
            "confidence": "confidence",
            "lift": "lift",
            "because": "antecedent",
            "because_absent": "antecedent_absent",
        }
        details = {name: arrays.take(columns[source], offered) for name, source in shown.items() if source in columns}
        self.details = {"item": arrays.take(self.names, items), **details}
        absent = rows_of(details["because_absent"]) if "because_absent" in details else no_absences(len(items))
        self.offers = matching.index(Conditions(rows_of(details["because"]), absent), items, len(self.names))

    def identity(self, item: Any) -> str:
        return identity(name_of(item), self.ignore_case)

    def best(self, baskets: Rows, codes: Ids, n: int) -> Ids:
        """The numbers of each basket's best offers. `codes` gives the rules' own code for each one in `baskets`."""
        return matching.best_offers(self.offers, recode(baskets, codes, keep_empty=True), len(self.names), n)

    def for_cart(self, cart: Iterable[Any], n: int) -> pa.Table:
        if isinstance(cart, str | bytes):
            raise InputError(f"A cart must be a list of items. Write [{cart!r}] for one item.")
        codes = np.array(list({self.code_of.get(self.identity(item), NO_ID) for item in cart} - {NO_ID}), np.uint32)
        basket = Rows(np.array([0, len(codes)]), codes, np.ones(1, np.int64))
        return self.table(
            matching.best_offers(self.offers, basket, len(self.names), n), arrays.to_arrow(basket.weights)
        )

    def table(self, best: Ids, baskets: pa.Array) -> pa.Table:
        """A row for each offer in `best`, whose rows belong to these baskets."""
        rows, places = np.nonzero(best != NO_ID)
        offers = arrays.to_arrow(best[rows, places])
        columns = {"basket": arrays.take(baskets, rows), "rank": arrays.to_arrow(places + 1)}
        columns |= {name: column.take(offers) for name, column in self.details.items()}
        return pa.Table.from_arrays(list(columns.values()), list(columns))
