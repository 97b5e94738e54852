"""Rules made from counted itemsets: those with longer consequents, which need counts from every node, and all
those of the other algorithms."""

import numpy as np

from kavosh import arrays
from kavosh.engine import splitting, trie
from kavosh.engine.families import NOTHING, join, pick
from kavosh.engine.rows import Rows, concatenate, shape_of
from kavosh.engine.state import Found
from kavosh.engine.types import Records
from kavosh.mining.consequents import Consequents
from kavosh.mining.guard import Guard
from kavosh.mining.plan import Plan
from kavosh.parallel import in_threads, interruptibly

ITEMSETS_PER_CALL = 2**11
# The most that a rule takes up until it is a family.
BYTES_PER_RULE = 128


def split_into_rules(plan: Plan, batches: list[Found], floor: int, guard: Guard) -> tuple[Found, Consequents]:
    itemsets = join(batches)
    itemsets = pick(itemsets, itemsets.families["count"] >= floor)
    singles = Consequents.of_one_item(plan)
    if not len(itemsets.families):
        return NOTHING, singles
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
    size, counts = len(itemsets.families), itemsets.families["count"]

    def split(first: int) -> Records:
        splits = splitting.split(tree, sides, first, min(first + ITEMSETS_PER_CALL, size))
        if plan.options.min_lift:
            numerators, denominators = (
                side.astype(object) for side in plan.least_confidence(counts[splits["consequent"]])
            )
            splits = splits[splits["count"] * denominators >= numerators * counts[splits["antecedent"]]]
        guard.hold(len(splits) * BYTES_PER_RULE)
        return splits

    splits = np.concatenate(list(in_threads(split, range(0, size, ITEMSETS_PER_CALL), plan.options.thread_count)))
    used, numbers = np.unique(splits["consequent"], return_inverse=True)
    longer = pick(itemsets, used)
    table = Rows(arrays.offsets_of(longer.families["required"]), longer.items, np.array(longer.families["count"]))
    rules = pick(itemsets, splits["antecedent"])
    rules.families["count"], rules.families["consequent"] = splits["count"], len(plan.counts) + numbers
    parts = [singles.rows, table]
    return rules, Consequents(concatenate(parts, *shape_of(parts)), plan.baskets)
