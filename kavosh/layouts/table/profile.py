"""Profile a table's columns, to settle which are categories, which are binned, and which are ids.

Profiles of any parts add up to exactly the profile of the whole, so bins never depend on how the input was
split, and they take bounded room.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kavosh.baskets import cells
from kavosh.baskets.recipe import Attribute, Recipe
from kavosh.baskets.tags import hashes_of
from kavosh.common import arrays
from kavosh.errors import InputError
from kavosh.kernels.types import Floats, Ints
from kavosh.layouts.table import numbers
from kavosh.options.options import Options
from kavosh.sources import clues
from kavosh.sources.source import Piece

FEW_VALUES = 10
SIGNIFICANT_DIGITS, MOST_DIGITS, FEW_ROUNDED_VALUES = 6, 15, 100
SKETCH_SIZE = 4096
# Below this many rows, a column of different values says nothing.
FEWEST_IDS = 10
# Exactly the same on every processor, which numpy's powers are not.
POWERS_OF_TEN = np.array([float(f"1e{power}") for power in range(301)])


@dataclass(frozen=True)
class Histogram:
    """The values that read as numbers under one decimal mark, rounded, and the least value that does not.

    Where rounding leaves few values, as it does of 20240311 and its like, there is a `finer` one with more digits.
    """

    values: Floats
    counts: Ints
    misfit: str | None
    finer: Histogram | None = None

    def __add__(self, other: Self) -> Histogram:
        misfits = [each for each in (self.misfit, other.misfit) if each is not None]
        values = np.concatenate([self.values, other.values])
        counts = np.concatenate([self.counts, other.counts])
        total = histogram(values, counts, min(misfits, default=None))
        if self.finer and other.finer and len(total.values) < FEW_ROUNDED_VALUES:
            return replace(total, finer=self.finer + other.finer)
        return total

    @property
    def finest(self) -> Histogram:
        finest = self.finer.finest if self.finer else self
        return finest if len(finest.values) > 2 * len(self.values) else self

    @property
    def total(self) -> int:
        return int(self.counts.sum())


def histogram(values: Floats, counts: Ints, misfit: str | None) -> Histogram:
    distinct, places = np.unique(values, return_inverse=True)
    return Histogram(distinct, np.bincount(places, counts, len(distinct)).astype(np.int64), misfit)


@dataclass(frozen=True)
class Profile:
    """`smallest_hashes` tells the number of distinct values: exactly up to its size, and closely beyond."""

    filled: int
    smallest_hashes: np.ndarray
    by_mark: dict[str, Histogram]

    def __add__(self, other: Self) -> Profile:
        return Profile(
            self.filled + other.filled,
            np.union1d(self.smallest_hashes, other.smallest_hashes)[:SKETCH_SIZE],
            {mark: self.by_mark[mark] + other.by_mark[mark] for mark in self.by_mark},
        )

    @property
    def distinct(self) -> float:
        hashes = self.smallest_hashes
        return len(hashes) if len(hashes) < SKETCH_SIZE else (SKETCH_SIZE - 1) * 2.0**64 / float(hashes[-1])


def profile_piece(piece: Piece, recipe: Recipe) -> list[Profile]:
    return [profile_column(column) for column in piece.read([each.name for each in recipe.attributes])]


def profile_column(column: pa.Array) -> Profile:
    values, places = numbers.encode(column)
    filled = ~numbers.are_gaps(values)
    values = values.filter(arrays.to_arrow(filled))
    counts = np.bincount(places, minlength=len(filled))[filled]
    by_mark = {}
    for mark in numbers.DECIMAL_MARKS:
        parsed = numbers.parse(values, mark)
        fits = ~np.isnan(parsed)
        misfit = pc.min(values.filter(arrays.to_arrow(~fits))).as_py()
        by_mark[mark] = rounded_histogram(parsed[fits], counts[fits], misfit, SIGNIFICANT_DIGITS)
    return Profile(int(counts.sum()), np.unique(hashes_of(cells.buffers_of(values)))[:SKETCH_SIZE], by_mark)


def rounded_histogram(values: Floats, counts: Ints, misfit: str | None, digits: int) -> Histogram:
    coarse = histogram(rounded(values, digits), counts, misfit)
    if len(coarse.values) >= FEW_ROUNDED_VALUES or digits >= MOST_DIGITS:
        return coarse
    return replace(coarse, finer=rounded_histogram(values, counts, misfit, digits + 3))


def rounded(values: Floats, significant: int) -> Floats:
    digits = significant - 1 - np.floor(np.log10(np.abs(values), where=values != 0, out=np.zeros_like(values)))
    scale = POWERS_OF_TEN.take(np.abs(digits).astype(np.int64), mode="clip")
    return np.where(digits >= 0, np.round(values * scale) / scale, np.round(values / scale) * scale)


def add_up(parts: Iterable[list[Profile]]) -> list[Profile]:
    total: list[Profile] = []
    for part in parts:
        total = [this + that for this, that in zip(total, part, strict=True)] if total else part
    return total


def settle_attributes(recipe: Recipe, profiles: list[Profile], options: Options, source: str) -> Recipe:
    attributes, left_out = [], []
    for attribute, profile in zip(recipe.attributes, profiles, strict=False):
        mark = decimal_mark(attribute.name, profile, options, source)
        if is_id(attribute.name, profile, mark):
            left_out.append(attribute.name)
        elif mark is None or profile.distinct <= max(FEW_VALUES, options.bins or 0):
            attributes.append(Attribute(attribute.name, mark))
        else:
            edges = quantile_edges(profile.by_mark[mark].finest, options.ranges)
            attributes.append(Attribute(attribute.name, mark, edges))
    if not attributes and profiles:
        raise InputError(f"Every column of {source} looks like an id. If it is a log, pass --basket and --item.")
    return replace(recipe, attributes=tuple(attributes), left_out=tuple(left_out))


def decimal_mark(name: str, profile: Profile, options: Options, source: str, may_be_mixed: bool = False) -> str | None:
    """The mark under which the column is numbers, or None if it is text."""
    marks = [options.decimal] if options.decimal else list(numbers.DECIMAL_MARKS)
    fitting = [mark for mark in marks if profile.by_mark[mark].misfit is None and profile.filled]
    if len(fitting) == 2:
        point, comma = (profile.by_mark[mark].values for mark in fitting)
        # 1.234 is taken as written, but 1,234 is a thousand in London and little over one in Berlin.
        if point.sum() > comma.sum() and not np.array_equal(point, comma):
            raise InputError(
                f"In {source}, the commas in column {name!r} may mark decimals or thousands. "
                "Pass --decimal , for decimals, or --decimal . for thousands."
            )
    if fitting:
        return fitting[0]
    best = max((profile.by_mark[mark] for mark in marks), key=lambda each: each.total)
    is_code = may_be_mixed or clues.is_key_name(name) or str(best.misfit).isdigit()
    if best.total >= 0.95 * profile.filled and len(best.values) > 2 * FEW_VALUES and not is_code:
        raise InputError(
            f"In {source}, column {name!r} holds numbers, but also {best.misfit!r}. "
            f"Correct or empty that cell, or pass --ignore {name!r}."
        )
    return None


def is_id(name: str, profile: Profile, mark: str | None) -> bool:
    """An id's values are nearly all different. Numbers must also be named so, or count up like row numbers."""
    if profile.filled < FEWEST_IDS:
        return clues.is_key_name(name) and profile.distinct == profile.filled > 1
    if mark is None:
        return profile.distinct > max(profile.filled / 2, FEWEST_IDS - 1)
    values = profile.by_mark[mark].values
    counts_up = values[-1] - values[0] < 1.05 * profile.filled and np.array_equal(values, np.round(values))
    is_named = clues.is_key_name(name) and profile.distinct > profile.filled / 2
    return is_named or bool(counts_up and values[0] in (0, 1) and profile.distinct > 0.95 * profile.filled)


def quantile_edges(numbers: Histogram, bins: int) -> tuple[float, ...]:
    """Each edge is the least value that has its share of the rows below it."""
    rows_below = np.cumsum(numbers.counts) - numbers.counts
    places = np.searchsorted(rows_below * bins, np.arange(1, bins) * numbers.total)
    return tuple(np.unique(numbers.values[np.minimum(places, len(numbers.values) - 1)]).tolist())
