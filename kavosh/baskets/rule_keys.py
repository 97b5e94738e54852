"""Rule-Keys: rank the items that matter, and turn baskets into collapsed rows of ranks."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from kavosh.baskets.dictionary import Dictionary
from kavosh.baskets.rows import Rows, collapse, concatenate, recode, shape_of, sort_within
from kavosh.common import arrays
from kavosh.kernels.types import NO_ID, Flags, Ids, Ints

# Rows are collapsed again after they are joined only if this share of their baskets has merged already.
WORTH_COLLAPSING = 0.2
ALWAYS_COLLAPSED, NEVER_COLLAPSED = 2**16, 2**20


@dataclass(frozen=True)
class Ranking:
    """The items that get a bit, most frequent first, with their codes, and their places in text order."""

    names: list[str]
    counts: Ints
    codes: Ints
    text_ranks: Ints

    @classmethod
    def of(cls, dictionary: Dictionary, kept: Flags | None = None, last: Flags | None = None) -> Ranking:
        """Of the `kept` items, or of all that some basket holds. The `last` are kept too, and rank after all others."""
        kept = dictionary.counts > 0 if kept is None else kept
        last = np.zeros_like(kept) if last is None else last
        # Ties go by name, because the order of a dictionary depends on how its input was split.
        by_name = np.array(sorted(np.flatnonzero(kept | last).tolist(), key=dictionary.names.__getitem__), np.int64)
        text_ranks = np.lexsort((-dictionary.counts[by_name], last[by_name]))
        codes = by_name[text_ranks]
        names = [dictionary.names[code] for code in codes.tolist()]
        return cls(names, dictionary.counts[codes], codes, text_ranks)

    def ranks_by_code(self, dictionary_size: int) -> Ids:
        ranks = np.full(dictionary_size, NO_ID, np.uint32)
        ranks[self.codes] = np.arange(len(self.codes))
        return ranks


def rule_keys(baskets: Rows, ranks: Ids, ranked: int) -> Rows:
    """A sorted row of ranks for each basket that holds any."""
    return sort_within(recode(baskets, ranks), ranked)


def holding_last(rows: Rows, ranked: int, count: int) -> Rows:
    """The rows that hold all of the last `count` ranks, of which they then need only the very last."""
    long_enough = np.flatnonzero(rows.lengths >= count)
    holding = long_enough[rows.items[rows.offsets[long_enough + 1] - count] == ranked - count]
    weights = np.zeros(rows.size, np.int64)
    weights[holding] = rows.weights[holding]
    codes = np.arange(ranked, dtype=np.uint32)
    codes[ranked - count : ranked - 1] = NO_ID
    return recode(rows._replace(weights=weights), codes)


def with_lacking(rows: Rows, targets: Ids, ranked: int) -> Rows:
    """Give the rows that lack `targets[t]` the rank `ranked + t`."""
    lacks = np.ones((rows.size, len(targets)), np.bool_)
    positions = np.flatnonzero(np.isin(rows.items, targets))
    lacks[np.searchsorted(rows.offsets, positions, "right") - 1, np.searchsorted(targets, rows.items[positions])] = (
        False
    )
    lacking, which = np.nonzero(lacks)
    items = np.insert(rows.items, rows.offsets[lacking + 1], ranked + which)
    return Rows(rows.offsets + arrays.offsets_of(lacks.sum(axis=1)), items, rows.weights)


def merged(parts: Iterable[Rows], rows: int, items: int) -> Rows:
    """The Reducer layer: join the mappers' rows, this many in all, and add up the equal ones."""
    joined = concatenate(parts, rows, items)
    merged_share = 1 - rows / max(int(joined.weights.sum()), 1)
    # The search collapses each branch anyway, so a large pass that would merge little is not worth its memory.
    if rows < ALWAYS_COLLAPSED or (merged_share > WORTH_COLLAPSING and rows < NEVER_COLLAPSED):
        return collapse(joined)
    return joined


def regrouped(parts: Iterable[Rows], nbytes: int) -> Iterator[Rows]:
    """Join small parts into collapsed ones, from about `nbytes` of rows each."""
    waiting: list[Rows] = []
    for part in parts:
        waiting.append(part)
        if sum(each.nbytes for each in waiting) >= nbytes:
            yield collapse(concatenate(waiting, *shape_of(waiting)))
            waiting = []
    if waiting:
        yield collapse(concatenate(waiting, *shape_of(waiting)))
