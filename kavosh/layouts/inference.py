"""Work out what a row is. Where a sample leaves doubt, stop and offer the command lines to choose from."""

from collections import Counter
from dataclasses import replace
from typing import NoReturn

from kavosh.baskets.recipe import Recipe, fold, is_unnamed
from kavosh.common.phrases import listed
from kavosh.errors import AmbiguousLayout
from kavosh.options.options import Options
from kavosh.sources import clues
from kavosh.sources.source import Sample, Source

ITEM_SEPARATORS = ",;|"
ONEHOT = "each column is an item, held if true or above zero"
TABLE = "each row is a record, and its items are column=value"


def infer(recipe: Recipe, source: Source, options: Options) -> Recipe:
    sample = source.sample
    if recipe.item in sample.list_columns or (recipe.item is None and len(sample.list_columns) == 1):
        return replace(recipe, layout="baskets")
    if recipe.item is not None:
        if recipe.basket and not recipe.item_separator:
            return replace(recipe, layout="log")
        if recipe.item_separator or separator_in(sample.cells(recipe.item)):
            return replace(recipe, layout="baskets")
        doubt(recipe, source, f"column {recipe.item!r} holds one item a row, as in a log")
    if options.bins or (sample.has_header and names_a_value(options, sample)):
        return replace(recipe, layout="table")
    return infer_from_header(recipe, source) if sample.has_header else infer_without_header(recipe, source)


def names_a_value(options: Options, sample: Sample) -> bool:
    """Whether the user has named an item that only a table would have."""
    columns = set(map(fold, sample.columns))
    named = (*options.target, *options.include, *options.only, *options.exclude)
    return any("=" in item and fold(item.partition("=")[0]) in columns for item in named)


def infer_without_header(recipe: Recipe, source: Source) -> Recipe:
    sample = only(source.sample, recipe.item_columns(source.sample.columns))
    rows, width = source.sample.rows, len(sample.columns)
    if clues.is_ragged(rows) or clues.wanders(rows) or width == 1:
        return replace(recipe, layout="baskets")
    if len(rows) > 2 and clues.repeats_within_rows(rows):
        doubt(recipe, source, "it has no header, and its rows repeat values as a table's do")
    full = [row for row in sample.rows if clues.filled(row) == width]
    if len(full) >= 0.9 * len(rows) and has_key_column(sample):
        doubt(recipe, source, f"it has no header, and each row has {width} cells, as in a log")
    return replace(recipe, layout="baskets")


def has_key_column(sample: Sample) -> bool:
    """Whether some column of a headerless input could be a log's key."""
    columns = [sample.cells(name) for name in sample.columns]
    is_narrow, is_long = len(columns) <= 3, len(sample.rows) >= 20
    for place, cells in enumerate(columns):
        others = {cell for other in columns[:place] + columns[place + 1 :] for cell in other}
        is_own = others.isdisjoint(cells) and len(set(cells)) > 1
        is_id = all(any(map(str.isdigit, cell)) for cell in cells) and not all(map(str.isdigit, others))
        is_varied = len(set(cells)) > len(cells) / 20
        if (is_own and is_id and is_varied) or (clues.comes_in_runs(cells) and (is_own or is_long)):
            return not sample.by_spaces or len(columns) <= 4
        if is_narrow and is_long and is_varied and (is_own or len(columns) == 2):
            return True
    return False


def infer_from_header(recipe: Recipe, source: Source) -> Recipe:
    sample = only(source.sample, recipe.item_columns(source.sample.columns))
    stem = clues.numbered_stem(sample.columns)
    body = only(sample, [name for name in sample.columns if not is_id_column(sample, name)] or sample.columns)
    if all(clues.is_boolean(cell) for row in body.rows for cell in row) and len(body.columns) > 1:
        return replace(recipe, layout="onehot")
    others = [name for name in body.columns if not {*map(str.casefold, body.cells(name))} <= clues.BINARY]
    if 0 < len(others) <= 0.2 * len(body.columns):
        ignore = [word for name in others for word in ("--ignore", name)]
        raise AmbiguousLayout(
            f"Cannot tell how to read {source.name}: all its columns are true or false but {listed(others)}.",
            [(["--layout", "onehot", *ignore], ONEHOT), (["--layout", "table"], TABLE)],
        )
    is_uneven = clues.is_ragged(source.sample.rows) or clues.is_padded(body.rows)
    if len(sample.columns) == 1 and recipe.basket and not separator_in(sample.cells(sample.columns[0])):
        return replace(recipe, layout="log")
    if (stem and clues.is_item_name(stem)) or clues.wanders(body.rows) or clues.is_ragged(source.sample.rows):
        if any(clues.is_key_name(name) and not is_id_column(sample, name) for name in sample.columns):
            doubt(recipe, source, "its rows differ in length, but its key repeats as a log's does")
        if is_uneven or stem is not None:
            return replace(recipe, layout="baskets")
        doubt(recipe, source, "it has a header, but its values move between columns as items do")
    if len(sample.columns) == 1:
        return replace(recipe, layout="baskets")
    if len(sample.columns) == 2 and not recipe.basket:
        keys = [name for name in sample.columns if clues.is_key_name(name)]
        if len(keys) == 1:
            (item,) = set(sample.columns) - set(keys)
            if separator_in(sample.cells(item)) and is_id_column(sample, keys[0]):
                return replace(recipe, layout="baskets", basket=tuple(keys), item=item)
            if clues.is_item_name(item) and not separator_in(sample.cells(item)):
                return replace(recipe, layout="log", basket=tuple(keys), item=item)
    if stem is not None and is_uneven:
        doubt(recipe, source, "its columns are numbered and fill from the left, as padded baskets do")
    if all(cell.replace(".0", "").isdigit() for row in body.rows for cell in row if cell):
        doubt(recipe, source, "its cells are all counts, which may be quantities of items")
    if reason := sign_of_a_log(source.sample, recipe):
        doubt(recipe, source, reason)
    return replace(recipe, layout="table")


def sign_of_a_log(sample: Sample, recipe: Recipe) -> str | None:
    columns = {name: cells for name in recipe.item_columns(sample.columns) if (cells := sample.cells(name))}
    has_id = any(is_id_column(sample, name) for name in sample.columns)
    for name in recipe.basket:
        if not is_id_column(sample, name):
            return f"the values of {name!r} repeat, as a log's key does"
    for name, cells in columns.items():
        distinct = len(set(cells))
        is_text = not all(map(clues.is_number, cells))
        if clues.is_item_name(name):
            return f"column {name!r} seems to name items, as in a log"
        is_key = clues.is_key_name(name) and not (is_text and all(map(clues.is_boolean, cells)))
        if is_key and distinct < (0.7 if has_id else 1) * len(cells):
            return f"the values of {name!r} repeat, as a log's key does"
        if clues.comes_in_runs(cells) or (is_text and 50 <= distinct <= 0.6 * len(cells)):
            return f"column {name!r} has many values that each fill a few rows, as in a log"
        is_code = is_text or all(cell.isdigit() and len(cell) > 2 for cell in cells)
        if len(columns) <= 4 and not recipe.basket and is_code and distinct > max(len(cells) / 5, 10):
            return f"it has few columns, and {name!r} may be the key of an unsorted log"
    if len(columns) <= 2 or len(sample.rows) < 4:
        return "it has too few columns or rows to tell"
    return None


def is_id_column(sample: Sample, name: str) -> bool:
    cells = sample.cells(name)
    is_unique = len(set(cells)) == len(cells) >= 0.9 * len(sample.rows)
    is_plausible = name == sample.columns[0] and not all(map(clues.is_boolean, cells))
    return is_unique and (clues.is_key_name(name) or is_unnamed(name) or is_plausible)


def only(sample: Sample, columns: list[str]) -> Sample:
    if columns == sample.columns:
        return sample
    dropped = {place for place, name in enumerate(sample.columns) if name not in columns}
    rows = [[cell for place, cell in enumerate(row) if place not in dropped] for row in sample.rows]
    return replace(sample, columns=columns, rows=rows)


def separator_in(cells: list[str]) -> str | None:
    """What separates the items within these cells, if they hold several."""
    found = Counter(each for cell in cells for each in ITEM_SEPARATORS if each in cell)
    if found and found.most_common(1)[0][1] >= 0.3 * len(cells):
        return found.most_common(1)[0][0]
    is_numeric = all(word.isdigit() for cell in cells for word in cell.split())
    return " " if is_numeric and any(" " in cell for cell in cells) else None


def doubt(recipe: Recipe, source: Source, reason: str) -> NoReturn:
    sample = source.sample
    cells = {name: sample.cells(name) for name in sample.columns}
    key = max(cells, key=lambda name: (clues.is_key_name(name), clues.comes_in_runs(cells[name])))
    rest = [name for name in cells if name not in (recipe.basket or [key])] or [key]
    item = recipe.item or max(
        rest, key=lambda name: (clues.is_item_name(name), not all(map(clues.is_number, cells[name])))
    )
    name_key, name_item = ["--basket", key] * (not recipe.basket), ["--item", item] * (recipe.item is None)
    choices = [(name_key + name_item, "a log: each row is one item of a basket (--basket A,B for a joint key)")]
    if recipe.item is not None:
        choices.append((["--layout", "baskets"], "each cell holds a whole basket"))
    elif separator_in(cells[item]):
        choices.append((name_item, "each cell of that column holds a whole basket"))
    if recipe.item is None:
        header = [] if sample.has_header else ["--no-header"]
        choices.append((["--layout", "table", *header], TABLE))
        if all(clues.is_number(cell) for row in sample.rows for cell in row[1:] if cell):
            choices.append((["--layout", "onehot", *header], ONEHOT))
        choices.append((["--layout", "baskets"], "each row is a basket, and each cell an item"))
    named = f" Its columns are: {listed(sample.columns, 30)}." if sample.has_header else ""
    raise AmbiguousLayout(f"Cannot tell how to read {source.name}: {reason}.{named}", choices)
