"""Settle what is read beside the items: a catalogue, labels, levels, money, and each basket's group or side."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pyarrow as pa

from kavosh.baskets.catalogue import Catalogue
from kavosh.baskets.facts import FactCounter
from kavosh.baskets.item_codes import ItemCoder
from kavosh.baskets.recipe import Extras, Formula, Recipe, fold
from kavosh.common import arrays
from kavosh.errors import OptionError
from kavosh.layouts.code_and_name import suggestion
from kavosh.layouts.filtering import condition_of, typed
from kavosh.layouts.particulars import check_has_columns, column_named, where_columns, with_particulars
from kavosh.options.options import Options
from kavosh.sources.columnar import Table
from kavosh.sources.source import Records, Source
lazy from kavosh.layouts.catalogues import as_source, read_catalogue
lazy from kavosh.layouts.row_extras import RowExtras


def with_extras(
    recipe: Recipe, source: Source, options: Options, some_items: Callable[[Source, Recipe], set[str]]
) -> Recipe:
    """And with all its other particulars."""
    sources, is_log, format = source.members(), recipe.layout == "log", options.date_format or recipe.date_format
    catalogue = read_catalogue(options.catalogue, recipe, some_items(source, recipe)) if options.catalogue else None
    table = as_source(catalogue) if catalogue and catalogue.columns else None
    # Only a log has a row for each item.
    joined = table if is_log else None
    of_items: list[Source] = sources if is_log else [table] if table else []

    def item_rows(option: str) -> list[Source]:
        if not of_items:
            raise OptionError(
                f"{option} needs a column that describes items, and {source.name} is no log. Add --catalogue FILE."
            )
        return of_items

    def described(name: str | None, option: str) -> str | None:
        return None if name is None else column_named(name, item_rows(option), joined)[0]

    def formula(sql: str, owners: list[Source], option: str) -> Formula:
        return Formula(sql, where_columns(sql, owners, options, format, joined, option))

    if options.group_by is not None:
        check_has_columns(sources[0], "--group-by")
    columns = {fold(name) for each in (*of_items[:1], table) if each for name in each.sample.columns}
    levels = [name for each in options.levels for name in ([each] if fold(each) in columns else each.split(","))]
    extras = Extras(
        label=described(options.label, "--label"),
        levels=tuple(dict.fromkeys(filter(None, (described(name, "--levels") for name in levels)))),
        kind=described(options.across, "--across") or described(options.within, "--within"),
        value=None if options.value is None else formula(options.value, item_rows("--value"), "--value"),
        group=None if options.group_by is None else column_named(options.group_by, sources, joined)[0],
        split=None if options.split is None else formula(options.split, sources, "--split"),
    )
    if recipe.item in extras.levels and is_log:
        raise OptionError(f"--levels names {recipe.item!r}, which holds the items themselves. Drop it there.")
    of_catalogue = None
    if table and not is_log and options.where and {*map(fold, condition_of(options.where).columns)} <= columns:
        of_catalogue, options = formula(options.where, [table], "--where"), replace(options, where=None)
    recipe = with_particulars(recipe, source, options, joined)
    if catalogue:
        own = {*map(fold, sources[0].sample.columns)} if is_log else set()
        used = {*extras.of_each_row, *(each.column for _, each in recipe.particulars.where_columns)}
        used |= {each.column for _, each in of_catalogue.columns} if of_catalogue else set()
        catalogue = judged(catalogue, table, of_catalogue, extras.value, recipe) if table and not is_log else catalogue
        kept = {name: texts for name, texts in catalogue.columns.items() if name in used and fold(name) not in own}
        extras = replace(extras, catalogue=replace(catalogue, columns=kept))
        check_cells(recipe.with_particulars(extras=extras))
    elif is_log and not extras.label:
        recipe = recipe.with_particulars(notes=suggestion(recipe, sources[0].sample))
    return recipe.with_particulars(extras=extras)


def check_cells(recipe: Recipe) -> None:
    """Of the catalogue's columns that are taken for numbers or dates. Later, a misfit would be blamed on the input."""
    extras, where = recipe.extras, Formula("", recipe.particulars.where_columns)
    assert extras.catalogue
    for option, formula in (("--where", where), ("--value", extras.value), ("--split", extras.split)):
        for _, spelling in formula.columns if formula else ():
            if texts := extras.catalogue.columns.get(spelling.column):
                typed(arrays.texts(texts), spelling, recipe, Records(pa.table({}), extras.catalogue.name), option)


def judged(
    catalogue: Catalogue, table: Table, where: Formula | None, value: Formula | None, recipe: Recipe
) -> Catalogue:
    """With `--where` and `--value` worked out for each of its rows."""
    size, piece = len(table.table), Records(table.table, table.name)
    columns = dict(zip(piece.columns, piece.read(piece.columns), strict=True))
    rows = RowExtras(columns, size, piece, recipe, FactCounter(ItemCoder()))
    if where:
        catalogue = replace(catalogue, kept=condition_of(where.sql).holds(rows.table_for(where, "--where")).tolist())
    if value:
        values = rows.values(value, np.ones(size, np.bool_))
        catalogue = replace(catalogue, millionths=[round(each * 10**6) for each in values.tolist()])
    return catalogue
