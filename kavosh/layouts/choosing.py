"""Choose the recipe for a source: its layout, and the part that each column plays in it."""

from dataclasses import replace

from kavosh.baskets.recipe import Attribute, Recipe, find_columns, fold, is_unnamed
from kavosh.common.phrases import listed
from kavosh.errors import InputError, OptionError
from kavosh.layouts.agreement import check_fits_layout
from kavosh.layouts.log.quantities import quantity_column
from kavosh.layouts.weighing.columns import ITEM_SEPARATORS, columns_of, separator_in
from kavosh.layouts.weighing.verdict import weigh
from kavosh.options.options import Options
from kavosh.sources import clues
from kavosh.sources.column_names import ID_ROLES, role_of
from kavosh.sources.source import Source


def choose_recipe(source: Source, options: Options) -> Recipe:
    """All of the recipe but a table's bins, which need a pass over the whole input."""
    sample = source.sample
    recipe = Recipe(
        "baskets" if sample.was_onehot and options.layout == "onehot" else options.layout or sample.layout or "",
        basket=columns_named(options.basket, source),
        item=find_columns([options.item], sample.columns, source.name)[0] if options.item is not None else None,
        weight=find_columns([options.weight], sample.columns, source.name)[0] if options.weight is not None else None,
        item_separator=options.item_separator,
        ignored=columns_named(options.ignore, source),
        ignore_case=options.ignore_case,
    )
    if recipe.layout == "log":
        recipe = with_only_choices(recipe, source)
    if not recipe.layout or (recipe.layout == "log" and not (recipe.basket and recipe.item)):
        recipe = weigh(recipe, source, options)
    if recipe.item is not None and recipe.layout in ("onehot", "table"):
        raise OptionError(f"--item does not go with the {recipe.layout} layout, where columns name the items.")
    complete = {"baskets": complete_baskets, "log": complete_log, "onehot": complete_onehot}
    recipe = complete.get(recipe.layout, with_attributes)(recipe, source)
    if recipe.layout == "log":
        recipe = replace(
            recipe,
            quantity=quantity_column(recipe, source, options),
            normalises_keys=True,
            date_format=options.date_format,
        )
    check_fits_layout(recipe, options, source)
    if not recipe.item_columns(sample.columns):
        raise InputError(f"No column of {source.name} is left to hold items. Is --delimiter needed?")
    return recipe


def columns_named(given: tuple[str, ...], source: Source) -> tuple[str, ...]:
    known = set(map(fold, source.sample.columns))
    names = [name for each in given for name in ([each] if fold(each) in known else each.split(","))]
    return tuple(find_columns(names, source.sample.columns, source.name))


def complete_baskets(recipe: Recipe, source: Source) -> Recipe:
    sample = source.sample
    columns = recipe.item_columns(sample.columns)
    if recipe.item is None and len(sample.list_columns) == 1:
        return replace(recipe, item=sample.list_columns[0])
    if recipe.item is None and len(columns) == 1 and not sample.by_spaces:
        is_one_cell = not clues.is_ragged(sample.rows) and max(map(len, sample.rows), default=0) <= len(sample.columns)
        if is_one_cell and (recipe.item_separator or separator_in(sample.cells(columns[0]))):
            recipe = replace(recipe, item=columns[0])
    if recipe.item is not None:
        if recipe.item in sample.list_columns or recipe.item_separator:
            return recipe
        cells = sample.cells(recipe.item)
        seen = next((each for each in ITEM_SEPARATORS if any(each in cell for cell in cells)), ",")
        return replace(recipe, item_separator=separator_in(cells) or seen)
    if sample.has_header and sample.rows:
        ids = [name for name in columns if is_named_id(name)]
        counts_items = all(row[0] == str(clues.filled(row) - 1) for row in sample.rows)
        basket = recipe.basket or tuple(ids[:1])
        ignored = [*recipe.ignored, *ids, *(sample.columns[:1] if counts_items else [])]
        return replace(
            recipe, basket=basket, ignored=tuple(name for name in dict.fromkeys(ignored) if name not in basket)
        )
    return recipe


def with_only_choices(recipe: Recipe, source: Source) -> Recipe:
    """For a log of just two columns."""
    rest = [name for name in recipe.item_columns(source.sample.columns) if name != recipe.item]
    if not recipe.basket and recipe.item is None and len(rest) == 2:
        rest.sort(key=lambda name: (clues.is_item_name(name), not clues.is_key_name(name)))
        return replace(recipe, basket=(rest[0],), item=rest[1])
    if len(rest) == 1 and (recipe.basket == ()) != (recipe.item is None):
        return replace(recipe, basket=recipe.basket or (rest[0],), item=rest[0] if recipe.basket else recipe.item)
    return recipe


def complete_log(recipe: Recipe, source: Source) -> Recipe:
    if not recipe.basket or recipe.item is None:
        raise OptionError(
            f"A log needs --basket and --item. The columns of {source.name} are: {listed(source.sample.columns, 30)}."
        )
    return recipe


def complete_onehot(recipe: Recipe, source: Source) -> Recipe:
    sample = source.sample
    names = recipe.item_columns(sample.columns)
    # Only the first can be an id without being named like one.
    candidates = columns_of(sample, [name for name in names if name == sample.columns[0] or is_named_id(name)])
    ids = [
        each.name
        for each in candidates
        if each.is_id
        and (is_named_id(each.name) or len(sample.rows) >= 10 or not all(map(clues.is_number, each.values)))
    ]
    recipe = with_attributes(replace(recipe, basket=recipe.basket or tuple(ids)), source)
    leaves_false_blank = any("" in row and any(row) for row in sample.rows)
    return replace(recipe, blank_rows_count=leaves_false_blank and not recipe.named_columns)


def is_named_id(name: str) -> bool:
    return clues.is_key_name(name) or is_unnamed(name) or role_of(name) in ID_ROLES


def with_attributes(recipe: Recipe, source: Source) -> Recipe:
    return replace(recipe, attributes=tuple(map(Attribute, recipe.item_columns(source.sample.columns))))
