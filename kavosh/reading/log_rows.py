"""The log layout: a row for each item of each basket, in any order."""

from collections.abc import Callable, Iterable, Iterator
from itertools import pairwise

import numpy as np
import pyarrow as pa

from kavosh import arrays, progress
from kavosh.conversion.catalogue import Catalogue
from kavosh.conversion.dictionary import Tally
from kavosh.conversion.spool import Spool
from kavosh.engine import grouping
from kavosh.engine.entries import BUCKETS, Bucketed, Entries, bucket, head_of, keys_at
from kavosh.engine.rows import Rows
from kavosh.engine.tags import BLANK, MOST_DIGITS, tags_of
from kavosh.engine.types import NO_ID, Ids, Ints, Texts, Words
from kavosh.errors import InputError
from kavosh.parallel import Made, in_threads
from kavosh.reading import cells
from kavosh.reading.basket_rows import without_repeats
from kavosh.reading.recipe import Recipe
from kavosh.reading.source import Piece

# ASCII's own unit separator joins the parts of a key, so that (1, 23) is not (12, 3).
KEY_JOINT = "\x1f"
# About what stays in the cache while it is grouped.
WORDS_PER_GROUP = 2**19


def read_entries(piece: Piece, recipe: Recipe, tally: Tally) -> Bucketed:
    assert recipe.item is not None
    weight = [recipe.weight] if recipe.weight is not None else []
    item, *others = piece.read([recipe.item, *recipe.basket, *weight])
    tags, keys = tagged(others[: len(recipe.basket)])
    items = cells.item_codes(item, tally.catalogue)
    has_key = tags != BLANK
    tally.skip(recipe.keyless, int(np.count_nonzero(items[~has_key] != NO_ID)))
    return bucket(tags, keys, items, cells.weights_of(others[-1], has_key, piece.place) if weight else None)


def tagged(parts: list[pa.Array]) -> tuple[Words, Texts]:
    """Each row's tag, and the keys that the tags of text stand for."""
    if len(parts) == 1 and pa.types.is_integer(parts[0].type) and not parts[0].null_count:
        numbers = arrays.to_numpy(parts[0]).astype(np.uint64)  # A negative one becomes too large.
        if numbers.max(initial=0) < 10**MOST_DIGITS:
            return numbers, cells.buffers_of(arrays.texts([]))
    keys = cells.buffers_of(joined(parts))
    return tags_of(keys), keys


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
        self._held.append((self._spool.hold(block.words), block.starts))  # type: ignore[arg-type]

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


def in_groups(
    work: Callable[[Ids], Made], pieces: Iterable[Piece], recipe: Recipe, tally: Tally, threads: int, budget: int
) -> Iterator[Made]:
    """Read a whole log, and then call `work` on the entries of some whole baskets at a time."""
    log = Log(budget)
    for block in in_threads(lambda piece: read_entries(piece, recipe, tally), pieces, threads):
        log.add(block)
    stage = progress.begin("Grouping", len(spans := log.spans()))
    for made in in_threads(lambda span: work(log.entries(span)), spans, threads):
        stage.done += 1
        yield made


def group_entries(words: Ids, recipe: Recipe, catalogue: Catalogue) -> Rows:
    return _grouped(words, recipe, catalogue)[0]


def group_with_keys(words: Ids, recipe: Recipe, catalogue: Catalogue) -> tuple[Rows, pa.Array]:
    rows, firsts = _grouped(words, recipe, catalogue)
    return rows, _keys_at(words, firsts, recipe)


def entries_of(words: Ids, recipe: Recipe) -> Entries:
    return Entries(words, head_of(recipe.weight is not None))


def _grouped(words: Ids, recipe: Recipe, catalogue: Catalogue) -> tuple[Rows, Ints]:
    try:
        rows, firsts = grouping.group(entries_of(words, recipe))
    except grouping.ConflictingWeights as conflict:
        (key,) = _keys_at(words, np.array(conflict.args), recipe).to_pylist()
        raise InputError(
            f"The rows of basket {key!r} differ in {recipe.weight!r}. A weight counts whole baskets, so it must "
            "be the same on all their rows. If the column is a quantity, drop --weight."
        ) from None
    return without_repeats(rows, catalogue), firsts


def _keys_at(words: Ids, starts: Ints, recipe: Recipe) -> pa.Array:
    import pyarrow.compute as pc

    keys = arrays.strings_of(*keys_at(entries_of(words, recipe), starts))
    return pc.replace_substring(keys, KEY_JOINT, ", ") if len(recipe.basket) > 1 else keys
