"""What a recipe needs of the whole input before any basket can be read: a table's bins, and the latest time."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

from kavosh.baskets.recipe import Recipe
from kavosh.layouts.table import profile
from kavosh.layouts.times import UNDATED, latest_in
from kavosh.options.options import Options
from kavosh.sources.source import Piece


@dataclass(frozen=True)
class Overview:
    """Of some of the input. Overviews add up."""

    columns: list[profile.Profile]
    latest: int = UNDATED

    @classmethod
    def of(cls, piece: Piece, recipe: Recipe, options: Options) -> Self:
        columns = profile.profile_piece(piece, recipe) if lacks_bins(recipe, options) else []
        return cls(columns, latest_in(piece, recipe) if recipe.particulars.time else UNDATED)

    def __add__(self, other: Self) -> Overview:
        return Overview(profile.add_up(filter(None, [self.columns, other.columns])), max(self.latest, other.latest))


def lacks_bins(recipe: Recipe, options: Options) -> bool:
    return recipe.layout == "table" and options.like is None


def closed(recipe: Recipe, overviews: Iterable[Overview], options: Options, source: str) -> Recipe:
    whole = sum(overviews, Overview([]))
    if lacks_bins(recipe, options):
        recipe = profile.settle_attributes(recipe, whole.columns, options, source)
    if recipe.particulars.time and recipe.particulars.now is None:
        recipe = recipe.with_particulars(now=whole.latest + 1)
    return recipe
