"""Find the K-th best result so far, and narrow the search's goal to what could still beat it.

The threshold is the whole sort key short of the items' text: score, count and length. With less, ties explode.
"""

from typing import Any, NamedTuple

import numpy as np

from kavosh.kernels.types import UNLIMITED, Flags, Ints, Records
from kavosh.mining.consequents import Consequents
from kavosh.mining.families import Lengths, sizes_of
from kavosh.mining.question import Question, Top
from kavosh.mining.search.goal import Goal
from kavosh.mining.search.state import Found
from kavosh.mining.space import Space
from kavosh.results.ordering import criteria, dense_ranks

# The search tests a threshold in floats, so it is lowered by more than they can err.
MARGIN = 1e-12


class Thresholds(NamedTuple):
    """A group is a consequent under `--per-consequent`, and otherwise everything."""

    # For each family: its group, and whether it is above, at or below that group's threshold (-1, 0 or 1).
    groups: Ints
    standing: Ints
    # For each group that has K rows: one family at its threshold, the longest tie that counts, and how many rows
    # the ties have to supply. A group with fewer has no family there (-1).
    families: Ints
    tie_lengths: Ints
    shortfalls: Any


def find_thresholds(question: Question, top: Top, consequents: Consequents, found: Found, counted: Flags) -> Thresholds:
    """Only `counted` families count towards the best K."""
    families, wanted = found.families, top.k
    groups = np.zeros(len(families), np.int64)
    order = criteria(question.by, families["count"], lambda: consequents.contingency(families))
    if top.per_consequent:
        groups = dense_ranks(families["consequent"].astype(np.int64))
        order.insert(0, groups)
    classes = dense_ranks(*order)
    members = np.empty(classes.max(initial=-1) + 1, np.int64)
    members[classes] = np.arange(len(classes))

    rows = np.minimum(rows_of(question, consequents, found, question.lengths.most), np.where(counted, wanted, 0))
    sizes = np.minimum(np.bincount(classes, rows, len(members)), 1 if top.of_levels else wanted)
    class_groups = groups[members]
    before = np.cumsum(sizes) - sizes
    before -= before[np.searchsorted(class_groups, class_groups)]
    at_threshold = np.flatnonzero((before < wanted) & (before + sizes >= wanted))

    threshold_classes = np.full(groups.max(initial=-1) + 1, UNLIMITED)
    threshold_classes[class_groups[at_threshold]] = at_threshold
    threshold_families, shortfalls = np.full(len(threshold_classes), -1), np.zeros(len(threshold_classes))
    threshold_families[class_groups[at_threshold]] = members[at_threshold]
    shortfalls[class_groups[at_threshold]] = wanted - before[at_threshold]
    standing = np.sign(classes - threshold_classes[groups])

    tie_lengths = np.full(len(threshold_classes), UNLIMITED)
    tied, length = np.flatnonzero((standing == 0) & counted), 0
    while len(tied) and not top.of_levels:
        length += 1
        rows = rows_of(question, consequents, Found(families[tied], found.items), length)
        is_met = (np.bincount(groups[tied], rows, len(threshold_classes)) >= shortfalls)[groups[tied]]
        tie_lengths[groups[tied[is_met]]] = length
        tied = tied[~is_met]
    return Thresholds(groups, standing, threshold_families, tie_lengths, shortfalls)


def rows_of(question: Question, consequents: Consequents, found: Found, longest: int) -> Any:
    """Rows in the result, for each family, up to a length that is a mask's beside a one-item consequent."""
    rows = sizes_of(found, Lengths(question.lengths.least, min(longest, question.lengths.most))).rows
    if not consequents.are_ranks:
        beyond_first = consequents.lengths(found.families) - 1
        lengths = found.families["required"] + beyond_first
        rows = np.where(beyond_first > 0, (question.lengths.least <= lengths) & (lengths <= longest), rows)
    return rows


def narrowed(space: Space, goal: Goal, found: Found, thresholds: Thresholds) -> Goal:
    question = space.question
    has_threshold = thresholds.families >= 0
    at_threshold, tie_lengths = (
        found.families[thresholds.families[has_threshold]],
        thresholds.tie_lengths[has_threshold],
    )
    if not len(at_threshold) or question.options.kind == "maximal":  # What is maximal depends on the support.
        return goal
    if not question.can_be_narrowed:
        return goal
    if not question.is_for_rules:
        if at_threshold["count"][0] < goal.min_count:
            return goal
        return goal._replace(min_count=int(at_threshold["count"][0]), tie_length=int(tie_lengths[0]))

    needs = goal.consequents.copy()
    ranks = at_threshold["consequent"].astype(np.int64)
    if not question.options.per_consequent:
        ranks = np.flatnonzero(needs["min_count"] <= space.counts)
    if question.by == "extra_value":
        return narrowed_by_value(space, goal, at_threshold, ranks)
    least, at_best_ties, needs["slope"][ranks], needs["bar"][ranks] = bounds(space, at_threshold, space.counts[ranks])
    is_tight = at_best_ties & (least == at_threshold["count"])
    rises = least >= needs["min_count"][ranks]
    needs["min_count"][ranks[rises]] = least[rises]
    needs["tie_length"][ranks[rises]] = np.where(is_tight, tie_lengths, UNLIMITED)[rises]
    reachable = needs["min_count"][needs["min_count"] <= space.counts]
    return goal._replace(consequents=needs, min_count=int(reachable.min(initial=UNLIMITED)))


def narrowed_by_value(space: Space, goal: Goal, threshold: Records, ranks: Ints) -> Goal:
    """A threshold on the extra value is one on each consequent's leverage, by what that is worth.

    A consequent that loses money gains by being rarer than chance, at best by all that chance would give it. That
    bounds the antecedent's count, and not the rule's.
    """
    assert space.unit_values is not None
    total, needs, values = space.question.baskets, goal.consequents.copy(), space.unit_values[ranks]
    reached, supports = Consequents.of_one_item(space).contingency(threshold).extra_value, space.counts[ranks] / total
    with np.errstate(divide="ignore", invalid="ignore"):
        surplus = reached / np.abs(values)
        surplus = np.nan_to_num(surplus * (1 - np.sign(surplus) * MARGIN) - MARGIN * total, posinf=2 * total, neginf=0)
        least, least_mask = (
            np.ceil(np.nan_to_num(surplus / share).clip(0, 2 * total)).astype(np.int64)
            for share in (1 - supports, supports)
        )
    least = np.where(values < 0, np.where(least_mask > total, UNLIMITED, 1), least)
    needs["min_count"][ranks] = np.maximum(needs["min_count"][ranks], least)
    needs["min_mask_count"][ranks] = least_mask * (values < 0)
    needs["slope"][ranks], needs["bar"][ranks] = supports * (values > 0), np.where(values > 0, surplus, 0)
    reachable = needs[needs["min_count"] <= space.counts]
    min_mask_count = np.maximum(reachable["min_count"], reachable["min_mask_count"]).min(initial=UNLIMITED)
    return goal._replace(
        consequents=needs,
        min_count=int(reachable["min_count"].min(initial=UNLIMITED)),
        min_mask_count=int(min_mask_count),
    )


def bounds(space: Space, threshold: Records, counts: Ints) -> tuple[Ints, Flags, Any, Any]:
    """For consequents with these counts: the least count that could reach the threshold, whether a rule with just
    that count could only tie with it on score, and the slope and bar of a `CONSEQUENT`.

    A longer antecedent at best keeps every basket with the consequent and sheds all others: confidence 1.
    """
    question, total = space.question, space.question.baskets
    exact = np.int64 if total < 2**31 else object
    k, a, c = (
        side.astype(exact)
        for side in (threshold["count"], threshold["mask_count"], space.counts[threshold["consequent"]])
    )
    supports, own = counts / total, counts.astype(exact)
    if question.by == "count":
        return np.broadcast_to(threshold["count"], counts.shape), np.ones(len(counts), np.bool_), 0, 0
    if question.by == "leverage":
        excess, gain = k * total - a * c, total - own  # At best, a rule's excess is its count times `gain`.
        least = np.maximum(-(-excess // np.maximum(gain, 1)), 1)
        least = np.where(gain > 0, least, np.where(excess > 0, UNLIMITED, np.where(excess == 0, k, 1)))
        ties = np.where(gain > 0, least, 0) * gain == excess
        least = np.where(ties & (least < k), least + 1, least)
        is_tie = (ties & (np.where(gain > 0, least, 0) * gain == excess)).astype(np.bool_)
        return np.minimum(least, UNLIMITED).astype(np.int64), is_tie, supports, excess / total - MARGIN * total
    # At best, the confidence is 1, and the lift is total / own.
    best, reached = (a, k) if question.by == "confidence" else (a * c, k * own)
    least = np.where(best > reached, 1, np.where(best == reached, k, UNLIMITED)).astype(np.int64)
    slope = (reached / best).astype(np.float64) * (1 - MARGIN)
    return np.broadcast_to(least, counts.shape), np.broadcast_to(best == reached, counts.shape), slope, 0
