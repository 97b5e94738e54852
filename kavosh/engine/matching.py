"""Find each basket's best offers, by walking only those paths of a prefix tree of antecedents that it holds.

An offer is a rule with one item of its consequent, and its number is its place among all offers, best first.
"""

from typing import NamedTuple

import numpy as np

from kavosh.engine.jit import inlined, kernel
from kavosh.engine.rows import Rows, items_of
from kavosh.engine.types import NO_ID, Flags, Ids, Records, record

# A node's children, and its own offers, end where those of the next node begin. `best` is at or below it.
NODE = record(first_child=np.uint32, first_offer=np.uint32, best=np.uint32)
LISTED = record(offer=np.uint32, item=np.uint32)


class Offers(NamedTuple):
    """The tree starts with a node for every item. `edges` holds the item that leads to each node.

    A path takes its rarest item first, so few baskets enter a node, and only commoner items can be its children.
    """

    nodes: Records
    edges: Ids
    listed: Records
    items: Ids
    absent: Rows


def index(antecedents: Rows, absent: Rows, items: Ids, names: int) -> Offers:
    lengths, starts = antecedents.lengths, antecedents.offsets[:-1]
    uses = np.bincount(antecedents.items, minlength=names)
    paths = antecedents.items[
        np.lexsort((antecedents.items, uses[antecedents.items], np.repeat(np.arange(len(lengths)), lengths)))
    ]
    # Level by level, so that siblings lie side by side. `reached` is the node that each offer has come to.
    edges, parents, reached = [np.arange(names)], [np.full(names, -1)], paths[starts].astype(np.int64)
    for depth in range(1, lengths.max(initial=0)):
        going = np.flatnonzero(lengths > depth)
        steps, numbers = np.unique(reached[going] * names + paths[starts[going] + depth], return_inverse=True)
        reached[going] = sum(map(len, edges)) + numbers
        edges.append(steps % names)
        parents.append(steps // names)

    size, order = sum(map(len, edges)), np.argsort(reached, kind="stable")
    best = np.full(size + 1, NO_ID, np.int64)
    np.minimum.at(best, reached, np.arange(len(reached)))
    end = size
    for level in parents[:0:-1]:
        np.minimum.at(best, level, best[end - len(level) : end].copy())
        end -= len(level)
    nodes, listed = np.empty(size + 1, NODE), np.empty(len(order), LISTED)
    nodes["first_child"] = np.searchsorted(np.concatenate(parents), np.arange(size + 1))
    nodes["first_offer"], nodes["best"] = np.searchsorted(reached[order], np.arange(size + 1)), best
    listed["offer"], listed["item"] = order, items[order]
    return Offers(nodes, np.concatenate(edges).astype(np.uint32), listed, items, absent)


def best_offers(offers: Offers, baskets: Rows, names: int, wanted: int) -> Ids:
    """A row for each basket, best first, padded with `NO_ID`."""
    best = np.full((baskets.size, max(min(wanted, names), 1)), NO_ID, np.uint32)
    _match(offers, baskets, np.zeros(names, np.bool_), np.empty(len(offers.nodes), np.uint32), best)
    return best


@kernel
def _match(offers: Offers, baskets: Rows, is_held: Flags, queue: Ids, best: Ids) -> None:
    """Breadth first: the next node is then known early, and the processor can fetch it ahead."""
    last = best.shape[1] - 1
    for row in range(len(baskets.weights)):
        basket, chosen = items_of(baskets, row), best[row]
        for place, item in enumerate(basket):
            is_held[item], queue[place] = True, item
        visited, end = 0, len(basket)
        while visited < end:
            node, following = offers.nodes[queue[visited]], offers.nodes[queue[visited] + 1]
            visited += 1
            if node.best >= chosen[last]:
                continue
            for child in range(node.first_child, following.first_child):
                queue[end] = child
                end += is_held[offers.edges[child]]
            for entry in offers.listed[node.first_offer : following.first_offer]:
                if entry.offer >= chosen[last]:
                    break
                if not is_held[entry.item] and holds_none(is_held, items_of(offers.absent, entry.offer)):
                    choose(entry.offer, offers.items, chosen)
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
