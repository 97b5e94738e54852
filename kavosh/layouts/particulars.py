"""Settle what holds for this run's input alone: its condition, and how it spells the dates that are compared."""

from dataclasses import replace

from kavosh.baskets.recipe import Particulars, Recipe, Spelling
from kavosh.errors import OptionError
from kavosh.layouts import dates
from kavosh.layouts.filtering import cells_in, where_columns
from kavosh.options.options import Options
from kavosh.sources.source import Source


def with_particulars(recipe: Recipe, sources: list[Source], options: Options) -> Recipe:
    format = options.date_format or recipe.date_format
    orders = {name: dates.order_of(cells_in(sources, name), format) for name in recipe.basket if recipe.normalises_keys}
    key_dates = tuple(Spelling(name, "date", order) for name, order in orders.items() if order is not None)
    where = None if sources[0].is_filtered else options.where
    compared = where_columns(where, sources, options, format) if where is not None else ()
    if options.date_format and not (key_dates or any(spelling.kind == "date" for _, spelling in compared)):
        raise OptionError(
            f"--date-format is for the dates in a log's key or in --where, and none in {sources[0].name} is "
            f"spelled {options.date_format}. Correct it or drop it."
        )
    return replace(recipe, particulars=Particulars(where, compared, key_dates, format))
