"""The Mapper layer, for every job that has one: a split's baskets become collapsed rows of ranks."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator

import numpy as np

from kavosh import arrays
from kavosh.conversion.catalogue import Catalogue, Translation
from kavosh.conversion.dictionary import Dictionary, Tally
from kavosh.conversion.keys import Ranking
from kavosh.engine import rows as engine
from kavosh.engine.rows import Rows
from kavosh.engine.tags import hashes_of
from kavosh.engine.types import Ids
from kavosh.errors import InputError
from kavosh.mapreduce.blocks import Block
from kavosh.mapreduce.job import BlockJob
from kavosh.mapreduce.splits import baskets_of
from kavosh.mining.plan import Plan
from kavosh.reading.cells import buffers_of

ITEM_CHECKSUM = "checksum of the items"


class MapperLayer:
    def __init__(self, job: BlockJob, ranking: Ranking) -> None:
        self.job, self.rows = job, 0
        self.tally = Tally(Catalogue(job.spec.recipe.ignore_case))
        self.ranks = Translation(self.tally.catalogue, ranking.ranks_by_identity(job.spec.recipe.ignore_case)).so_far

    def collapsed(self, convert: Callable[[Rows, Ids], Rows], ranks: int, target: int | None = None) -> Iterator[Rows]:
        """`convert` makes Rule-Keys of this many ranks. The mapper store collapses them, if there is one."""
        keys = (convert(baskets, self.ranks()) for baskets in baskets_of(self.job, self.tally))
        collapsed: Iterator[Rows] = (engine.collapse(rows, only_if_it_pays=True) for rows in keys)
        if "mapper_store" in self.job.spec.servers:
            from kavosh.stores.mapper_store import collapse_in

            collapsed = collapse_in(self.job.server("mapper_store"), keys, ranks, target)
        for rows in collapsed:
            self.rows += rows.size
            yield rows

    def receipt(self) -> Block:
        counters = {"baskets": self.tally.dictionary().baskets, "collapsed rows": self.rows}
        for name, amount in counters.items():
            self.job.count(name, amount)
        return Block("receipt", counters | {ITEM_CHECKSUM: checksum_of(self.tally.dictionary())})


def checksum_of(dictionary: Dictionary) -> int:
    """The checksums of any parts of an input add up to that of the whole. It changes with nearly any item's count."""
    folded = arrays.texts([name.casefold() for name in dictionary.names])
    marks = hashes_of(buffers_of(folded)) >> np.uint64(48)
    return int(np.dot(marks.astype(object), dictionary.counts.astype(object)))


def check_unchanged(plan: Plan, receipts: Iterable[Block]) -> dict[str, int]:
    """Given the receipts of a later job's mappers. Returns what they counted."""
    counted = Counter[str]()
    for receipt in receipts:
        counted.update(receipt.facts)
    dictionary = plan.dictionary
    expected = dictionary.baskets - dictionary.unseen, checksum_of(dictionary)
    if (counted["baskets"], counted.pop(ITEM_CHECKSUM, 0)) != expected:
        raise InputError("The input changed while the job ran. Run it again once the input is complete.")
    return dict(counted)
