"""Refuse a reading option that could have no effect on this input, or that contradicts a recipe made earlier."""

from collections.abc import Iterable

from kavosh.baskets.recipe import Recipe, fold
from kavosh.errors import OptionError
from kavosh.options.declaring import flag_of
from kavosh.options.groups import DEFAULT_BINS, Reading
from kavosh.options.options import Options
from kavosh.sources.source import Source

# The options that describe a file, and the kinds that have such a thing.
FILE_OPTIONS = {
    "delimiter": "delimited text",
    "encoding": "delimited text and ARFF",
    "header": "delimited text and workbooks",
    "skip_lines": "delimited text and workbooks",
    "sheet": "workbooks",
    "null": "delimited text and workbooks",
    "columns": "files whose columns have an order",
    "format": "files",
}
LAYOUT_OPTIONS = {"bins": "table", "decimal": "table", "quantity": "log", "no_quantity": "log"}


def check_options_apply(sources: list[Source], options: Options) -> None:
    given = options.given(Reading)
    for name, kinds in FILE_OPTIONS.items():
        if name in given and not any(name in source.takes for source in sources):
            flag = flag_of(name if given[name] is not False else f"no_{name}")
            raise OptionError(f"{flag} is for {kinds}, and cannot apply to {sources[0].name}. Drop it.")
    if options.disjoint and not (options.reducer_store and options.reducer_store.name):
        raise OptionError("--disjoint is for batches that are stored, in .kavosh files or under a name. Drop it.")


def check_fits_layout(recipe: Recipe, options: Options, source: Source) -> None:
    given = options.given(Reading)
    for name, layout in LAYOUT_OPTIONS.items():
        if (
            name in given
            and recipe.layout != layout
            and not (name == "decimal" and (options.where or options.value or options.split))
        ):
            raise OptionError(f"{flag_of(name)} is for {layout}s, and {source.name} has the {recipe.layout} layout.")
    is_split = recipe.layout == "baskets" and recipe.item not in (None, *source.sample.list_columns)
    if options.item_separator and not is_split:
        raise OptionError(
            f"--item-separator splits a cell that holds a whole basket, and {source.name} ({recipe}) is not read "
            "that way. Drop it, or name that column with --layout baskets --item."
        )
    roles = [fold(name) for name in (*recipe.named_columns, *dict.fromkeys(recipe.ignored))]
    if recipe.quantity and fold(recipe.quantity) in map(fold, (recipe.item or "", *recipe.basket, *recipe.ignored)):
        raise OptionError(f"Column {recipe.quantity!r} is named for --quantity, and for another part. Drop one.")
    if twice := [name for name in recipe.named_columns if roles.count(fold(name)) > 1]:
        raise OptionError(f"Column {twice[0]!r} is named for two of --basket, --item, --weight and --ignore. Drop one.")


def check_agrees(recipe: Recipe, options: Options, owner: str) -> None:
    """For a recipe that `owner` was made with. An option may repeat what it says."""
    ranges = max((len(each.edges) + 1 for each in recipe.attributes), default=1)
    marks = {each.decimal for each in recipe.attributes} - {None}
    is_table = recipe.layout == "table"
    agrees = {
        "layout": options.layout == recipe.layout,
        "basket": columns_in(options.basket) == columns_in(recipe.basket),
        "item": fold(options.item or "") == fold(recipe.item or ""),
        "weight": fold(options.weight or "") == fold(recipe.weight or ""),
        "ignore": columns_in(options.ignore) <= columns_in((*recipe.ignored, *recipe.left_out)),
        "item_separator": options.item_separator == recipe.item_separator,
        "ignore_case": recipe.ignore_case,
        "decimal": marks <= {options.decimal} if is_table else bool(options.where or options.value or options.split),
        "quantity": recipe.layout == "log" and fold(options.quantity or "") == fold(recipe.quantity or ""),
        "no_quantity": recipe.layout == "log" and recipe.quantity is None,
        # Ties leave fewer ranges than were asked for, so fewer contradict only where they are the default's.
        "bins": is_table and (ranges == options.bins or DEFAULT_BINS != ranges < (options.bins or 0)),
    }
    for name in options.given(Reading):
        if not agrees.get(name, True):
            raise OptionError(f"{flag_of(name)} contradicts the recipe of {owner} ({recipe}). Drop it.")


def columns_in(names: Iterable[str]) -> set[str]:
    return {fold(name) for each in names for name in each.split(",")}
