"""The filters that look at one row at a time: `--include` and `--alpha`."""

from collections.abc import Callable

import numpy as np

from kavosh.common import arrays
from kavosh.kernels.types import Flags
from kavosh.mining.consequents import Consequents
from kavosh.mining.filters.significance import significance_test
from kavosh.mining.search.state import Found
from kavosh.mining.space import Space


def holds_included(space: Space, found: Found) -> Flags:
    wanted = space.question.roles.included
    is_included = np.pad(space.by_rank(wanted), (0, len(space.counts)))  # The second half is the absences'.
    held_before, starts = arrays.offsets_of(is_included[found.items]), found.families["start"]
    return held_before[starts + found.families["required"]] - held_before[starts] == wanted.sum()


def row_filter(space: Space, consequents: Consequents) -> Callable[[Found], Flags]:
    """A function that says which families pass."""
    is_significant = significance_test(space.question)

    def passes(found: Found) -> Flags:
        families = found.families
        passing = holds_included(space, found) if space.filters_for_included else np.ones(len(families), np.bool_)
        if space.question.options.alpha:
            lengths = families["required"] + consequents.lengths(families)
            passing &= is_significant(consequents.contingency(families), lengths)
        return passing

    return passes
