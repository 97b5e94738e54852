"""Read a small table of items whole: a catalogue, or a stock list."""

import re
from collections.abc import Collection
from typing import Any

import pyarrow as pa

from kavosh.baskets import cells
from kavosh.baskets.catalogue import Catalogue
from kavosh.baskets.descriptions import matches_no_item
from kavosh.baskets.item_codes import identity, tidy
from kavosh.baskets.recipe import Attribute, Recipe, fold
from kavosh.common import arrays
from kavosh.common.locations import Location
from kavosh.errors import InputError
from kavosh.options.options import Options
from kavosh.sources.column_names import Role, role_of
from kavosh.sources.columnar import Table
from kavosh.sources.files.file_set import FileSet
from kavosh.sources.objects import open_object
from kavosh.sources.source import Source
from kavosh.storage.schemes import Storage

NEARLY_AS_MANY = 0.9
WHOLE_FLOAT = re.compile(r"\d+\.00?")


def columns_in(source: Source) -> dict[str, list[str]]:
    names = list(dict.fromkeys(source.sample.columns))
    columns: dict[str, list[str]] = {name: [] for name in names}
    for piece in source.pieces(Recipe("table", attributes=tuple(map(Attribute, names))), 1):
        for name, column in zip(names, piece.read(names), strict=True):
            values, places = cells.distinct(column)
            columns[name] += map([*map(tidy, values)].__getitem__, places.tolist())
    return columns


def spelled_as_items(columns: dict[str, list[str]], items: Collection[str]) -> dict[str, list[str]]:
    """A gap in a column of codes turns them all into floats, such as 101.0, in the tool that exports them."""
    if any(map(WHOLE_FLOAT.fullmatch, items)):
        return columns
    are_floats = (name for name, texts in columns.items() if all(map(WHOLE_FLOAT.fullmatch, filter(None, texts))))
    return columns | {name: [text.partition(".")[0] for text in columns[name]] for name in are_floats}


def key_columns(columns: dict[str, list[str]], items: Collection[str], item_column: str | None) -> list[str]:
    """Those that have the most of the items, or the one that has any under their own column's name.

    Row numbers may look like the items too, so among rivals, a name such as `sku` tells.
    """
    folded = {item.casefold() for item in items}
    matches = {name: len(folded.intersection(map(str.casefold, texts))) for name, texts in columns.items()}
    if named := [name for name in columns if matches[name] and fold(name) == fold(item_column or "")]:
        return named[:1]
    rivals = [name for name in columns if matches[name] > NEARLY_AS_MANY * max(matches.values())]
    rivals = [name for name in rivals if role_of(name) is Role.ITEM] or rivals
    return sorted(rivals, key=lambda name: -matches[name])


def read_catalogue(given: Any, recipe: Recipe, items: Collection[str]) -> Catalogue:
    """With all its columns. `items` are some of the input's, and `given` is a location or a `Frame`."""
    if isinstance(given, str):
        source: Source = FileSet([Location(given)], Options(), Storage())
        if not source.sample.has_header:  # Names and categories look alike in every row.
            source = FileSet([Location(given)], Options(header=True), Storage())
    elif isinstance(given.data, Catalogue):
        return given.data
    else:
        source = open_object(given.data, Options())
    columns = spelled_as_items(columns_in(source), items)
    named = [name for name in columns if fold(name) == fold(recipe.item or "")]
    if not (keys := key_columns(columns, items, recipe.item or "item") or named):
        raise matches_no_item(source.name, sorted(items))
    key = keys[0]
    if rivals := [name for name in keys if columns[name] != columns[key]]:
        raise InputError(
            f"In the catalogue {source.name}, both {key!r} and {rivals[0]!r} seem to hold the items. "
            f"Rename the one that does to {recipe.item or 'item'!r}."
        )
    rows: dict[str, int] = {}
    for row, item in enumerate(columns[key]):
        if item and rows.setdefault(identity(item, recipe.ignore_case), row) != row:
            raise InputError(
                f"The catalogue {source.name} has more than one row whose {key} is {item!r}. "
                "Keep one row for each item."
            )
    kept = {name: [*map(texts.__getitem__, rows.values()), ""] for name, texts in columns.items()}
    return Catalogue(source.name, given if isinstance(given, str) else None, kept[key][:-1], kept, recipe.ignore_case)


def as_source(catalogue: Catalogue) -> Table:
    columns = [arrays.texts(texts) for texts in catalogue.columns.values()]
    return Table(pa.Table.from_arrays(columns, list(catalogue.columns)), catalogue.name)
