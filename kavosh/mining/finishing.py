"""The finishing step: whatever needs the results of every node. It never reads the input."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from kavosh import arrays, progress
from kavosh.engine.families import Lengths, join, pick
from kavosh.engine.state import Found
from kavosh.mining import filters
from kavosh.mining.consequents import Consequents
from kavosh.mining.expansion import CONSEQUENT_NUMBER, Expander
from kavosh.mining.floors import find_floors
from kavosh.mining.guard import Guard
from kavosh.mining.longer_consequents import split_into_rules
from kavosh.mining.plan import Plan
from kavosh.mining.rule_node import Harvest
from kavosh.parallel import in_threads
from kavosh.results import ordering

Part = tuple[Found, Lengths]


@dataclass
class Finished:
    """A result whose size is known and allowed, and whose rows are not yet built."""

    expander: Expander
    parts: list[Part]
    last_rows: pa.Table
    rows: int

    def batches(self) -> Iterator[pa.RecordBatch]:
        plan, stage = self.expander.plan, progress.begin("Building the result", self.rows)
        if plan.options.by:
            table = pa.concat_tables([self.expander.table(self.parts), self.last_rows])
            for part in ordering.best_first(table, plan.by, plan.baskets, plan.options.thread_count):
                yield from part.to_batches()
            return
        for batch in self.expander.batches(self.parts):
            stage.done += len(batch)
            yield batch
        yield from (batch for batch in self.last_rows.to_batches() if len(batch))

    def table(self) -> pa.Table:
        return pa.Table.from_batches(list(self.batches()) or [self.expander.empty])


def finish(plan: Plan, harvest: Harvest, holds_rows: bool = True) -> Finished:
    """Without `holds_rows`, the caller promises to write each batch away as it comes."""
    options, threads = plan.options, plan.options.thread_count
    guard = Guard(plan, holds_rows or bool(options.by))
    batches, consequents = harvest.batches, Consequents.of_one_item(plan)
    if plan.splits_itemsets:
        longer, consequents = split_into_rules(plan, harvest.itemsets, harvest.itemset_floor, Guard(plan))
        batches = [*batches, longer]
    elif plan.is_from_itemsets:
        batches = [filters.keep_unextended(plan, join(harvest.itemsets))]
    if plan.compares_subsets:
        batches = [filters.keep_unmatched(plan, join(batches), threads)]
    if plan.compares_subsets or plan.splits_itemsets or plan.is_from_itemsets:
        passes = filters.row_filter(plan, consequents)
        batches = [pick(found, passes(found)) for found in batches]

    expander = Expander(plan, consequents)
    last_rows = expander.table([])
    if plan.is_top:
        found, last_rows = cut_to_best(plan, expander, join(batches))
        batches = [found]
    parts = [part for found in batches for part in by_length(plan, consequents, found, plan.lengths.most)]
    guard.count(len(last_rows))
    list(in_threads(lambda part: guard.admit(*part), parts, threads))
    return Finished(expander, parts, last_rows, int(guard.rows))


def by_length(plan: Plan, consequents: Consequents, found: Found, longest: int) -> Iterator[Part]:
    """Families with the lengths to expand them to. A longer consequent leaves less room for its mask."""
    longest = min(longest, plan.lengths.most)
    if not plan.splits_itemsets:
        yield found, Lengths(plan.lengths.least, longest)
        return
    beyond_first = consequents.lengths(found.families) - 1
    for extra in np.unique(beyond_first).tolist():
        yield pick(found, beyond_first == extra), Lengths(plan.lengths.least - extra, longest - extra)


def cut_to_best(plan: Plan, expander: Expander, found: Found) -> tuple[Found, pa.Table]:
    """The families wholly among the best, and the rows that ties at the floor contribute."""
    consequents = expander.consequents
    floors = find_floors(plan, consequents, found, np.ones(len(found.families), np.bool_), plan.best_wanted)
    if plan.options.top_levels:
        return pick(found, floors.standing <= 0), expander.table([])

    # Only the ties are sorted by their text, and each group takes as many as it falls short by.
    tied = np.flatnonzero(floors.standing == 0)
    tie_lengths = floors.tie_lengths[floors.groups[tied]]
    guard = Guard(plan)
    parts: list[Part] = []
    for length in np.unique(tie_lengths).tolist():
        parts += by_length(plan, consequents, pick(found, tied[tie_lengths == length]), length)
    for part, lengths in parts:
        guard.admit(part, lengths, is_final=False)
    ties = expander.table(parts, numbered=True)
    ties = pa.concat_tables(ordering.best_first(ties, plan.by, plan.baskets, plan.options.thread_count))
    groups = np.zeros(len(ties), np.int64)
    if plan.options.per_consequent and len(ties):
        groups = np.searchsorted(np.unique(found.families["consequent"]), arrays.to_numpy(ties[CONSEQUENT_NUMBER]))
    order = np.argsort(groups, kind="stable")
    places = np.arange(len(order)) - np.searchsorted(groups[order], groups[order])
    taken = arrays.take(ties, order[places < floors.shortfalls[groups[order]]])
    above = Found(found.families.take(np.flatnonzero(floors.standing < 0)), found.items)
    return above, taken.select(expander.empty.column_names)
