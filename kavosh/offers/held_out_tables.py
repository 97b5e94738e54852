"""A table's bins are learned too, so it is divided for a backtest before its numbers are binned."""

from dataclasses import replace

import numpy as np

from kavosh.baskets import cells
from kavosh.baskets.converted import Converted
from kavosh.baskets.dictionary import ItemCounter
from kavosh.baskets.item_codes import ItemCoder
from kavosh.baskets.periods import FUTURE
from kavosh.baskets.recipe import Attribute, Recipe
from kavosh.baskets.rows import GOLDEN_RATIO, concatenate, shape_of, taken
from kavosh.baskets.rule_keys import Ranking
from kavosh.baskets.spool import Parts
from kavosh.baskets.tags import hashes_of
from kavosh.common import arrays
from kavosh.kernels.types import Flags, Words
from kavosh.layouts.filtering import without_views
from kavosh.layouts.reader import Input, rows_of_columns
from kavosh.layouts.table import numbers, profile
from kavosh.layouts.times import periods_in
from kavosh.offers.holding_out import MOST_HELD_OUT, Divided, for_training
from kavosh.options.options import Options
from kavosh.sources.source import Piece


def binned_by_the_past(input: Input, options: Options) -> Input:
    pieces = input.pieces("Profiling columns", options.thread_count)
    parts = [(piece, periods_in(piece, input.recipe) != FUTURE) for piece in pieces]
    return replace(input, recipe=with_edges_from(parts, input.recipe, options))


def at_random_before_binning(input: Input, options: Options, share: float, generator: np.random.Generator) -> Divided:
    pieces, counter = (
        list(input.pieces("Reading", options.thread_count)),
        ItemCounter(ItemCoder(input.recipe.ignore_case)),
    )
    weights = [rows_of_columns(piece, input.recipe, ItemCoder()).weights for piece in pieces]
    # Equal rows may change places, so this order owes nothing to the input's.
    order = np.lexsort(
        (copies := np.concatenate(weights), np.concatenate([row_hashes(piece, input.recipe) for piece in pieces]))
    )
    held_out = np.empty_like(copies)
    held_out[order] = generator.binomial(copies[order], min(share, MOST_HELD_OUT / max(int(copies.sum()), 1)))
    are_kept = np.split(copies > held_out, np.cumsum(list(map(len, weights)))[:-1])
    recipe = with_edges_from(list(zip(pieces, are_kept, strict=True)), input.recipe, options)

    parts = [rows_of_columns(piece, recipe, counter.coder) for piece in pieces]
    counter.add_rows(rows := concatenate(parts, *shape_of(parts)))
    ranking = Ranking.of(dictionary := counter.dictionary())
    rows = rows._replace(items=ranking.ranks_by_code(len(dictionary.names))[rows.items])
    whole = Converted(input.name, recipe, dictionary.within(options.population), Parts(0), options, input.files)
    empty = int(generator.binomial(whole.dictionary.unseen, 1 - share))
    training = for_training(
        whole, f"a random part of {input.name}", ranking.names, rows._replace(weights=copies - held_out), empty
    )
    return Divided(training, taken(rows._replace(weights=held_out), order[held_out[order] > 0]))


def row_hashes(piece: Piece, recipe: Recipe) -> Words:
    hashes = np.zeros(1, np.uint64)
    for column in piece.read([each.name for each in recipe.attributes]):
        values, places = numbers.encode(column)
        hashes = (hashes + hashes_of(cells.buffers_of(values))[places]) * GOLDEN_RATIO
    return hashes


def with_edges_from(parts: list[tuple[Piece, Flags]], recipe: Recipe, options: Options) -> Recipe:
    """From the flagged rows of each piece."""

    def binned(attribute: Attribute) -> Attribute:
        columns = (
            without_views(piece.read([attribute.name])[0]).filter(arrays.to_arrow(kept)) for piece, kept in parts
        )
        (whole,) = profile.add_up([profile.profile_column(column)] for column in columns)
        histogram = whole.by_mark[attribute.decimal or "."].finest
        return replace(
            attribute, edges=profile.quantile_edges(histogram, options.ranges) if histogram.total else (0.0,)
        )

    return replace(recipe, attributes=tuple(binned(each) if each.edges else each for each in recipe.attributes))
