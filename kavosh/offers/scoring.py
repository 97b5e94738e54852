"""Read baskets with their ids, and find the best offers for each, a block at a time."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from kavosh.baskets.dictionary import ItemCounter
from kavosh.baskets.item_codes import ItemCoder, Translation
from kavosh.baskets.item_names import ItemFinder, not_an_item
from kavosh.baskets.recipe import Recipe
from kavosh.baskets.rows import Rows
from kavosh.common import arrays
from kavosh.common.parallel import in_threads
from kavosh.common.phrases import counted
from kavosh.errors import InputError, OptionError
from kavosh.kernels.types import Ids
from kavosh.layouts.log.rows import group_with_keys, in_groups
from kavosh.layouts.reader import Input, read_piece, read_with_keys
from kavosh.mining.summary import describe_skipped
from kavosh.offers.index import OfferIndex
from kavosh.options.options import Options
from kavosh.results.totals import describe_offers
from kavosh.results.writers import Writable
from kavosh.sources.source import Piece


class Scored(NamedTuple):
    """Without `ids`, baskets go by their number in the input."""

    best: Ids
    ids: pa.Array | None


def check_scorable(input: Input, options: Options) -> None:
    if input.source.recipe:
        raise InputError(f"{input.name} holds collapsed baskets with no ids. Make offers from the original input.")
    if input.is_open:
        raise InputError(
            f"{input.name} is a table, but the rules carry no bins for it. Use rules that were mined from a table "
            "with these columns and written as Parquet, or pass --like with its .kavosh file."
        )
    if options.weight is not None or options.population:
        raise OptionError("Each basket gets its own offers, so --weight and --population have no meaning here.")


class Scorer:
    def __init__(self, index: OfferIndex, recipe: Recipe, n: int) -> None:
        self.index, self.n = index, n
        self.recipe = replace(recipe, ignore_case=index.ignore_case)
        self.counter = ItemCounter(ItemCoder(index.ignore_case))
        self._codes = Translation(self.counter.coder, index.code_of)

    def score(self, rows: Rows, ids: pa.Array | None) -> Scored:
        self.counter.add_rows(rows)
        return Scored(self.index.best(rows, self._codes.so_far(), self.n), ids)

    def score_entries(self, entries: Ids) -> Scored:
        return self.score(*group_with_keys(entries, self.recipe, self.counter.coder))

    def score_piece(self, piece: Piece) -> Scored:
        if not self.recipe.basket:
            return self.score(read_piece(piece, self.recipe, self.counter.coder), None)
        return self.score(*read_with_keys(piece, self.recipe, self.counter.coder))

    def score_all(self, pieces: Iterable[Piece], threads: int, budget: int) -> Iterator[Scored]:
        if self.recipe.layout == "log":
            return in_groups(self.score_entries, pieces, self.recipe, self.counter, threads, budget // 3)
        return in_threads(self.score_piece, pieces, threads)


def once_exclusions_are_known(blocks: Iterable[Scored], index: OfferIndex, counter: ItemCounter) -> Iterator[Scored]:
    """Hold the offers back until each excluded name that is in no rule has turned up in the input: it may be a slip."""
    unknown, held, names_checked = index.unmatched, [], 0
    for block in blocks:
        held.append(block)
        if unknown and len(counter.coder.names) > names_checked:
            names_checked = len(counter.coder.names)
            finder = ItemFinder([*index.texts, *counter.coder.names], index.recipe)
            unknown = [given for given in unknown if finder.find(given)[1]]
        if not unknown:
            yield from held
            held.clear()
    if unknown:
        counter.coder.codes(index.texts)
        raise not_an_item("--exclude", unknown[0], counter.dictionary(), index.recipe)


class OfferTables:
    """Turns scored blocks into tables, numbering the baskets and keeping the totals."""

    def __init__(self, index: OfferIndex, has_ids: bool, threads: int, baskets_before: int = 0) -> None:
        self.index, self.threads, self.baskets_before = index, threads, baskets_before
        self.baskets = self.served = self.offers = 0
        no_ids = arrays.texts([]) if has_ids else arrays.to_arrow(np.empty(0, np.int64))
        self.template = index.table(np.empty((0, 1), np.uint32), no_ids)

    def tables(self, blocks: Iterable[Scored]) -> Iterator[pa.Table]:
        def named() -> Iterator[tuple[Ids, pa.Array]]:
            for best, ids in blocks:
                first, self.baskets = self.baskets_before + self.baskets + 1, self.baskets + len(best)
                yield best, arrays.to_arrow(np.arange(first, first + len(best))) if ids is None else ids

        for table in in_threads(lambda block: self.index.table(*block), named(), self.threads):
            self.offers += len(table)
            self.served += int(np.count_nonzero(arrays.to_numpy(table["rank"]) == 1))
            yield table


def offers_as_they_come(
    blocks: Iterable[Scored], offers: OfferTables, counter: ItemCounter, input_name: str, recipe: Recipe
) -> Writable:
    """To be taken once. `counter` has the input's items and skipped rows by then, and the parameters are complete."""
    index, parameters = offers.index, dict[str, Any](format="recommendations", options={})

    def tables() -> Iterator[pa.Table]:
        yield from offers.tables(once_exclusions_are_known(blocks, index, counter))
        totals = {"rows": offers.offers, "baskets": offers.baskets, "served": offers.served}
        summary = [f"Read {input_name}: {recipe}.", *describe_skipped(counter.skipped), *recipe.particulars.notes]
        summary += [f"Ranked by {index.offering.by}, from {counted(len(index.rules), 'rule')}."]
        summary += [describe_offers(**totals)]
        parameters.update(totals, input=input_name, skipped=dict(+counter.skipped), summary=summary)

    return Writable(offers.template, tables, parameters, offers.threads)
