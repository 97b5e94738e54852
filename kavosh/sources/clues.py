"""What names and cells give away about a file. The header and the layout are judged from these."""

import functools
import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise, zip_longest

Grid = Sequence[Sequence[str]]

TRUE = {"1", "1.0", "true", "t", "yes", "y", "x"}
FALSE = {"0", "0.0", "false", "f", "no", "n"}
BINARY = {"0", "1", "0.0", "1.0", "true", "false"}
# How spreadsheets, R, pandas and Weka spell a missing number.
GAPS = {"", "na", "n/a", "nan", "null", "none", "?", "-", "#n/a", "#div/0!", "#value!", "#ref!", "#num!"}

KEY_WORDS = "basket|bill|cart|client|customer|invoice|member|msisdn|order|receipt|session|subscriber|ticket"
KEY_WORDS += "|tid|trans|transaction|txn|user|visit"
ITEM_WORDS = "article|description|goods|item|product|service|sku|stock"
SUFFIXES = "code|description|id|key|name|no|nr|num|number|sk"
NUMBERED = re.compile(r"(\D*)(\d+)")
NUMBER = re.compile(r"[+-]?(\d[\d,. ]*|[.,]\d+)([eE][+-]?\d+)?")


def words(name: str) -> str:
    return " ".join(re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+", name)).lower()


@functools.lru_cache(4096)
def is_key_name(name: str) -> bool:
    plain = rf"(\w\w )?({KEY_WORDS})s?( ?({SUFFIXES}))?|(.* )?id|index|key|unnamed 0"
    return bool(re.fullmatch(plain, words(name))) and not is_item_name(name)


@functools.lru_cache(4096)
def is_item_name(name: str) -> bool:
    return bool(re.fullmatch(rf"(\w\w )?({ITEM_WORDS})( ?s| list)?( ?({SUFFIXES}))?", words(name)))


def numbered_stem(names: Sequence[str]) -> str | None:
    """The stem of names such as Item 1, Item 2, Item 3, which may follow an id or a count."""
    for first in (0, 1, 2):
        if len(names) < first + 2 or not names[first].endswith(("0", "1")) or not names[first + 1].endswith(("1", "2")):
            continue
        matches = list(map(NUMBERED.fullmatch, names[first:]))
        if all(matches):
            stems = {match[1] for match in matches if match}
            numbers = [match[2].lstrip("0") or "0" for match in matches if match]
            counting = [str(number) for number in range(len(numbers) + 1)]
            if len(stems) == 1 and numbers in (counting[:-1], counting[1:]):
                return stems.pop()
    return None


def is_number(cell: str) -> bool:
    return bool(NUMBER.fullmatch(cell))


def is_boolean(cell: str) -> bool:
    folded = cell.casefold()
    return folded in TRUE or folded in FALSE or folded in GAPS


def filled(row: Sequence[str]) -> int:
    return len(row) - row.count("")


def is_ragged(rows: Grid) -> bool:
    """Whether rows differ in length as baskets do, and not just by a title or a broken line."""
    widths = Counter(map(len, rows))
    return bool(rows) and max(widths.values()) < 0.9 * len(rows)


def is_padded(rows: Grid) -> bool:
    """Whether rows differ in how many cells they fill, and fill them all from the left."""
    return len({filled(row) for row in rows}) > 1 and all("" not in row[: filled(row)] for row in rows)


def repeats_within_rows(rows: Grid) -> bool:
    """Records often hold one value twice (yes, yes, no). Baskets seldom do."""
    return sum(len(set(row) - {""}) < filled(row) for row in rows) > len(rows) / 2


def wanders(rows: Grid) -> bool:
    """Whether names move between columns from row to row, as the items of baskets do."""
    columns = [Counter(column) for column in zip_longest(*rows, fillvalue="")]
    places = Counter(cell for column in columns for cell in column)
    names = {cell for cell, count in places.items() if count > 1 and cell and not is_number(cell)}
    names = {cell for cell in names if len(cell) == 1 or not is_boolean(cell)}
    wandering = sum(column[cell] for column in columns for cell in names.intersection(column))
    return wandering > 0.3 * sum(map(filled, rows)) and not repeats_within_rows(rows) and not has_own_field(rows)


def has_own_field(rows: Grid) -> bool:
    """Whether rows of one width have a column that shares no value with its neighbour, but for leading ids."""
    lower_half = rows[len(rows) // 2 :]
    if len(rows) < 20 or is_ragged(lower_half) or is_padded(lower_half):
        return False
    columns = [set(column) - {""} for column in zip(*lower_half, strict=False) if any(column)]
    while columns and len(columns[0]) > 0.45 * len(rows):
        del columns[0]
    return any(this.isdisjoint(that) for this, that in pairwise(columns))


def begins_with_units(rows: Grid) -> bool:
    """Whether the first row has only words, such as kg or $, and has them only above columns of numbers."""
    if len(rows) < 5 or any(character.isdigit() for cell in rows[0] for character in cell):
        return False
    labelled = [place for place, cell in enumerate(rows[0]) if cell]
    columns = [[row[place] for row in rows[1:] if place < len(row) and row[place]] for place in labelled]
    return all(cells and all(map(is_number, cells)) for cells in columns)
