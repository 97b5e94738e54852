"""The steps from findings to a result, in order."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import pyarrow as pa

from kavosh.common import progress
from kavosh.common.parallel import in_threads
from kavosh.mining.consequents import Consequents
from kavosh.mining.expansion import Expander, Part, by_length
from kavosh.mining.families import join, pick
from kavosh.mining.filters import subsets
from kavosh.mining.filters.rows import row_filter
from kavosh.mining.findings import Findings
from kavosh.mining.finishing.from_itemsets import split_into_rules
from kavosh.mining.guard import Guard
from kavosh.mining.question import Redundancy
from kavosh.mining.search.state import Found
from kavosh.mining.space import Space
from kavosh.mining.topk.cut import cut_to_best
from kavosh.results import ordering


class Kept(NamedTuple):
    """The families that are still in the result."""

    batches: list[Found]
    consequents: Consequents


@dataclass
class Finished:
    """A result whose size is known and allowed. Of its rows, only those that tie at the end of a top-k are built."""

    expander: Expander
    parts: list[Part]
    tied_rows: pa.Table
    rows: int

    def batches(self) -> Iterator[pa.RecordBatch]:
        question, activity = self.expander.question, progress.begin("Building the result", self.rows)
        if question.options.by:
            table = pa.concat_tables([self.expander.table(self.parts), self.tied_rows])
            for part in ordering.best_first(table, question.by, question.baskets, question.options.thread_count):
                yield from part.to_batches()
            return
        for batch in self.expander.batches(self.parts):
            activity.done += len(batch)
            yield batch
        yield from (batch for batch in self.tied_rows.to_batches() if len(batch))

    def table(self) -> pa.Table:
        return pa.Table.from_batches(list(self.batches()) or [self.expander.empty])


def finish(space: Space, findings: Findings, holds_rows: bool = True) -> Finished:
    """Without `holds_rows`, the caller promises to write each batch away as it comes."""
    question = space.question
    kept = Kept(findings.families, Consequents.of_one_item(space))
    if findings.itemsets:
        kept = with_results_of_itemsets(space, kept, findings)
    if question.redundancy:
        kept = without_redundant(space, kept)
    expander = Expander(space, kept.consequents)
    tied_rows = expander.table([])
    if question.top:
        best, tied_rows = cut_to_best(expander, question.top, join(kept.batches))
        kept = kept._replace(batches=[best])
    return sized(expander, kept, tied_rows, Guard(space, holds_rows or bool(question.options.by)))


def with_results_of_itemsets(space: Space, kept: Kept, findings: Findings) -> Kept:
    question = space.question
    if question.is_for_rules:
        rules, consequents = split_into_rules(space, findings)
        return Kept([*kept.batches, rules], consequents)
    itemsets = join(findings.itemsets)
    if question.options.kind in ("closed", "maximal"):
        itemsets = subsets.unextended(itemsets, at_any_count=question.options.kind == "maximal")
    return kept._replace(batches=[itemsets]) if question.redundancy else passing(space, itemsets, kept.consequents)


def without_redundant(space: Space, kept: Kept) -> Kept:
    """The row filters have waited for this step, since a result that fails them may still make another redundant."""
    found, threads = join(kept.batches), space.question.options.thread_count
    activity = progress.begin("Comparing with subsets")
    if space.question.redundancy is Redundancy.PRUNED:
        found = subsets.unpruned(space, found, threads, activity)
    else:
        found = pick(found, subsets.are_generators(found, threads, activity))
    return passing(space, found, kept.consequents)


def passing(space: Space, found: Found, consequents: Consequents) -> Kept:
    return Kept([pick(found, row_filter(space, consequents)(found))], consequents)


def sized(expander: Expander, kept: Kept, tied_rows: pa.Table, guard: Guard) -> Finished:
    question = expander.question
    parts = [
        part for found in kept.batches for part in by_length(question, kept.consequents, found, question.lengths.most)
    ]
    guard.count(len(tied_rows))
    list(in_threads(lambda part: guard.admit(*part), parts, question.options.thread_count))
    return Finished(expander, parts, tied_rows, int(guard.rows))
