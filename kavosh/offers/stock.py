"""`--available`: read a stock list, which is a plain list of items or a table with a column of them."""

import re
from collections.abc import Collection
from itertools import compress

import numpy as np

from kavosh.baskets.recipe import fold
from kavosh.common.locations import Location
from kavosh.common.phrases import listed
from kavosh.errors import InputError
from kavosh.layouts.catalogues import columns_in, key_columns, spelled_as_items
from kavosh.layouts.log.quantities import QUANTITY, is_purchase
from kavosh.options.options import Options
from kavosh.sources import clues
from kavosh.sources.column_names import is_quantity_name
from kavosh.sources.files.file_set import FileSet
from kavosh.sources.rows import SPACES
from kavosh.storage.schemes import Storage

LEVEL = re.compile(r"(qty|quantity|units|is)?((in)?stock(level|qty|quantity)?|onhand|available|availability|inventory)")


def items_in_stock(path: str, known: Collection[str], item_column: str | None) -> tuple[str, ...]:
    """From the column that names the most `known` items, less the rows whose stock is 0 or false."""
    source = FileSet([Location(path)], Options(), Storage())
    is_by_spaces = source.form.like is not None and source.form.like.delimiter == SPACES
    if is_by_spaces and (clues.is_ragged(source.sample.rows) or any(" " in name for name in known)):
        # The spaces are within names.
        source = FileSet([Location(path)], Options(delimiter="\t"), Storage())
    if len(source.sample.rows) == 1 and source.sample.is_whole and not source.sample.has_header:
        columns = {"": source.sample.rows[0]}
    else:
        columns = spelled_as_items(columns_in(source), known)
    levels = [name for name in columns if is_level(name, columns[name])] if len(columns) > 1 else []
    folded = {name.casefold() for name in known}
    others = {name: [name, *texts] for name, texts in columns.items() if name not in levels}
    if (best := next(iter(key_columns(others, known, item_column)), None)) is None:
        raise InputError(
            f"The stock list {source.name} has none of the items, such as {listed(list(known)[:3])}. "
            "Name its items as the baskets do."
        )
    is_stocked = np.all([[has_stock(cell) for cell in columns[name]] for name in levels[:1]], axis=0)
    items = list(compress(columns[best], np.broadcast_to(is_stocked, len(columns[best]))))
    # What was taken for a header may be the first item.
    return tuple(filter(None, [best, *items] if source.sample.has_header and best.casefold() in folded else items))


def is_level(name: str, values: list[str]) -> bool:
    is_named = is_quantity_name(name) or bool(LEVEL.fullmatch(fold(name)))
    return is_named and all(not cell or clues.is_boolean(cell) or QUANTITY.fullmatch(cell) for cell in values)


def has_stock(cell: str) -> bool:
    return cell.casefold() in clues.TRUE if cell and clues.is_boolean(cell) else is_purchase(cell)
