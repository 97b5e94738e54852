"""Find the row that names the columns, if there is one, below any title."""

import re
from collections.abc import Sequence

from kavosh.baskets.recipe import fold
from kavosh.sources import clues
from kavosh.sources.clues import Grid

DEEPEST = 20
ROWS_JUDGED = 200


def find_header(rows: Grid, expected: Sequence[str], must_exist: bool) -> int | None:
    """Which of these non-blank rows is the header. `expected` are column names that it is known to hold."""
    if wanted := {fold(name) for name in expected if not name.isdigit()}:
        for place, row in enumerate(rows[:DEEPEST]):
            if wanted <= set(map(fold, row)):
                return place
    rows = rows[:ROWS_JUDGED]
    if len(rows) == 1 and len(rows[0]) > 1 and _has_familiar_names(rows[0], spans=True):
        return 0
    if len(rows) > 1 and (recognised := _recognise(rows)) is not None:
        return recognised
    return 0 if must_exist or wanted else None


def _recognise(rows: Grid) -> int | None:
    lower_half = rows[len(rows) // 2 :]
    used = {place for row in lower_half for place, cell in enumerate(row) if cell}
    is_marked = all(
        clues.is_boolean(cell) for cell in {cell for row in lower_half for cell in row[1:]}
    )  # As with an x.
    holds_baskets = clues.is_ragged(lower_half) or (clues.wanders(rows[1:]) and not is_marked)
    for place, row in enumerate(rows[: min(DEEPEST, len(rows) - 1)]):
        # A data frame's index has no name.
        spans = all(column < len(row) and row[column] for column in used - {0})
        if (spans or place == 0) and _has_familiar_names(row, spans) and _stands_apart(row, rows[place + 1 :]):
            return place
    if holds_baskets:
        return None
    for place, row in enumerate(rows[: min(DEEPEST, len(rows) - 1)]):
        if all(column < len(row) and row[column] for column in used - {0}):
            body = [each for each in rows[place + 1 :] if each != row]
            if sum(len(each) == len(row) for each in body) <= len(body) / 2:
                return None
            is_onehot = len(row) > 2 and all(map(clues.is_boolean, {cell for each in body for cell in each[1:]}))
            is_worded = not any(clues.is_number(cell) for cell in row)
            is_header = (is_onehot or (is_worded and not _resembles(row, body))) and _stands_apart(row, body)
            return place if is_header and len(row) > 1 else None
    return None


def _has_familiar_names(row: Sequence[str], spans: bool) -> bool:
    names = [cell for cell in row if cell]
    familiar = [clues.is_key_name(name) or clues.is_item_name(name) for name in names]
    stem = clues.numbered_stem(names)
    if stem and (clues.is_item_name(stem) or (stem in ("V", "X", "_c") and spans)):
        return True
    if spans and len(names) > 1:
        return any(familiar) and not any(map(clues.is_number, names))
    return all(familiar)


def _stands_apart(row: Sequence[str], body: Grid) -> bool:
    """Names are all different, and do not come back as values."""
    names = [cell for cell in row if cell]
    body = [each for each in body if each != row]  # Files that were joined repeat their header.
    values = {cell for each in body for cell in each}
    in_own_column = any(name and name == cell for each in body for name, cell in zip(row, each, strict=False))
    returning = sum(name in values and not clues.is_number(name) for name in names)
    return bool(body) and len(set(names)) > 0.8 * len(names) and not in_own_column and returning <= len(names) // 5


def _resembles(row: Sequence[str], body: Grid) -> bool:
    """Whether the row is built like the values below it, as visit_zz is above visit_07 and visit_a3."""
    alike = False
    for place, cell in enumerate(row):
        below = [each[place] for each in body if place < len(each) and each[place]]
        if not below or not cell:
            continue
        if all(map(clues.is_number, below)) or all(map(clues.is_boolean, below)):
            return False
        has_stem = (
            len(cell) > 3
            and all(each[:3] == cell[:3] for each in below)
            and len(cell) in map(len, below)
            and not clues.is_key_name(cell)
        )
        alike |= has_stem or ("9" in _shape(cell) and _shape(cell) in map(_shape, below))
    return alike


def _shape(cell: str) -> str:
    return re.sub(r"\d+", "9", re.sub(r"[^\W\d]+", "a", cell))


def is_numbered_by_pandas(rows: Grid) -> bool:
    """A frame of baskets is saved under the header 0,1,2, which follows a blank if the index is saved too."""
    names = rows[0] if rows[0][0] else rows[0][1:]
    if len(names) < 2 or list(names) != [str(number) for number in range(len(names))] or len(rows) < 2:
        return False
    is_unlike = not rows[0][0] or any(not cell.isdigit() for row in rows[1:] for cell in row)
    return is_unlike and all(len(row) == len(rows[0]) for row in rows)
