"""One way to read an input, among several."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from kavosh.baskets.recipe import Recipe

# The odds for what is possible, but seldom so.
UNLIKELY = 0.02


class Rival(NamedTuple):
    """`odds` are against those of an ordinary table under a header, which are 1."""

    odds: float
    recipe: Recipe
    meaning: str
    baskets: Callable[[], Iterable[Iterable[str]]]  # Of the sample.
