"""The filters that the search cannot apply alone. Rule nodes and the finishing step share them."""

from collections.abc import Callable

import numpy as np

from kavosh import arrays, progress
from kavosh.engine import trie
from kavosh.engine.families import pick
from kavosh.engine.state import Found
from kavosh.engine.types import Flags
from kavosh.mining.consequents import Consequents
from kavosh.mining.plan import Plan
from kavosh.mining.significance import significance_test
from kavosh.parallel import in_threads, interruptibly

RESULTS_PER_CALL = 2**13


def holds_included(plan: Plan, found: Found) -> Flags:
    included = np.zeros(2 * len(plan.counts), np.bool_)
    included[: len(plan.counts)] = plan.by_rank(plan.roles.included)
    held_before = arrays.offsets_of(included[found.items])
    starts = found.families["start"]
    return held_before[starts + found.families["required"]] - held_before[starts] == plan.roles.included.sum()


def keep_unmatched(plan: Plan, found: Found, threads: int, is_quiet: bool = False) -> Found:
    """The generators, or the rules that survive pruning. `found` must hold whatever could outdo them."""
    if plan.for_rules and plan.options.include and not plan.pinned:
        found = pick(found, holds_included(plan, found))
    return pick(found, are_unmatched(plan, found, threads, is_quiet))


def are_unmatched(plan: Plan, found: Found, threads: int, is_quiet: bool) -> Flags:
    size, longest = len(found.families), int(found.families["required"].max(initial=0))
    tree = interruptibly(lambda: trie.build(found))
    kept = np.empty(size, np.bool_)
    stage = (progress.Stage if is_quiet else progress.begin)("Comparing with subsets", size)

    def mark(first: int) -> None:
        last = min(first + RESULTS_PER_CALL, size)
        if plan.for_rules:
            trie.mark_unpruned(tree, first, last, np.empty((longest + 1, 2), np.int64), kept)
        else:
            trie.mark_generators(tree, first, last, np.zeros(longest, np.bool_), kept)
        stage.done += last - first

    list(in_threads(mark, range(0, size, RESULTS_PER_CALL), threads))
    return kept


def keep_unextended(plan: Plan, itemsets: Found) -> Found:
    """The closed or the maximal sets among all the frequent ones, if either was asked for."""
    if plan.options.kind not in ("closed", "maximal"):
        return itemsets
    kept = np.ones(len(itemsets.families), np.bool_)
    left_out = np.zeros(int(itemsets.families["required"].max(initial=0)), np.bool_)
    interruptibly(lambda: trie.unmark_extended(trie.build(itemsets), plan.options.kind == "maximal", left_out, kept))
    return pick(itemsets, kept)


def row_filter(plan: Plan, consequents: Consequents) -> Callable[[Found], Flags]:
    """A function that says which families pass the filters that look at one row at a time."""
    options, is_significant = plan.options, significance_test(plan)

    def passes(found: Found) -> Flags:
        families = found.families
        passing = (
            holds_included(plan, found) if options.include and not plan.pinned else np.ones(len(families), np.bool_)
        )
        if options.alpha:
            lengths = families["required"] + consequents.lengths(families)
            passing &= is_significant(consequents.contingency(families), lengths)
        return passing

    return passes
