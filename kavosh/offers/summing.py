"""Add up the weights of the rules that a basket meets, and find the items with the highest sums."""

from typing import NamedTuple, Self

import numpy as np

from kavosh.baskets.rows import Rows, items_of
from kavosh.common import arrays
from kavosh.kernels.jit import inlined, kernel, spliced
from kavosh.kernels.types import NO_ID, Flags, Floats, Ids, Ints, Records, record

TERM = record(item=np.uint32, weight=np.float32)


class Sums(NamedTuple):
    """Feature `f` has the rules from `starts[f]` up to `starts[f + 1]`. An item is a feature under its own number.

    An item that is never offered has a constant of minus infinity, and is not among the `best_sellers`.
    """

    starts: Ints
    terms: Records
    is_reason: Flags
    constants: Floats
    best_sellers: Ids

    @classmethod
    def of(cls, lengths: Ints, items: Ids, weights: Floats, is_reason: Flags, constants: Floats) -> Self:
        terms, order = np.empty(len(items), TERM), np.argsort(-constants, kind="stable")
        terms["item"], terms["weight"] = items, weights
        best_sellers = order[constants[order] > -np.inf].astype(np.uint32)
        return cls(arrays.offsets_of(lengths), terms, is_reason, constants, best_sellers)

    @classmethod
    def of_constants(cls, constants: Floats) -> Self:
        none = np.empty(0, np.uint32)
        return cls.of(np.zeros(len(constants), np.int64), none, np.empty(0), none > 0, constants)

    def highest(self, features: Rows, wanted: int) -> Chosen:
        shape = features.size, max(min(wanted, len(self.best_sellers)), 1)
        chosen = Chosen(np.full(shape, NO_ID, np.uint32), np.full(shape, -np.inf), np.full(shape, NO_ID, np.uint32))
        _find_highest(self, features, self.constants.copy(), np.zeros(len(self.constants), np.uint16), chosen)
        return chosen


class Chosen(NamedTuple):
    """A row for each basket, best first. A reason is the rule that added the most. Both are padded with `NO_ID`."""

    items: Ids
    scores: Floats
    reasons: Ids


@kernel
def _find_highest(sums: Sums, features: Rows, scores: Floats, ranks: np.ndarray, chosen: Chosen) -> None:
    """Between baskets, `scores` holds the constants, and `ranks` zeros. Only the items that rules reach are touched."""
    for row in range(len(features.weights)):
        held, items, highest = items_of(features, row), chosen.items[row], chosen.scores[row]
        for feature in held:
            if feature < len(scores):
                scores[feature] = -np.inf
            for term in terms_of(sums, feature):
                scores[term.item] += term.weight
        least = -np.inf
        for item in sums.best_sellers:
            if sums.constants[item] < least:
                break
            least = consider(item, scores[item], least, items, highest)
        for feature in held:
            for term in terms_of(sums, feature):
                least = consider(term.item, scores[term.item], least, items, highest)
        explain_and_reset(sums, held, items, scores, ranks, chosen.reasons[row])


@spliced
def terms_of(sums: Sums, feature: int) -> Records:
    return sums.terms[sums.starts[feature] : sums.starts[feature + 1]]


@inlined
def consider(item: int, score: float, least: float, items: Ids, highest: Floats) -> float:
    """Returns the least of the highest scores. Of two items with one score, the first by name wins."""
    if score < least or score == -np.inf:
        return least
    place = len(items)
    while place and (score > highest[place - 1] or (score == highest[place - 1] and item < items[place - 1])):
        place -= 1
    if place < len(items) and not (place and items[place - 1] == item):
        for later in range(len(items) - 1, place, -1):
            items[later], highest[later] = items[later - 1], highest[later - 1]
        items[place], highest[place] = item, score
    return highest[len(items) - 1]


@inlined
def explain_and_reset(sums: Sums, held: Ids, items: Ids, scores: Floats, ranks: np.ndarray, reasons: Ids) -> None:
    for place, item in enumerate(items):
        if item != NO_ID:
            ranks[item] = place + 1
    for feature in held:
        if feature < len(scores):
            scores[feature] = sums.constants[feature]
        for rule in range(np.uint64(sums.starts[feature]), np.uint64(sums.starts[feature + 1])):
            term = sums.terms[rule]
            scores[term.item] = sums.constants[term.item]
            if ranks[term.item] and sums.is_reason[rule]:
                rival = reasons[ranks[term.item] - 1]
                if rival == NO_ID or (term.weight, rival) > (sums.terms[rival].weight, np.uint32(rule)):
                    reasons[ranks[term.item] - 1] = rule
    for item in items:
        if item != NO_ID:
            ranks[item] = 0
