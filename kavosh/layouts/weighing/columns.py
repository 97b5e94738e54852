"""The facts about a sample's columns that readings are weighed by."""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property
from typing import Self

import numpy as np

from kavosh.baskets.cells import is_null_text
from kavosh.baskets.recipe import is_unnamed
from kavosh.kernels.types import Ints
from kavosh.layouts import dates
from kavosh.sources import clues
from kavosh.sources.column_names import ID_ROLES, Role, role_of
from kavosh.sources.source import Sample

ITEM_SEPARATORS = ",;|"
BLANK = -1
VALUES_JUDGED = 60
WHOLE, CLOCK = re.compile(r"-?\d+(\.0)?"), re.compile(r"\d\d?:\d\d(:[\d.]+)? ?([AaPp][Mm])?")
AMOUNT = re.compile(r"[-+(]?[$€£¥₹]? ?-?[\d.,' ]*\d(e[+-]?\d+)? ?[$€£%)]?")
CODE = re.compile(r"\S*\d\S*")
IN_BRACKETS = re.compile(r"\[.*\]|\{.*\}|\(['\"].*\)", re.DOTALL)


class Kind(Enum):
    BLANK = auto()
    BOOLEAN = auto()
    WHOLE = auto()
    AMOUNT = auto()
    DAY = auto()
    TIME = auto()
    LIST = auto()
    CODE = auto()  # One word with a digit in it.
    NAME = auto()


@dataclass(eq=False)
class Grouping:
    """Rows in groups, by one column or several. `codes` numbers each row's group."""

    codes: Ints

    @cached_property
    def filled(self) -> int:
        return int(np.count_nonzero(self.codes != BLANK))

    @cached_property
    def distinct(self) -> int:
        return int(np.count_nonzero(np.bincount(self.codes + 1)[1:]))

    @cached_property
    def runs(self) -> int:
        """Of consecutive rows in one group."""
        return int(np.count_nonzero(np.diff(self.codes[self.codes != BLANK], prepend=BLANK)))

    @property
    def repeats(self) -> int:
        """The rows that are not the first of their group."""
        return self.filled - self.distinct

    @property
    def is_clustered(self) -> bool:
        """Whether equal values are neighbours far more often than chance would have them."""
        counts = np.bincount(self.codes + 1)[1:]
        by_chance = float((counts * (counts - 1)).sum()) / max(self.filled, 1)
        neighbours = self.filled - self.runs
        return neighbours >= max(self.filled / 25, 1) and (neighbours > 3 * by_chance or self.runs == self.distinct > 1)

    def joined(self, other: Grouping) -> Grouping:
        is_filled = (self.codes != BLANK) & (other.codes != BLANK)
        codes = np.full(len(self.codes), BLANK)
        codes[is_filled] = np.unique((self.codes * len(codes) + other.codes)[is_filled], return_inverse=True)[1]
        return Grouping(codes)

    def variety_of(self, other: Grouping) -> float:
        """From 0, if the other is the same throughout each group, to 1, if it differs in all of a group's rows."""
        own = Grouping(np.where(other.codes != BLANK, self.codes, BLANK))
        return (self.joined(other).distinct - own.distinct) / own.repeats if own.repeats else 0.0

    def determines(self, other: Grouping) -> bool:
        """Whether nearly every row has its group's commonest value of the other."""
        joint = self.joined(other).codes
        own, joint = self.codes[joint != BLANK], joint[joint != BLANK]
        commonest = np.zeros(len(self.codes), np.int64)
        np.maximum.at(commonest, own, np.bincount(joint)[joint])
        return self.repeats > 0 and bool(len(own) - commonest.sum() <= 0.05 * (len(own) - np.count_nonzero(commonest)))


@dataclass(eq=False)
class Column(Grouping):
    name: str
    place: int
    values: list[str]
    role: Role | None

    @classmethod
    def of(cls, sample: Sample, place: int) -> Self:
        cells = [row[place] if place < len(row) else "" for row in sample.rows]
        values = [cell for cell in dict.fromkeys(cells) if not is_null_text(cell)]
        by_value = {value: code for code, value in enumerate(values)}
        codes, name = np.array([by_value.get(cell, BLANK) for cell in cells], np.int64), sample.columns[place]
        return cls(codes, name, place, values, role_of(name) if sample.has_header and not is_unnamed(name) else None)

    @cached_property
    def kind(self) -> Kind:
        if all(map(clues.is_boolean, self.values)):
            return Kind.BOOLEAN if self.values else Kind.BLANK
        judged = [
            each for each in self.values[:: len(self.values) // VALUES_JUDGED + 1] if each.lower() not in clues.GAPS
        ]

        def are_most(test: Callable[[str], object]) -> bool:
            return sum(map(bool, map(test, judged))) >= 0.9 * len(judged)

        if are_most(WHOLE.fullmatch):
            return Kind.DAY if self.role is Role.MEASURE and are_most(dates.written) else Kind.WHOLE
        if are_most(dates.written):
            return Kind.DAY if are_most(lambda each: (parts := dates.written(each)) and not parts.time) else Kind.TIME
        if are_most(CLOCK.fullmatch):
            return Kind.TIME
        if are_most(IN_BRACKETS.fullmatch) or self.has_items_apart:
            return Kind.LIST
        return Kind.AMOUNT if are_most(AMOUNT.fullmatch) else Kind.CODE if are_most(CODE.fullmatch) else Kind.NAME

    @cached_property
    def has_items_apart(self) -> bool:
        """Items recur in other company and at other places, which the parts of "Smith, Ann" and of 1,50 do not."""
        if not (separator := separator_in(self.values)):
            return False
        split = [[part.strip() for part in value.split(separator)] for value in self.values]
        places = {(part, place) for parts in split for place, part in enumerate(parts)}
        parts = {part for part, _ in places}
        if all(part.isdigit() for part in parts) and max(map(len, split)) <= 2:
            return False
        return len(places) > 1.15 * len(parts) or (self.role is Role.ITEM and self.repeats == 0 and self.filled < 10)

    @cached_property
    def numbers(self) -> Ints:
        """Each row's, if they are whole. A blank is 0."""
        return np.array(
            [
                *(
                    int(float(each)) % 2**62 if WHOLE.fullmatch(each[:20]) and len(each) < 20 else 0
                    for each in self.values
                ),
                0,
            ]
        )[self.codes]

    @property
    def counts_rows(self) -> bool:
        return (
            self.is_unique
            and self.kind is Kind.WHOLE
            and self.filled > 2
            and np.mean(np.diff(self.numbers) == 1) >= 0.9
        )

    @property
    def is_unique(self) -> bool:
        return self.distinct == self.filled >= 0.9 * len(self.codes)

    @property
    def is_id(self) -> bool:
        is_named = self.role in ID_ROLES or is_unnamed(self.name)
        return self.is_unique and (is_named or (self.place == 0 and self.kind not in (Kind.BOOLEAN, Kind.LIST)))


def columns_of(sample: Sample, names: list[str]) -> list[Column]:
    wanted = set(names)
    return [Column.of(sample, place) for place, name in enumerate(sample.columns) if name in wanted]


def separator_in(cells: list[str]) -> str | None:
    """What separates the items within these cells, if they hold several."""
    found = Counter(each for cell in cells for each in ITEM_SEPARATORS if each in cell)
    if found and found.most_common(1)[0][1] >= 0.3 * len(cells):
        return found.most_common(1)[0][0]
    is_numeric = all(word.isdigit() for cell in cells for word in cell.split())
    return " " if is_numeric and any(" " in cell for cell in cells) else None
