"""Rules made from counted itemsets: those with longer consequents, which need counts from every node, and all
those of the other algorithms."""

from itertools import pairwise

import numpy as np

from kavosh import arrays
from kavosh.engine import splitting, trie
from kavosh.engine.families import NOTHING, join, pick
from kavosh.engine.rows import Rows, concatenate, shape_of
from kavosh.engine.state import Found
from kavosh.engine.types import Records
from kavosh.mining import filters
from kavosh.mining.consequents import Consequents
from kavosh.mining.guard import Guard
from kavosh.mining.plan import Plan
from kavosh.parallel import in_threads, interruptibly

# An itemset of k items has fewer than 2**k rules.
ITEMSETS_PER_CALL, RULES_PER_CALL = 2**11, 2**20
# The most that a rule takes up until it is a family.
BYTES_PER_RULE = 128


def split_into_rules(plan: Plan, batches: list[Found], floor: int, guard: Guard) -> tuple[Found, Consequents]:
    itemsets = join(batches)
    itemsets = pick(itemsets, itemsets.families["count"] >= floor)
    if not len(itemsets.families):
        return NOTHING, Consequents.of_one_item(plan)
    tree = interruptibly(lambda: trie.build(itemsets))
    numerator, denominator = plan.least_confidence(np.zeros(1, np.int64))
    sides = splitting.Sides(
        may_condition=np.tile(plan.may_condition, 2),
        may_follow=np.pad(plan.may_follow, (0, len(plan.counts))),
        least=1 if plan.is_from_itemsets else 2,
        most=plan.options.max_consequent,
        numerator=int(numerator[0]),
        denominator=int(denominator[0]),
    )
    counts, lengths = itemsets.families["count"], itemsets.families["required"]

    def split(run: tuple[int, int]) -> Records:
        splits = splitting.split(tree, sides, *run)
        if plan.options.min_lift:
            numerators, denominators = (
                side.astype(object) for side in plan.least_confidence(counts[splits["consequent"]])
            )
            splits = splits[splits["count"] * denominators >= numerators * counts[splits["antecedent"]]]
        if not plan.compares_subsets:  # Or a rule that fails here may still outdo one that does not.
            splits = splits[lengths[splits["antecedent"]] + lengths[splits["consequent"]] >= plan.options.min_length]
            if plan.options.include or plan.options.alpha:
                rules, consequents = as_rules(plan, itemsets, splits)
                splits = splits[filters.row_filter(plan, consequents)(rules)]
            if not plan.is_top:
                guard.count(len(splits))
        guard.hold(len(splits) * BYTES_PER_RULE)
        return splits

    most_rules = np.clip(2.0 ** np.minimum(lengths, 62), RULES_PER_CALL // ITEMSETS_PER_CALL, RULES_PER_CALL)
    cuts = np.flatnonzero(np.diff(np.cumsum(most_rules) // RULES_PER_CALL)) + 1
    runs = pairwise([0, *cuts.tolist(), len(counts)])
    return as_rules(plan, itemsets, np.concatenate(list(in_threads(split, runs, plan.options.thread_count))))


def as_rules(plan: Plan, itemsets: Found, splits: Records) -> tuple[Found, Consequents]:
    used, numbers = np.unique(splits["consequent"], return_inverse=True)
    longer = pick(itemsets, used)
    table = Rows(arrays.offsets_of(longer.families["required"]), longer.items, np.array(longer.families["count"]))
    rules = pick(itemsets, splits["antecedent"])
    rules.families["count"], rules.families["consequent"] = splits["count"], len(plan.counts) + numbers
    parts = [Consequents.of_one_item(plan).rows, table]
    return rules, Consequents(concatenate(parts, *shape_of(parts)), plan.baskets)
