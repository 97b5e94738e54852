"""Rules made from counted itemsets: those with longer consequents, which need counts from every node, and all
those of the other algorithms."""

from itertools import pairwise

import numpy as np

from kavosh.baskets.rows import Rows, concatenate, shape_of
from kavosh.common import arrays
from kavosh.common.parallel import in_threads, interruptibly
from kavosh.kernels.types import Records
from kavosh.mining.consequents import Consequents
from kavosh.mining.families import NOTHING, join, pick
from kavosh.mining.filters import trie
from kavosh.mining.filters.rows import row_filter
from kavosh.mining.findings import Findings
from kavosh.mining.finishing import splitting
from kavosh.mining.guard import Guard
from kavosh.mining.search.state import Found
from kavosh.mining.space import Space

# An itemset of k items has fewer than 2**k rules.
ITEMSETS_PER_CALL, RULES_PER_CALL = 2**11, 2**20
# The most that a rule takes up until it is a family.
BYTES_PER_RULE = 128


def split_into_rules(space: Space, findings: Findings) -> tuple[Found, Consequents]:
    question, guard, itemsets = space.question, Guard(space), join(findings.itemsets)
    itemsets = pick(itemsets, itemsets.families["count"] >= findings.itemset_threshold)
    if not len(itemsets.families):
        return NOTHING, Consequents.of_one_item(space)
    tree = interruptibly(lambda: trie.build(itemsets))
    numerator, denominator = question.least_confidence(np.zeros(1, np.int64))
    sides = splitting.Sides(
        may_condition=np.tile(space.may_condition, 2),
        may_follow=np.pad(space.may_follow, (0, len(space.counts))),
        least=findings.shortest_consequent,
        most=question.options.max_consequent,
        numerator=int(numerator[0]),
        denominator=int(denominator[0]),
    )
    counts, lengths = itemsets.families["count"], itemsets.families["required"]

    def split(run: tuple[int, int]) -> Records:
        splits = splitting.split(tree, sides, *run)
        if question.options.min_lift:
            numerators, denominators = (
                side.astype(object) for side in question.least_confidence(counts[splits["consequent"]])
            )
            splits = splits[splits["count"] * denominators >= numerators * counts[splits["antecedent"]]]
        if not question.redundancy:  # Or a rule that fails here may still outdo one that does not.
            splits = splits[
                lengths[splits["antecedent"]] + lengths[splits["consequent"]] >= question.options.min_length
            ]
            if question.options.include or question.options.alpha or question.has_kin:
                rules, consequents = as_rules(space, itemsets, splits)
                splits = splits[row_filter(space, consequents)(rules)]
            if not question.top:
                guard.count(len(splits))
        guard.hold(len(splits) * BYTES_PER_RULE)
        return splits

    most_rules = np.clip(2.0 ** np.minimum(lengths, 62), RULES_PER_CALL // ITEMSETS_PER_CALL, RULES_PER_CALL)
    cuts = np.flatnonzero(np.diff(np.cumsum(most_rules) // RULES_PER_CALL)) + 1
    runs = pairwise([0, *cuts.tolist(), len(counts)])
    return as_rules(space, itemsets, np.concatenate(list(in_threads(split, runs, question.options.thread_count))))


def as_rules(space: Space, itemsets: Found, splits: Records) -> tuple[Found, Consequents]:
    used, numbers = np.unique(splits["consequent"], return_inverse=True)
    longer = pick(itemsets, used)
    table = Rows(arrays.offsets_of(longer.families["required"]), longer.items, np.array(longer.families["count"]))
    rules = pick(itemsets, splits["antecedent"])
    rules.families["count"], rules.families["consequent"] = splits["count"], len(space.counts) + numbers
    parts = [Consequents.of_one_item(space).rows, table]
    return rules, Consequents.of_itemsets(space, concatenate(parts, *shape_of(parts)))
