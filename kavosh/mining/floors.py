"""Top-k: find the K-th best result so far, and narrow the search's goal to what could still beat it.

The floor is the whole sort key short of the items' text: score, count and length. With less, ties explode.
"""

from typing import Any, NamedTuple

import numpy as np

from kavosh.engine.families import Lengths, sizes_of
from kavosh.engine.goal import Goal
from kavosh.engine.state import Found
from kavosh.engine.types import UNLIMITED, Flags, Ints, Records
from kavosh.mining.consequents import Consequents
from kavosh.mining.plan import Plan
from kavosh.results.ordering import dense_ranks

# The search tests a floor in floats, so it is lowered by more than they can err.
MARGIN = 1e-12


class Floors(NamedTuple):
    """A group is a consequent under `--per-consequent`, and otherwise everything."""

    # For each family: its group, and whether it is above, at or below that group's floor (-1, 0 or 1).
    groups: Ints
    standing: Ints
    # For each group that has K rows: one family at its floor, the longest tie that counts, and how many rows
    # the ties have to supply. A group with fewer has no family there (-1).
    families: Ints
    tie_lengths: Ints
    shortfalls: Any


def find_floors(plan: Plan, consequents: Consequents, found: Found, counted: Flags, wanted: int) -> Floors:
    """Only `counted` families count towards the `wanted` rows, or levels."""
    options, families = plan.options, found.families
    groups = np.zeros(len(families), np.int64)
    keys = [-families["count"]]
    if plan.by != "count":
        keys.insert(0, -consequents.contingency(families).scores(plan.by))
    if options.per_consequent:
        groups = dense_ranks(families["consequent"].astype(np.int64))
        keys.insert(0, groups)
    classes = dense_ranks(*keys)
    members = np.empty(classes.max(initial=-1) + 1, np.int64)
    members[classes] = np.arange(len(classes))

    rows = np.minimum(rows_of(plan, consequents, found, plan.lengths.most), wanted) * counted
    sizes = np.minimum(np.bincount(classes, rows, len(members)), 1 if options.top_levels else wanted)
    class_groups = groups[members]
    before = np.cumsum(sizes) - sizes
    before -= before[np.searchsorted(class_groups, class_groups)]
    at_floor = np.flatnonzero((before < wanted) & (before + sizes >= wanted))

    floor_classes = np.full(groups.max(initial=-1) + 1, UNLIMITED)
    floor_classes[class_groups[at_floor]] = at_floor
    floor_families, shortfalls = np.full(len(floor_classes), -1), np.zeros(len(floor_classes))
    floor_families[class_groups[at_floor]] = members[at_floor]
    shortfalls[class_groups[at_floor]] = wanted - before[at_floor]
    standing = np.sign(classes - floor_classes[groups])

    tie_lengths = np.full(len(floor_classes), UNLIMITED)
    tied = np.flatnonzero((standing == 0) & counted & bool(options.top))
    length = 0
    while len(tied):
        length += 1
        rows = rows_of(plan, consequents, Found(families[tied], found.items), length)
        is_met = (np.bincount(groups[tied], rows, len(floor_classes)) >= shortfalls)[groups[tied]]
        tie_lengths[groups[tied[is_met]]] = length
        tied = tied[~is_met]
    return Floors(groups, standing, floor_families, tie_lengths, shortfalls)


def rows_of(plan: Plan, consequents: Consequents, found: Found, longest: int) -> Any:
    """Rows in the result, for each family, up to a length that is a mask's beside a one-item consequent."""
    rows = sizes_of(found, Lengths(plan.lengths.least, min(longest, plan.lengths.most))).rows
    if plan.splits_itemsets:
        beyond_first = consequents.lengths(found.families) - 1
        lengths = found.families["required"] + beyond_first
        rows = np.where(beyond_first > 0, (plan.lengths.least <= lengths) & (lengths <= longest), rows)
    return rows


def narrowed(plan: Plan, goal: Goal, found: Found, floors: Floors) -> Goal:
    has_floor = floors.families >= 0
    at_floor, tie_lengths = found.families[floors.families[has_floor]], floors.tie_lengths[has_floor]
    if not len(at_floor) or plan.options.kind == "maximal":  # What is maximal depends on the support.
        return goal
    if not plan.for_rules:
        if at_floor["count"][0] < goal.min_count:
            return goal
        return goal._replace(min_count=int(at_floor["count"][0]), tie_length=int(tie_lengths[0]))

    needs = goal.consequents.copy()
    ranks = at_floor["consequent"].astype(np.int64)
    if not plan.options.per_consequent:
        ranks = np.flatnonzero(needs["min_count"] <= plan.counts)
    least, at_best_ties, needs["slope"][ranks], needs["bar"][ranks] = bounds(plan, at_floor, plan.counts[ranks])
    is_tight = at_best_ties & (least == at_floor["count"])
    rises = least >= needs["min_count"][ranks]
    needs["min_count"][ranks[rises]] = least[rises]
    needs["tie_length"][ranks[rises]] = np.where(is_tight, tie_lengths, UNLIMITED)[rises]
    reachable = needs["min_count"][needs["min_count"] <= plan.counts]
    return goal._replace(consequents=needs, min_count=int(reachable.min(initial=UNLIMITED)))


def bounds(plan: Plan, floor: Records, counts: Ints) -> tuple[Ints, Flags, Any, Any]:
    """For consequents with these counts: the least count that could reach the floor, whether a rule with just
    that count could only tie with it on score, and the slope and bar of a `CONSEQUENT`.

    A longer antecedent at best keeps every basket with the consequent and sheds all others: confidence 1.
    """
    total = plan.baskets
    exact = np.int64 if total < 2**31 else object
    k, a, c = (side.astype(exact) for side in (floor["count"], floor["mask_count"], plan.counts[floor["consequent"]]))
    shares, own = counts / total, counts.astype(exact)
    if plan.by == "count":
        return np.broadcast_to(floor["count"], counts.shape), np.ones(len(counts), np.bool_), 0, 0
    if plan.by == "leverage":
        excess, gain = k * total - a * c, total - own  # At best, a rule's excess is its count times `gain`.
        least = np.maximum(-(-excess // np.maximum(gain, 1)), 1)
        least = np.where(gain > 0, least, np.where(excess > 0, UNLIMITED, np.where(excess == 0, k, 1)))
        ties = np.where(gain > 0, least, 0) * gain == excess
        least = np.where(ties & (least < k), least + 1, least)
        is_tie = (ties & (np.where(gain > 0, least, 0) * gain == excess)).astype(np.bool_)
        return np.minimum(least, UNLIMITED).astype(np.int64), is_tie, shares, excess / total - MARGIN * total
    # At best, the confidence is 1, and the lift is total / own.
    best, reached = (a, k) if plan.by == "confidence" else (a * c, k * own)
    least = np.where(best > reached, 1, np.where(best == reached, k, UNLIMITED)).astype(np.int64)
    slope = (reached / best).astype(np.float64) * (1 - MARGIN)
    return np.broadcast_to(least, counts.shape), np.broadcast_to(best == reached, counts.shape), slope, 0
