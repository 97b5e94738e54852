"""The log layout: a row for each item of each basket, in any order."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
import pyarrow as pa

from kavosh import arrays
from kavosh.conversion.catalogue import Catalogue
from kavosh.conversion.dictionary import Tally
from kavosh.conversion.spool import Spool
from kavosh.engine import grouping
from kavosh.engine.grouping import BUCKETS, Bucketed
from kavosh.engine.rows import Rows
from kavosh.engine.types import NO_ID, Ids
from kavosh.errors import InputError
from kavosh.reading import cells
from kavosh.reading.basket_rows import without_repeats
from kavosh.reading.recipe import Recipe
from kavosh.reading.source import Piece

# ASCII's own unit separator joins the parts of a key, so that (1, 23) is not (12, 3).
KEY_JOINT = "\x1f"
# About what stays in the cache while it is grouped.
WORDS_PER_GROUP = 2**20


def read_entries(piece: Piece, recipe: Recipe, tally: Tally) -> Bucketed:
    assert recipe.item is not None
    weight = [recipe.weight] if recipe.weight is not None else []
    item, *others = piece.read([recipe.item, *recipe.basket, *weight])
    keys = cells.buffers_of(joined(others[: len(recipe.basket)]))
    items = cells.item_codes(item, tally.catalogue)
    weights = cells.weights_of(others[-1], grouping.hashes_of(keys) != 0, piece.place) if weight else None
    entries, keyless = grouping.bucket(keys, items, weights)
    tally.skip(recipe.keyless, int(np.count_nonzero(items[keyless] != NO_ID)))
    return entries


def joined(parts: list[pa.Array]) -> pa.Array:
    """One key from its columns: blank if any of them is."""
    if len(parts) == 1:
        return cells.as_text(parts[0])
    import pyarrow.compute as pc

    texts = [pc.ascii_trim_whitespace(cells.as_text(part)) for part in parts]
    complete = np.all([np.diff(cells.buffers_of(text).offsets) > 0 for text in texts], axis=0)
    keys = pc.binary_join_element_wise(*texts, arrays.text(KEY_JOINT))
    return keys if complete.all() else pc.if_else(arrays.to_arrow(complete), keys, arrays.text(""))


class Log:
    """Entries that wait for the rest of their baskets."""

    def __init__(self, budget: int) -> None:
        self._spool = Spool(budget)
        self._held: list[tuple[Ids, np.ndarray]] = []

    def add(self, block: Bucketed) -> None:
        self._held.append((self._spool.hold(block.entries), block.starts))  # type: ignore[arg-type]

    def spans(self) -> list[tuple[int, int]]:
        """Runs of buckets, each of a good size to group."""
        words_before = sum((starts for _, starts in self._held), np.zeros(BUCKETS + 1, np.int64))
        cuts = np.flatnonzero(np.diff(words_before // WORDS_PER_GROUP)) + 1
        return list(pairwise(sorted({0, *cuts.tolist(), BUCKETS})))

    def entries(self, span: tuple[int, int]) -> Ids:
        first, last = span
        parts = [entries[starts[first] : starts[last]] for entries, starts in self._held]
        return np.concatenate([np.empty(0, np.uint32), *parts])

    def __iter__(self) -> Iterator[Ids]:
        return map(self.entries, self.spans())


def group_entries(entries: Ids, recipe: Recipe, catalogue: Catalogue) -> Rows:
    return _grouped(entries, recipe, catalogue)[0]


def group_with_keys(entries: Ids, recipe: Recipe, catalogue: Catalogue) -> tuple[Rows, pa.Array]:
    """For a recipe without weights."""
    import pyarrow.compute as pc

    rows, firsts = _grouped(entries, recipe, catalogue)
    offsets, text = grouping.keys_at(entries, firsts)
    keys = pa.StringArray.from_buffers(rows.size, pa.py_buffer(offsets), pa.py_buffer(text))
    return rows, pc.replace_substring(keys, KEY_JOINT, ", ") if len(recipe.basket) > 1 else keys


def _grouped(entries: Ids, recipe: Recipe, catalogue: Catalogue) -> tuple[Rows, np.ndarray]:
    try:
        rows, firsts = grouping.group(entries, recipe.weight is not None)
    except grouping.ConflictingWeights as conflict:
        key = conflict.args[0].decode().replace(KEY_JOINT, ", ")
        raise InputError(
            f"The rows of basket {key!r} differ in {recipe.weight!r}. A weight counts whole baskets, so it must "
            "be the same on all their rows. If the column is a quantity, drop --weight."
        ) from None
    return without_repeats(rows, catalogue), firsts
