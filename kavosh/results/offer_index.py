"""Rules, indexed to answer one question: what to offer this basket?"""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from kavosh import arrays, values
from kavosh.conversion.catalogue import identity
from kavosh.engine import matching
from kavosh.engine.rows import Rows, recode
from kavosh.engine.types import NO_ID, Ids
from kavosh.errors import InputError, OptionError
from kavosh.options import OFFER_RANKINGS
from kavosh.reading.cells import name_of
from kavosh.reading.item_names import ItemFinder
from kavosh.reading.recipe import Recipe, fold
from kavosh.results import ordering, tables


class Offering(NamedTuple):
    """How to choose among the offers that a basket could get."""

    by: str = OFFER_RANKINGS[0]
    exclude: tuple[str, ...] = ()
    ignore_case: bool = False

    @classmethod
    def parse(cls, by: Any = None, exclude: Any = None, ignore_case: Any = None) -> "Offering":
        ranking = values.parsed("--by", values.one_of(*OFFER_RANKINGS), by or OFFER_RANKINGS[0])
        return cls(ranking, values.several(() if exclude is None else exclude), bool(ignore_case))


def offers_wanted(n: Any) -> int:
    return values.parsed("-n", values.whole(1, 10_000), n)


def rows_of(column: pa.Array) -> Rows:
    offsets, ids = tables.masks_of(column)
    return Rows(offsets.astype(np.int64), ids.astype(np.uint32), np.ones(len(column), np.int64))


class OfferIndex:
    def __init__(self, table: pa.Table, parameters: dict[str, Any], offering: Offering, threads: int) -> None:
        recipe = Recipe.from_json(parameters["recipe"]) if "recipe" in parameters else Recipe("baskets")
        self.ignore_case = recipe.ignore_case or offering.ignore_case
        self.recipe = replace(recipe, ignore_case=self.ignore_case)
        rules = pa.concat_tables(ordering.best_first(table, offering.by, parameters["baskets"], threads))
        columns = {name: arrays.whole(rules[name]) for name in rules.column_names}
        self.names = columns["consequent"].values.dictionary
        self.texts = list(map(name_of, self.names.to_pylist()))
        finder = ItemFinder(self.texts, self.recipe)
        self.id_of = finder.places
        if len(self.id_of) < len(self.texts):
            raise OptionError("These rules tell items apart by their case. Mine them with --ignore-case, or drop it.")
        # A name that is in no rule may still be an item, which is then never offered anyway.
        excluded, self.unmatched = list[int](), list[str]()
        for given in offering.exclude:
            ids, missing = finder.find(given)
            excluded += ids
            if missing:
                self.unmatched.append(given)
                self.refuse_another_spelling(missing)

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
        antecedents = rows_of(details["because"])
        no_absences = Rows(np.zeros(len(items) + 1, np.int64), np.empty(0, np.uint32), antecedents.weights)
        absent = rows_of(details["because_absent"]) if "because_absent" in details else no_absences
        self.offers = matching.index(antecedents, absent, items, len(self.names))

    def identity(self, item: Any) -> str:
        return identity(name_of(item), self.ignore_case)

    def refuse_another_spelling(self, names: list[str]) -> None:
        by_folded = {fold(text): text for text in self.texts}
        for name in names:
            if twin := by_folded.get(fold(name)):
                raise OptionError(f"--exclude {name!r} is not an item of the rules. Did you mean {twin!r}?")

    def best(self, baskets: Rows, ids: Ids, n: int) -> Ids:
        """The numbers of each basket's best offers. `ids` gives the id among the rules of each code in `baskets`."""
        return matching.best_offers(self.offers, recode(baskets, ids, keep_empty=True), len(self.names), n)

    def for_cart(self, cart: Iterable[Any], n: int) -> pa.Table:
        if isinstance(cart, str | bytes):
            raise InputError(f"A cart must be a list of items. Write [{cart!r}] for one item.")
        ids = np.array(list({self.id_of.get(self.identity(item), NO_ID) for item in cart} - {NO_ID}), np.uint32)
        basket = Rows(np.array([0, len(ids)]), ids, np.ones(1, np.int64))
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
