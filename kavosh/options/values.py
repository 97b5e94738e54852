"""Parsers for option values. Each takes what a user typed or a Python value, and raises ValueError with the
rest of a sentence that begins with the option's name."""

import codecs
import os
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import UTC, datetime
from fractions import Fraction
from numbers import Integral
from typing import Any

from kavosh.common.phrases import did_you_mean
from kavosh.errors import OptionError
from kavosh.measures import BY_NAME, EXTRA, SHORT_NAMES

UNITS = {"": 1, "k": 2**10, "m": 2**20, "g": 2**30, "t": 2**40}
SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";", "pipe": "|"}
DATE_CODES = {"yyyy": "%Y", "yy": "%y", "mmm": "%b", "mm": "%m", "m": "%m", "dd": "%d", "d": "%d"}
A_DAY = datetime(2001, 2, 3, tzinfo=UTC)


def parsed[Parsed](flag: str, parse: Callable[[Any], Parsed], value: Any) -> Parsed:
    try:
        return parse(value)
    except OptionError:
        raise
    except ValueError as error:
        raise OptionError(f"{flag} {error}{'' if '?' in str(error) else '.'}") from None


def exact(value: Any) -> Fraction:
    """A float means its decimal spelling: 0.07 is seven hundredths, not the nearest binary fraction."""
    spelled = str(value).strip()
    try:
        if re.search(r"e[+-]?\d{4}", spelled, re.IGNORECASE):
            raise ValueError
        return Fraction(spelled.removesuffix("%")) / (100 if spelled.endswith("%") else 1)
    except ValueError, ZeroDivisionError:
        raise ValueError(f"must be a number such as 0.05 or 5%, not {spelled!r}") from None


def support(value: Any) -> Fraction:
    share, spelled = exact(value), str(value).strip()
    if spelled.isdigit() and share > 0 and not isinstance(value, Fraction):
        percent = f"{spelled}% for a share of the baskets, or " if share <= 100 else ""
        raise ValueError(f"{spelled} is ambiguous. Write {percent}--min-count {spelled} for a count of them")
    return _share(share, spelled, zero_allowed=False)


def confidence(value: Any) -> Fraction:
    return _share(exact(value), str(value).strip(), zero_allowed=True)


def probability(value: Any) -> Fraction:
    return _share(exact(value), str(value).strip(), zero_allowed=False)


def _share(share: Fraction, spelled: str, zero_allowed: bool) -> Fraction:
    if 0 < share <= 1 or (zero_allowed and share == 0):
        return share
    hint = f". Did you mean {spelled}%?" if 1 < share <= 100 and "%" not in spelled else ""
    raise ValueError(f"must be {'from 0 to' if zero_allowed else 'above 0 and at most'} 1, not {spelled}{hint}")


def ratio(value: Any) -> Fraction:
    if (number := exact(value)) < 0:
        raise ValueError(f"must not be negative, but is {value}")
    return number


def whole(least: int, most: int = 2**53) -> Callable[[Any], int]:
    def parse(value: Any) -> int:
        spelled = str(value).strip()
        is_whole = re.fullmatch(r"\d+(_\d+)*(\.0*)?|\d+e\+?\d\d?|\d{1,3}(,\d{3})+", spelled)
        if not is_whole or not least <= (number := int(Fraction(spelled.replace(",", "")))) <= most:
            bounds = f"of at least {least}" if most == 2**53 else f"from {least} to {most:,}"
            raise ValueError(f"must be a whole number {bounds}, not {spelled}")
        return number

    return parse


def size(value: Any) -> int:
    match = re.fullmatch(r"(\d+(?:\.\d+)?) *([kmgt]?)i?b?", str(value).strip().lower())
    if not match or (count := int(float(match[1]) * UNITS[match[2]])) < 2**20:
        raise ValueError(f"must be a size of at least 1MB, such as 500MB or 4GB, not {value}")
    return count


def one_of(*choices: str) -> Callable[[Any], str]:
    def parse(value: Any) -> str:
        if (choice := str(value).strip().lower()) not in choices:
            raise ValueError(f"must be one of {', '.join(choices)}, not {value!r}")
        return choice

    return parse


def lowered(value: Any) -> str:
    return str(value).strip().lower()


def flag(value: Any) -> bool:
    if value not in (True, False):
        raise ValueError(f"must be True or False, not {value!r}")
    return bool(value)


def several(value: Any) -> tuple[str, ...]:
    """One value or many, each as text."""
    return tuple(str(each) for each in ([value] if is_one(value) else value))


def is_one(value: Any) -> bool:
    return isinstance(value, str | Integral) or not isinstance(value, Iterable)


def file_or_items(value: Any) -> str | tuple[str, ...]:
    if isinstance(value, str | os.PathLike):
        return os.fspath(value)
    if not (items := several(value)):
        raise ValueError("lists no item, so nothing could be offered")
    return items


@dataclass(eq=False)
class Frame:
    """A data frame as an option's value. Bare, it would be compared cell by cell."""

    data: Any


def file_or_table(value: Any) -> Frame | str:
    return (
        os.fspath(value)
        if isinstance(value, str | os.PathLike)
        else value
        if isinstance(value, Frame)
        else Frame(value)
    )


def moment(value: Any) -> str:
    """As the clock showed it, whatever its zone."""
    try:
        return str(datetime.fromisoformat(str(value).strip()).replace(tzinfo=None)).removesuffix(" 00:00:00")
    except ValueError:
        raise ValueError(f"must be a date with the year first, such as 2024-01-31, not {value!r}") from None


def separator(value: Any) -> str:
    character = SEPARATOR_NAMES.get(str(value).lower(), str(value))
    if code := re.fullmatch(r"\\(?:([0-7]{1,3})|(?:x|u00)([0-7][0-9a-fA-F]))", character):  # As Hive writes \001.
        character = chr(int(code[1], 8) if code[1] else int(code[2], 16))
    if len(character) != 1 or not character.isascii() or character in '\r\n"':
        raise ValueError(f"must be one ASCII character, or tab or space, not {value!r}")
    return character


def delimiter(value: Any) -> str:
    """Also several marks together, such as ::."""
    return str(value) if re.fullmatch(r"[!#-/:-@^_|~]{2,4}", str(value)) else separator(value)


def column_or_false(value: Any) -> str:
    """False, for no column, is the empty name."""
    return "" if value is False else str(value)


def date_format(value: Any) -> str:
    """In strftime's codes, or in a spreadsheet's letters, as DD/MM/YYYY."""
    format = str(value)
    if "%" not in format:
        format = re.sub("yyyy|yy|mmm|mm?|dd?", lambda found: DATE_CODES[found[0]], format.lower())
    try:
        if datetime.strptime(A_DAY.strftime(format), format).date() == A_DAY.date():
            return format
    except ValueError, re.error:
        pass
    raise ValueError(f"must give the day, the month and the year, as %d/%m/%Y or MM/DD/YY does, not {value!r}")


def encoding(value: Any) -> str:
    try:
        b"".decode(value)
        return codecs.lookup(value).name
    except LookupError:
        raise ValueError(f"must name an encoding such as utf-8, cp1252 or gbk, not {value!r}") from None


def measure_name(spelled: Any) -> str:
    name = str(spelled).strip().lower().replace("-", "_").replace(" ", "_")
    return SHORT_NAMES.get(name, name)


def ranking(value: Any) -> str:
    return one_of("count", "extra_value", *BY_NAME)(measure_name(value))


def measure_names(value: Any) -> tuple[str, ...]:
    """The names of the extra measures that were asked for."""
    names: list[str] = []
    for spelled in (name for each in several(value) for name in each.split(",")):
        name = measure_name(spelled)
        if name != "all" and name not in BY_NAME:
            hint = did_you_mean(name, BY_NAME) or f" Choose from {', '.join(BY_NAME)}"
            raise ValueError(f"has no {spelled!r}.{hint}")
        names += BY_NAME if name == "all" else [name]
    return tuple(name for name in dict.fromkeys(names) if BY_NAME[name] in EXTRA)
