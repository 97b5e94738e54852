"""Make rules from counted itemsets, by splitting each into an antecedent and a consequent."""

from typing import NamedTuple

import numpy as np

from kavosh.kernels.jit import inlined, kernel
from kavosh.kernels.ratios import cross_difference
from kavosh.kernels.types import NO_ID, Flags, Ids, Ints, Records, record
from kavosh.mining.filters.trie import Trie, find_itemset

# The two sides are itemsets of the trie.
SPLIT = record(count=np.int64, antecedent=np.uint32, consequent=np.uint32)


class Sides(NamedTuple):
    """Which items may stand on which side, how long a consequent may be, and the least confidence."""

    may_condition: Flags
    may_follow: Flags
    least: int
    most: int
    numerator: int
    denominator: int


def split(trie: Trie, sides: Sides, first: int, last: int) -> Records:
    """The confident rules of the itemsets from `first` up to `last`."""
    longest = int(trie.found.families["required"][first:last].max())
    room = 4 * (last - first)
    while True:
        out = np.empty(room, SPLIT)
        made = _split(trie, sides, first, last, np.zeros(longest, np.bool_), np.empty(longest, np.int64), out)
        if made <= room:
            return out[:made]
        room = made


@kernel
def _split(trie: Trie, sides: Sides, first: int, last: int, moved: Flags, places: Ints, out: Records) -> int:
    """Move items to the consequent one by one. Confidence only falls that way, so a failure ends a branch.

    Returns the number of rules, of which only as many as fit are written.
    """
    families, made = trie.found.families, 0
    for itemset in families[first:last]:
        mask = trie.found.items[itemset.start : itemset.start + itemset.required]
        size = place = 0
        while size or place < len(mask):
            if place == len(mask) or size == min(sides.most, len(mask) - 1):
                if size == 0:
                    break
                size -= 1
                moved[places[size]], place = False, places[size] + 1
                continue
            if sides.may_follow[mask[place]]:
                moved[place] = True
                antecedent = find_itemset(trie.prefixes, mask, moved, False)
                if antecedent != NO_ID and (
                    cross_difference(itemset.count, sides.denominator, sides.numerator, families[antecedent].count) >= 0
                ):
                    places[size], size = place, size + 1
                    if size >= sides.least and may_condition(sides, mask, moved):
                        if made < len(out):
                            out[made].count, out[made].antecedent = itemset.count, antecedent
                            out[made].consequent = find_itemset(trie.prefixes, mask, moved, True)
                        made += 1
                else:
                    moved[place] = False
            place += 1
    return made


@inlined
def may_condition(sides: Sides, mask: Ids, moved: Flags) -> bool:
    barred = 0
    for place in range(len(mask)):
        barred += not (moved[place] or sides.may_condition[mask[place]])
    return barred == 0
