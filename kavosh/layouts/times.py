"""`--time`: when each row was bought."""

import numpy as np
import pyarrow as pa

from kavosh.baskets import periods
from kavosh.baskets.recipe import Recipe
from kavosh.common import arrays
from kavosh.kernels.types import Ints
from kavosh.layouts import filtering
from kavosh.sources.source import Piece

# A row with a blank date counts as older than any other.
UNDATED = -(2**62)


def times_in(piece: Piece, recipe: Recipe) -> Ints:
    """In microseconds from 1970."""
    spelling = recipe.particulars.time
    assert spelling
    times = filtering.typed(piece.read([spelling.column])[0], spelling, recipe, piece, "--time")
    return arrays.filled(times.cast(pa.timestamp("us"), safe=False).cast(pa.int64()), UNDATED)


def latest_in(piece: Piece, recipe: Recipe) -> int:
    return int(times_in(piece, recipe).max(initial=UNDATED))


def periods_in(piece: Piece, recipe: Recipe) -> Ints:
    assert recipe.particulars.now is not None
    return periods.periods_of(times_in(piece, recipe), recipe.particulars.now)


def in_microseconds(moment: str) -> int:
    return int(np.datetime64(moment, "us").astype(np.int64))
