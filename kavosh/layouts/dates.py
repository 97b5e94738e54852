"""Dates in any usual spelling, brought to one: 2024-01-05, with the time after it unless that is midnight.

In 05/01/2024 the day and the month could be swapped. A column's `order` says what is known of such dates: "d/m" or
"m/d" where others, such as 25/01/2024, prove it, and "?/?" where none does but all are spelled alike. The mark in the
middle is the one that they are spelled with.
"""

import calendar
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import date, datetime
from typing import NamedTuple

import numpy as np
import pyarrow as pa
lazy import pyarrow.compute as pc

from kavosh.baskets import cells
from kavosh.common import arrays
from kavosh.errors import InputError, Place

MONTHS = "january february march april may june july august september october november december".split()  # noqa: SIM905
TIME = r"(?:(?:,? +|T)(\d\d?):(\d\d)(?::(\d\d)(\.\d+)?)? ?([ap]m)? ?(Z|UTC|[+-]\d\d(?::?\d\d)?)?)?"
# The years from 1300 to 1499 are of the Persian and Islamic calendars, whose dates stay text.
SPELLINGS = {
    "year first": r"(?P<year>(?!1[34])\d{4})(?P<mark>[-/.])(?P<month>\d\d?)(?P=mark)(?P<day>\d\d?)",
    "year last": r"(?P<day>\d\d?)(?P<mark>[-/.])(?P<month>\d\d?)(?P=mark)(?P<year>\d{4}|\d\d)",
    "day, name": r"(?P<day>\d\d?)(?P<mark>[- /]?)(?P<month>[a-z]{3,9})\.?,?(?P=mark)(?P<year>\d{4}|\d\d)",
    "name, day": r"(?P<month>[a-z]{3,9})\.?(?P<mark> )(?P<day>\d\d?),? (?P<year>\d{4})",
    "digits": r"(?P<year>(?:19|20)\d\d)(?P<mark>)(?P<month>\d\d)(?P<day>\d\d)",
}
PATTERNS = {name: re.compile(spelling + TIME, re.IGNORECASE) for name, spelling in SPELLINGS.items()}
STANDARD = r"^(\d{4}-\d\d-\d\d( \d\d:\d\d:\d\d)?)?$"
MIDNIGHT = " 00:00:00"
REMEDY = "Pass --date-format %d/%m/%Y or --date-format %m/%d/%Y, or spell all dates as 2024-01-31."


class Written(NamedTuple):
    """A date's parts. With the year last, the day and the month are only in the order written."""

    spelling: str
    mark: str
    year: str
    month: int
    day: int
    time: str

    @property
    def orders(self) -> dict[str, date]:
        """The days that it may mean, by the order of its parts."""
        year = int(self.year) if len(self.year) == 4 else datetime.strptime(self.year, "%y").year
        meanings = {"": (self.month, self.day)}
        if self.spelling == "year last":
            meanings = {f"d{self.mark}m": (self.month, self.day), f"m{self.mark}d": (self.day, self.month)}
        return {
            order: date(year, month, day)
            for order, (month, day) in meanings.items()
            if year and 1 <= month <= 12 and 1 <= day <= calendar.monthrange(year, month)[1]
        }

    @property
    def has_sure_year(self) -> bool:
        """In 24-01-05, it may be first or last."""
        return self.spelling != "year last" or len(self.year) == 4


def written(cell: str) -> Written | None:
    for spelling, pattern in PATTERNS.items():
        if found := pattern.fullmatch(cell):
            month = found["month"].lower()
            named = (number for number, name in enumerate(MONTHS, 1) if name.startswith(month))
            number = int(month) if month.isdigit() else next(named, 0)
            parts = Written(spelling, found["mark"], found["year"], number, int(found["day"]), time_in(found))
            return parts if parts.orders else None
    return None


def time_in(found: re.Match[str]) -> str:
    hour, minute, second, fraction, half, zone = found.groups("")[-6:]
    hours = int(hour or 0) % 12 + (12 if half.lower() == "pm" else 0) if half else int(hour or 0)
    zone = zone.replace(":", "").ljust(5, "0") if zone.strip("+-0:ZUTCzutc") else ""
    time = f" {hours:02}:{minute or '00'}:{second or '00'}{fraction.rstrip('0').rstrip('.')}{zone}"
    return "" if time == MIDNIGHT else time


def by_format(cell: str, format: str | None) -> str | None:
    with suppress(ValueError):
        return str(datetime.strptime(cell, format)).removesuffix(MIDNIGHT) if format else None
    return None


def order_of(sample: Iterable[str], format: str | None) -> str | None:
    """What these cells show of a column's order, or None if it does not hold dates."""
    distinct = [cell for cell in dict.fromkeys(sample) if not cells.is_null_text(cell)]
    if not any(by_format(cell, format) or written(cell) for cell in distinct[:5]):
        return None
    others = [cell for cell in distinct if not by_format(cell, format)]
    found = [parts for parts in map(written, others) if parts]
    is_digits = len(others) == len(distinct) and all(parts.spelling == "digits" for parts in found)
    if len(others) - len(found) > len(distinct) / 10 or is_digits:
        return None
    last = [parts for parts in found if parts.spelling == "year last"]
    proven = {order for parts in last if parts.has_sure_year and len(parts.orders) == 1 for order in parts.orders}
    if len(proven) == 1:
        return proven.pop()
    are_alike = len({(parts.spelling, parts.mark, len(parts.year)) for parts in found}) == 1
    return f"?{last[0].mark}?" if last and are_alike and not proven and not format else ""


def standard(cell: str, order: str, format: str | None) -> str:
    """A cell that is no date is left as it is. Raises ValueError where it may be either of two days."""
    if (formatted := by_format(cell, format)) or not (parts := written(cell)):
        return formatted or cell
    days = parts.orders
    if order.startswith("?"):
        if parts.spelling == "year last" and parts.mark == order[1]:
            return f"{parts.day:02}{parts.mark}{parts.month:02}{parts.mark}{parts.year}{parts.time}"
        raise ValueError(f"{cell!r} is spelled unlike the other dates, whose day and month could be swapped")
    if format and parts.spelling == "year last" and not format.lower().startswith("%y"):
        order = (
            f"d{parts.mark}m" if format.index("%d") < max(format.find("%m"), format.find("%b")) else f"m{parts.mark}d"
        )
    elif not parts.has_sure_year:
        raise ValueError(f"the day, the month and the year of {cell!r} could be swapped")
    if order in days:
        return f"{days[order]}{parts.time}"
    if parts.spelling == "year last" and order[1:2] == parts.mark:
        raise ValueError(f"{cell!r} has its day and month the other way round from the other dates")
    if len(set(days.values())) > 1:
        raise ValueError(f"the day and the month of {cell!r} could be swapped")
    return f"{next(iter(days.values()))}{parts.time}"


def are_plain_days(texts: pa.Array) -> bool:
    """A glance at where the hyphens are, for the commonest case."""
    offsets, text = cells.buffers_of(texts)
    if not (np.diff(offsets) == len("2024-01-05")).all():
        return False
    days = text[offsets[0] : offsets[-1]].reshape(-1, len("2024-01-05"))
    return bool((days[:, 4] == ord("-")).all() and (days[:, 7] == ord("-")).all())


def standardised(texts: pa.Array, order: str, format: str | None, place: Callable[[int], Place]) -> pa.Array:
    if not (format or order.startswith("?")) and are_plain_days(texts):
        return texts
    encoded = texts.dictionary_encode()
    values, places = encoded.dictionary, arrays.to_numpy(encoded.indices)
    # Most are standard already, and many differ, so they are not worth a call each.
    is_other = ~arrays.to_numpy(pc.match_substring_regex(values, STANDARD))
    is_other |= arrays.to_numpy(pc.ends_with(values, MIDNIGHT)) | bool(order.startswith("?") or format)
    if not is_other.any():
        return texts
    spelled = values.to_pylist()
    for index in np.flatnonzero(is_other).tolist():
        try:
            spelled[index] = standard(spelled[index].strip(), order, format)
        except ValueError as error:
            raise InputError(f": {error}. {REMEDY}", place(int(np.argmax(places == index)))) from None
    return arrays.take(arrays.texts(spelled), places)
