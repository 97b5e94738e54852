"""Turn families into the record batches of a result."""

from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa

from kavosh import arrays
from kavosh.engine.families import NOTHING, Chunk, Lengths, Masks, expand, in_chunks
from kavosh.engine.state import Found
from kavosh.mining.consequents import Consequents
from kavosh.mining.plan import Plan
from kavosh.parallel import in_threads
from kavosh.results import tables
from kavosh.results.contingency import Contingency

CONSEQUENT_NUMBER = "consequent_number"


class Expander:
    def __init__(self, plan: Plan, consequents: Consequents) -> None:
        self.plan, self.consequents = plan, consequents
        ranking = plan.ranking
        self.names = tables.typed_names(sorted(ranking.names), plan.dictionary.item_type)
        self.id_type = tables.id_type(len(self.names))
        self.ids = np.concatenate([ranking.text_ranks, ranking.text_ranks[plan.lacked_targets]]).astype(self.id_type)
        # Until the two kinds of condition are parted, "lacks X" is the complement of X's id.
        self.mask_ids = np.concatenate([self.ids, ~self.ids])

    @property
    def empty(self) -> pa.RecordBatch:
        no_masks = Masks(np.zeros(1, np.int32), np.empty(0, self.id_type))
        return self._batch(no_masks, Chunk(NOTHING, Lengths(), np.empty(0, np.int64), 0))

    def batches(self, parts: Iterable[tuple[Found, Lengths]], numbered: bool = False) -> Iterator[pa.RecordBatch]:
        """With `numbered`, a last column tells each row's consequent."""

        def build(chunk: Chunk) -> pa.RecordBatch:
            batch = self._batch(expand(chunk, self.mask_ids), chunk)
            if not numbered:
                return batch
            numbers = np.repeat(chunk.found.families["consequent"], chunk.rows)
            return batch.append_column(CONSEQUENT_NUMBER, arrays.to_arrow(numbers))

        chunks = (chunk for found, lengths in parts for chunk in in_chunks(found, lengths))
        return in_threads(build, chunks, self.plan.options.thread_count)

    def table(self, parts: Iterable[tuple[Found, Lengths]], numbered: bool = False) -> pa.Table:
        return pa.Table.from_batches(list(self.batches(parts, numbered)) or [self.empty])

    def _batch(self, masks: Masks, chunk: Chunk) -> pa.RecordBatch:
        plan, families = self.plan, chunk.found.families
        counts = np.repeat(families["count"], chunk.rows)
        if not plan.for_rules:
            return tables.itemset_batch(tables.lists(masks, self.names), counts, plan.baskets)

        consequents = np.repeat(families["consequent"].astype(np.int64), chunk.rows)
        sides = {
            "antecedent": tables.lists(masks, self.names),
            "consequent": self._consequent_lists(consequents),
        }
        if plan.options.absent:
            present, absent = tables.part_of(masks, masks.items >= 0), tables.part_of(masks, masks.items < 0)
            sides["antecedent"] = tables.lists(present, self.names)
            sides["antecedent_absent"] = tables.lists(Masks(absent.offsets, ~absent.items), self.names)
            lacks = (len(self.names) <= consequents) & (consequents < len(plan.counts))
            sides["consequent_absent"] = arrays.to_arrow(lacks)
        mask_counts = np.repeat(families["mask_count"], chunk.rows)
        table = Contingency(counts, mask_counts, self.consequents.rows.weights[consequents], plan.baskets)
        return tables.rule_batch(sides, table, plan.options.measures)

    def _consequent_lists(self, numbers: np.ndarray) -> pa.Array:
        if not self.plan.splits_itemsets:
            return tables.lists(Masks(np.arange(len(numbers) + 1, dtype=np.int32), self.ids[numbers]), self.names)
        rows = self.consequents.rows
        return arrays.take(
            tables.lists(Masks(rows.offsets.astype(np.int32), self.ids[rows.items]), self.names), numbers
        )
