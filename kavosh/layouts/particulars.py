"""Settle what holds for this run's input alone: its condition, and how it spells the dates that are compared."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import product

from kavosh.baskets import cells
from kavosh.baskets.recipe import Particulars, Recipe, Spelling, find_columns, fold
from kavosh.common import arrays
from kavosh.errors import InputError, OptionError
from kavosh.layouts import dates
from kavosh.layouts.filtering import ARROW_TYPES, condition_of, without_leading_zeros
from kavosh.layouts.times import in_microseconds
from kavosh.layouts.weighing.columns import CLOCK
from kavosh.options.options import Options
from kavosh.sources import clues
from kavosh.sources.source import Source
lazy from kavosh.layouts.table import profile

ISO_DAY = re.compile(r"(19|2\d)\d\d-\d\d-\d\d")
# Each doubles the ways to try.
MOST_COLUMNS_RETYPED = 6


def with_particulars(recipe: Recipe, source: Source, options: Options, catalogue: Source | None = None) -> Recipe:
    sources, format = source.members(), options.date_format or recipe.date_format
    orders = {name: dates.order_of(cells_in(sources, name), format) for name in recipe.basket if recipe.normalises_keys}
    key_dates = tuple(Spelling(name, "date", order) for name, order in orders.items() if order is not None)
    where = None if source.is_filtered else options.where
    compared = where_columns(where, sources, options, format, catalogue) if where is not None else ()
    time = time_column(options.time, sources, format) if options.time is not None else None
    now = in_microseconds(options.test_from) if options.test_from else None
    has_pruned = source.is_filtered and source.partition_columns
    if options.date_format and not (
        key_dates
        or time
        or options.was_timed
        or options.split
        or has_pruned
        or any(spelling.kind == "date" for _, spelling in compared)
    ):
        raise OptionError(
            f"--date-format is for the dates in a log's key, --time or --where, and none in {sources[0].name} is "
            f"spelled {options.date_format}. Correct it or drop it."
        )
    return replace(recipe, particulars=Particulars(where, compared, key_dates, format, time=time, now=now))


def time_column(given: str, sources: list[Source], format: str | None) -> Spelling:
    first = sources[0]
    check_has_columns(first, "--time")
    (column,) = find_columns([given], first.sample.columns, first.name)
    texts = [cell for cell in cells_in(sources, column) if not cells.is_null_text(cell)]
    order = dates.order_of(texts, format)
    if order is None and not (texts and all(map(dates.written, texts))):
        held = f"holds {texts[0]!r}" if texts else "is blank"
        raise OptionError(f"--time takes dates, and {column!r} {held}. Name another column, or pass --date-format.")
    if (order or "").startswith("?"):  # The first rows are often of one day.
        order = dates.order_of([*texts, *first.survey.cells(column)], format)
    check_order_is_known(spelling := Spelling(column, "date", order or ""), first)
    return spelling


def check_order_is_known(spelling: Spelling, source: Source) -> None:
    if spelling.kind == "date" and spelling.style.startswith("?"):
        raise InputError(
            f"In {source.name}, the day and the month in {spelling.column!r} could be swapped. {dates.REMEDY}"
        )


def where_columns(
    sql: str,
    sources: list[Source],
    options: Options,
    format: str | None,
    catalogue: Source | None = None,
    option: str = "--where",
) -> tuple[tuple[str, Spelling], ...]:
    """How each column of an expression is to be read, by its cells and by what the expression does with it."""
    condition, first = condition_of(sql, option), sources[0]
    check_has_columns(first, option)
    names, wanted = condition.columns, []
    for name in names:
        column, owners = column_named(name, sources, catalogue)
        constants, texts = condition.constants_beside(name), list(cells_in(owners, column))
        if option == "--value" and not constants and any(character.isdigit() for character in "".join(texts)):
            constants = [("<", 0)]
        wanted.append(spelling_of(column, texts, constants, owners[0].name, options, format))
    # Digits may also be treated as text, as in InvoiceNo LIKE '5%'.
    choices = [[each, Spelling(each.column)] if each.kind != "text" else [each] for each in wanted]
    for spellings in product(*choices[:MOST_COLUMNS_RETYPED], *([each] for each in wanted[MOST_COLUMNS_RETYPED:])):
        if condition.takes({name: ARROW_TYPES[each.kind] for name, each in zip(names, spellings, strict=True)}):
            wanted = list(spellings)
            break
    for each in wanted:
        check_order_is_known(each, first)
    return tuple(zip(names, wanted, strict=True))


def check_has_columns(source: Source, option: str) -> None:
    if clues.is_ragged(source.sample.rows):
        remedy = " See --exclude, or --catalogue." if option == "--where" else ""
        raise OptionError(f"{option} needs columns, and the rows of {source.name} differ in length.{remedy}")


def column_named(name: str, sources: list[Source], catalogue: Source | None) -> tuple[str, list[Source]]:
    """Also whose it is. The input's own comes before its catalogue's."""
    own = sources[0].sample.columns
    if catalogue is None or fold(name) in map(fold, own):
        return find_columns([name], own, sources[0].name)[0], sources
    return find_columns([name], [*own, *catalogue.sample.columns], f"{sources[0].name} with its catalogue")[0], [
        catalogue
    ]


def cells_in(sources: list[Source], column: str) -> Iterator[str]:
    for source in sources:
        yield from source.sample.cells(find_columns([column], source.sample.columns, source.name)[0])


def spelling_of(
    column: str,
    sample: Iterable[str],
    constants: list[tuple[str, object]],
    source: str,
    options: Options,
    format: str | None,
) -> Spelling:
    texts = [cell for cell in sample if not cells.is_null_text(cell)]
    equal_to = [value for test, value in constants if test == "=" and isinstance(value, str)]
    if (order := dates.order_of(texts, format)) is not None:
        is_iso = all((parts := dates.written(value)) and parts.spelling == "year first" for value in equal_to)
        return Spelling(column, "date", order) if is_iso else Spelling(column)
    # Such as 20240105. One that is in no known spelling is refused when read, since as text it would be out of order.
    beside_days = {test for test, value in constants if isinstance(value, str) and ISO_DAY.match(value)}
    is_unordered = "<" in beside_days and not all(map(ISO_DAY.match, texts))
    if is_unordered or (beside_days and all(map(dates.written, texts))):
        return Spelling(column, "date")
    if texts and all(map(CLOCK.fullmatch, texts)):
        return Spelling(column, "clock")
    if equal_to:
        return Spelling(column)
    is_beside_number = any(not isinstance(value, str) for _, value in constants)
    digits = [cell for cell in texts if any(map(str.isdigit, cell))]
    judged = without_leading_zeros(arrays.texts(digits if is_beside_number else texts))
    mark = profile.decimal_mark(column, profile.profile_column(judged), options, source, may_be_mixed=True)
    return Spelling(column, "number", mark or options.decimal or ".") if mark or is_beside_number else Spelling(column)
