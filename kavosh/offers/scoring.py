"""Read baskets with their ids, and find the best offers for each, a block at a time."""

import functools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
lazy import pyarrow.compute as pc

from kavosh.baskets.descriptions import Descriptions
from kavosh.baskets.dictionary import ItemCounter
from kavosh.baskets.item_codes import ItemCoder, Translation
from kavosh.baskets.item_names import ItemFinder, not_an_item
from kavosh.baskets.recipe import Recipe
from kavosh.baskets.rows import Rows, room_for
from kavosh.common import arrays
from kavosh.common.parallel import in_threads
from kavosh.errors import InputError, OptionError
from kavosh.kernels.types import NO_ID, Ids
from kavosh.layouts.log.rows import group_with_keys, in_groups
from kavosh.layouts.reader import Input, read_piece, read_with_keys
from kavosh.mining.summary import describe_skipped
from kavosh.offers.index import Best, OfferIndex
from kavosh.options.options import Options
from kavosh.results import labels
from kavosh.results.totals import describe_totals
from kavosh.results.writers import Writable
from kavosh.sources.source import Piece

BASKETS_PER_TABLE = 2**17


class Scored(NamedTuple):
    """Without `ids`, baskets go by their number in the input."""

    best: Best
    ids: pa.Array | None


def check_scorable(input: Input, options: Options) -> None:
    if input.source.recipe:
        raise InputError(f"{input.name} holds collapsed baskets with no ids. Make offers from the original input.")
    if input.is_open:
        raise InputError(
            f"{input.name} is a table, but the rules carry no bins for it. Use rules that were made from a table "
            "with these columns and written as Parquet, or pass --like with its .kavosh file."
        )
    check_unweighted(options)


def check_unweighted(options: Options) -> None:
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

    def __init__(
        self, index: OfferIndex, recipe: Recipe, counter: ItemCounter, threads: int, baskets_before: int = 0
    ) -> None:
        self.recipe, self.counter = recipe, counter
        self.index, self.threads, self.baskets_before = index, threads, baskets_before
        self.baskets = self.served = self.offers = 0
        no_ids = arrays.texts([]) if recipe.basket else arrays.to_arrow(np.empty(0, np.int64))
        self.template = index.table(index.best(room_for(0, 0), np.empty(0, np.uint32), 1), no_ids, self.labels())

    def labels(self) -> pa.Array | None:
        """The input's own come before the rules'. A log has been read to its end by the time of its first offer."""
        if not self.recipe.extras.label:
            return self.index.labels
        own = Descriptions(self.counter.dictionary(), self.recipe).labels_of(self.index.texts)
        return labels.in_order_of(self.index.names, self.index.finder.labels | own)

    def tables(self, blocks: Iterable[Scored]) -> Iterator[pa.Table]:
        def named() -> Iterator[tuple[Best, pa.Array]]:
            for best, ids in blocks:
                first, self.baskets = self.baskets_before + self.baskets + 1, self.baskets + len(best.offers)
                self.served += int(np.count_nonzero(best.offers[:, 0] != NO_ID))
                yield best, arrays.to_arrow(np.arange(first, first + len(best.offers))) if ids is None else ids

        ready = likeliest_first(list(named())) if self.index.wish.prospects else named()
        shown = functools.cache(self.labels)
        for table in in_threads(lambda block: self.index.table(*block, shown()), ready, self.threads):
            self.offers += len(table)
            yield table


def likeliest_first(blocks: list[tuple[Best, pa.Array]]) -> Iterator[tuple[Best, pa.Array]]:
    """Baskets with the same chance go by their ids."""
    if not blocks:
        return
    offers, scores = (np.concatenate(column) for column in zip(*(best for best, _ in blocks), strict=True))
    is_text = pa.types.is_string(blocks[0][1].type)
    ids = pa.concat_arrays([each.cast(pa.large_string()) if is_text else each for _, each in blocks])
    blocks.clear()
    keys = pa.Table.from_arrays([arrays.to_arrow(-scores[:, 0]), ids], ["chance", "basket"])
    order = arrays.to_numpy(pc.sort_indices(keys, [(name, "ascending") for name in keys.column_names]))
    for rows in np.split(order, range(BASKETS_PER_TABLE, len(order), BASKETS_PER_TABLE)):
        yield Best(offers[rows], scores[rows]), arrays.take(ids, rows).cast(pa.string() if is_text else ids.type)


def offers_as_they_come(
    blocks: Iterable[Scored], offers: OfferTables, input_name: str, fitting: Sequence[str] = ()
) -> Writable:
    """To be taken once. The counter has the input's items and skipped rows by then, and the parameters are complete.

    `fitting` is the summary of a model that was fitted to this very input, and so tells how that was read.
    """
    index, parameters = offers.index, dict[str, Any](format=offers.index.format, options={})

    counter, recipe = offers.counter, offers.recipe
    parameters |= {"labelled": True} if labels.labels_in(offers.template) is not None else {}

    def tables() -> Iterator[pa.Table]:
        yield from offers.tables(once_exclusions_are_known(blocks, index, counter))
        totals = {"rows": offers.offers, "baskets": offers.baskets, "served": offers.served}
        summary = [f"Read {input_name}: {recipe}.", *describe_skipped(counter.skipped), *recipe.particulars.notes]
        summary = [*(fitting or summary), index.method, *index.notes, describe_totals(index.format, **totals)]
        parameters.update(totals, input=input_name, skipped=dict(+counter.skipped), summary=summary)

    return Writable(offers.template, tables, parameters, offers.threads)
