"""Turn families into the record batches of a result."""

from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa

from kavosh.baskets.item_codes import typed_names
from kavosh.common import arrays
from kavosh.common.parallel import in_threads
from kavosh.kernels.types import Lists
from kavosh.mining.consequents import Consequents
from kavosh.mining.families import NOTHING, Chunk, Lengths, expand, in_chunks, pick
from kavosh.mining.question import Question
from kavosh.mining.search.state import Found
from kavosh.mining.space import Space
from kavosh.results import labels, tables

CONSEQUENT_NUMBER = "consequent_number"
Part = tuple[Found, Lengths]


class Expander:
    def __init__(self, space: Space, consequents: Consequents) -> None:
        self.space, self.question, self.consequents = space, space.question, consequents
        ranking = space.ranking
        self.names = typed_names(sorted(ranking.names), self.question.dictionary.item_type)
        self.labels = labels.in_order_of(self.names, self.question.descriptions.labels)
        self.code_type = tables.code_type(len(self.names))
        self.codes = np.concatenate([ranking.text_ranks, ranking.text_ranks[space.lacked_targets]]).astype(
            self.code_type
        )
        # Until the two kinds of condition are parted, "lacks X" is the complement of X's code.
        self.mask_codes = np.concatenate([self.codes, ~self.codes])

    @property
    def empty(self) -> pa.RecordBatch:
        no_masks = Lists(np.zeros(1, np.int32), np.empty(0, self.code_type))
        return self._batch(no_masks, Chunk(NOTHING, Lengths(), np.empty(0, np.int64), 0))

    def batches(self, parts: Iterable[Part], numbered: bool = False) -> Iterator[pa.RecordBatch]:
        """With `numbered`, a last column tells each row's consequent."""

        def build(chunk: Chunk) -> pa.RecordBatch:
            batch = self._batch(expand(chunk, self.mask_codes), chunk)
            if not numbered:
                return batch
            numbers = np.repeat(chunk.found.families["consequent"], chunk.rows)
            return batch.append_column(CONSEQUENT_NUMBER, arrays.to_arrow(numbers))

        chunks = (chunk for found, lengths in parts for chunk in in_chunks(found, lengths))
        return in_threads(build, chunks, self.question.options.thread_count)

    def table(self, parts: Iterable[Part], numbered: bool = False) -> pa.Table:
        return pa.Table.from_batches(list(self.batches(parts, numbered)) or [self.empty])

    def _batch(self, masks: Lists, chunk: Chunk) -> pa.RecordBatch:
        return labels.labelled(self._unlabelled(masks, chunk), self.labels)

    def _unlabelled(self, masks: Lists, chunk: Chunk) -> pa.RecordBatch:
        question, families = self.question, chunk.found.families
        counts = np.repeat(families["count"], chunk.rows)
        if not question.is_for_rules:
            return tables.itemset_batch(tables.lists(masks, self.names), counts, question.baskets)

        consequents = np.repeat(families["consequent"].astype(np.int64), chunk.rows)
        sides = {
            "antecedent": tables.lists(masks, self.names),
            "consequent": self._consequent_lists(consequents),
        }
        if question.options.absent:
            present, absent = tables.part_of(masks, masks.items >= 0), tables.part_of(masks, masks.items < 0)
            sides["antecedent"] = tables.lists(present, self.names)
            sides["antecedent_absent"] = tables.lists(Lists(absent.offsets, ~absent.items), self.names)
            lacks = (len(self.names) <= consequents) & (consequents < len(self.space.counts))
            sides["consequent_absent"] = arrays.to_arrow(lacks)
        mask_counts = np.repeat(families["mask_count"], chunk.rows)
        table = self.consequents.contingency_of(counts, mask_counts, consequents)
        return tables.rule_batch(sides, table, question.options.measures)

    def _consequent_lists(self, numbers: np.ndarray) -> pa.Array:
        if self.consequents.are_ranks:
            return tables.lists(Lists(np.arange(len(numbers) + 1, dtype=np.int32), self.codes[numbers]), self.names)
        rows = self.consequents.rows
        return arrays.take(
            tables.lists(Lists(rows.offsets.astype(np.int32), self.codes[rows.items]), self.names), numbers
        )


def by_length(question: Question, consequents: Consequents, found: Found, longest: int) -> Iterator[Part]:
    """Families with the lengths to expand them to. A longer consequent leaves less room for its mask."""
    least, longest = question.lengths.least, min(longest, question.lengths.most)
    if consequents.are_ranks:
        yield found, Lengths(least, longest)
        return
    beyond_first = consequents.lengths(found.families) - 1
    for extra in np.unique(beyond_first).tolist():
        yield pick(found, beyond_first == extra), Lengths(least - extra, longest - extra)
