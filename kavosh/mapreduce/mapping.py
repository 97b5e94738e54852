"""The Mapper layer, for every job that has one: a split's baskets become collapsed rows of ranks."""

from collections.abc import Callable, Iterator

from kavosh.conversion.catalogue import Catalogue, Translation
from kavosh.conversion.dictionary import Tally
from kavosh.conversion.keys import Ranking
from kavosh.engine import rows as engine
from kavosh.engine.rows import Rows
from kavosh.engine.types import Ids
from kavosh.errors import InputError
from kavosh.mapreduce.blocks import Block
from kavosh.mapreduce.job import BlockJob
from kavosh.mapreduce.splits import baskets_of
from kavosh.mining.plan import Plan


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
        return Block("receipt", counters)


def check_unchanged(plan: Plan, baskets: int) -> None:
    """Given the baskets that the mappers of a later job read."""
    if baskets != (counted := plan.dictionary.baskets - plan.dictionary.unseen):
        raise InputError(
            f"The input changed while the job ran, from {counted:,} baskets to {baskets:,}. "
            "Run it again once the input is complete."
        )
