"""Find each basket's best offers, by walking only those paths of a prefix tree of antecedents that it holds.

An offer is a rule with one item of its consequent, and its number is its place among all offers, best first.
"""

from typing import NamedTuple

import numpy as np

from kavosh.engine import trie
from kavosh.engine.jit import inlined, kernel
from kavosh.engine.rows import Rows, items_of
from kavosh.engine.sparse import shell_sort
from kavosh.engine.state import FAMILY, Found
from kavosh.engine.trie import FIRST_NODE, MISSING, ROOT, child_of
from kavosh.engine.types import NO_ID, Flags, Ids, Records


class Offers(NamedTuple):
    """A node's `result` is its best offer, `following` leads to its others, and `strongest` is the best below it."""

    nodes: Records
    following: Ids
    items: Ids
    absent: Rows


def index(antecedents: Rows, absent: Rows, items: Ids) -> Offers:
    families = np.zeros(antecedents.size, FAMILY)
    families["start"], families["required"], families["consequent"] = (
        antecedents.offsets[:-1],
        antecedents.lengths,
        NO_ID,
    )
    # The tree ranks by count over mask_count.
    families["count"], families["mask_count"] = np.arange(antecedents.size, 0, -1), 1
    tree = trie.build(Found(families, antecedents.items))
    tree.nodes["result"] = NO_ID
    offers = Offers(tree.nodes, np.empty(antecedents.size, np.uint32), items, absent)
    _link(antecedents, offers)
    return offers


@kernel
def _link(antecedents: Rows, offers: Offers) -> None:
    for offer in range(len(offers.items) - 1, -1, -1):
        node = child_of(offers.nodes, ROOT, NO_ID)
        for item in items_of(antecedents, offer):
            node = child_of(offers.nodes, node, item)
        offers.following[offer] = offers.nodes[node - FIRST_NODE].result
        offers.nodes[node - FIRST_NODE].result = offer


def best_offers(offers: Offers, baskets: Rows, names: int, wanted: int) -> Ids:
    """A row for each basket, best first, padded with `NO_ID`. Sorts the baskets' items in place."""
    best = np.full((baskets.size, wanted), NO_ID, np.uint32)
    path = np.empty((int(baskets.lengths.max(initial=0)) + 1, 2), np.int64)
    _match(offers, baskets, np.zeros(names, np.bool_), path, best)
    return best


@kernel
def _match(offers: Offers, baskets: Rows, is_held: Flags, path: np.ndarray, best: Ids) -> None:
    """`path[depth]` holds a node, and the place in the basket of the next item to try below it."""
    top, last = child_of(offers.nodes, ROOT, NO_ID), best.shape[1] - 1
    for row in range(len(baskets.weights) if top != MISSING else 0):
        basket, chosen = items_of(baskets, row), best[row]
        shell_sort(basket)
        for item in basket:
            is_held[item] = True
        depth, path[0, 0], path[0, 1] = 0, top, 0
        while depth >= 0:
            place = path[depth, 1]
            if place == len(basket):
                depth -= 1
                continue
            path[depth, 1] += 1
            child = child_of(offers.nodes, path[depth, 0], basket[place])
            if child != MISSING and offers.nodes[child - FIRST_NODE].strongest < chosen[last]:
                offer = offers.nodes[child - FIRST_NODE].result
                while offer < chosen[last]:
                    if not is_held[offers.items[offer]] and holds_none(is_held, items_of(offers.absent, offer)):
                        choose(offer, offers.items, chosen)
                    offer = offers.following[offer]
                depth += 1
                path[depth, 0], path[depth, 1] = child, place + 1
        for item in basket:
            is_held[item] = False


@inlined
def holds_none(is_held: Flags, items: Ids) -> bool:
    held = 0
    for item in items:
        held += is_held[item]
    return held == 0


@inlined
def choose(offer: int, items: Ids, chosen: Ids) -> None:
    """The offer takes the place of a worse one of the same item, or else of the last."""
    place = 0
    while place < len(chosen) - 1 and chosen[place] != NO_ID and items[chosen[place]] != items[offer]:
        place += 1
    if offer < chosen[place]:
        while place and chosen[place - 1] > offer:
            chosen[place] = chosen[place - 1]
            place -= 1
        chosen[place] = offer
