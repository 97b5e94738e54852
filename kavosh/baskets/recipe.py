"""The recipe: what an input's rows and columns mean. It is settled once, and tasks never guess."""

import functools
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any, NamedTuple, Self

from kavosh.baskets.catalogue import Catalogue
from kavosh.baskets.item_codes import tidy
from kavosh.common.phrases import did_you_mean, listed
from kavosh.errors import InputError

# With its number, the name of a column whose header cell is blank.
UNNAMED = "column "
NEWEST_FORMAT = 2
# A column that any table of files has: a number for each row's partition.
PARTITION_MARK = "\0partition"
# Version 1 of the stored formats lacks these. They are stored only when set, and unset they read as version 1 did.
FIELDS_OF_VERSION_2 = ("quantity", "normalises_keys", "date_format", "blank_rows_count")


@dataclass(frozen=True)
class Attribute:
    """A table's column. Numbers have a decimal mark, and edges if they are binned."""

    name: str
    decimal: str | None = None
    edges: tuple[float, ...] = ()


class Spelling(NamedTuple):
    """How a column spells its values. `style` is a number's decimal mark, or a date's order of day and month."""

    column: str
    kind: str = "text"
    style: str = ""


class Formula(NamedTuple):
    """An expression in SQL, with the columns that it reads, under the names that it uses."""

    sql: str
    columns: tuple[tuple[str, Spelling], ...]


@dataclass(frozen=True)
class Extras:
    """What is read beside the items. Columns are the catalogue's if it has them, and otherwise the input's."""

    catalogue: Catalogue | None = None
    label: str | None = None
    levels: tuple[str, ...] = ()
    kind: str | None = None  # For --across or --within.
    value: Formula | None = None
    group: str | None = None
    split: Formula | None = None

    def is_catalogued(self, column: str) -> bool:
        return self.catalogue is not None and column in self.catalogue.columns

    @property
    def tallied(self) -> list[str]:
        """The columns of the input that describe items."""
        described = filter(None, dict.fromkeys([self.label, *self.levels, self.kind]))
        return [column for column in described if not self.is_catalogued(column)]

    @property
    def of_each_row(self) -> list[str]:
        formulas = (spelling.column for each in (self.value, self.split) if each for _, spelling in each.columns)
        return list(dict.fromkeys([*self.tallied, *formulas, *filter(None, [self.group])]))

    @property
    def has_markers(self) -> bool:
        return bool(self.group or self.split)


@dataclass(frozen=True)
class Particulars:
    """What holds for one run's input alone. It is not stored, and batches may differ in it."""

    where: str | None = None
    where_columns: tuple[tuple[str, Spelling], ...] = ()  # Under the names that the condition uses.
    key_dates: tuple[Spelling, ...] = ()
    date_format: str | None = None
    # The partition columns outside a key that the user did not name. No basket may lie in two of their partitions.
    watched: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()  # For the summary.
    # With a column of times, each item is dated: by how long before `now`, in microseconds from 1970, it was taken.
    time: Spelling | None = None
    now: int | None = None
    extras: Extras = Extras()


@dataclass(frozen=True)
class Recipe:
    layout: str
    basket: tuple[str, ...] = ()
    item: str | None = None
    item_separator: str | None = None
    weight: str | None = None
    ignored: tuple[str, ...] = ()
    ignore_case: bool = False
    # A one-hot input's columns, or a table's, as the first input spells them.
    attributes: tuple[Attribute, ...] = ()
    left_out: tuple[str, ...] = ()
    quantity: str | None = None
    normalises_keys: bool = False
    date_format: str | None = None
    # In a one-hot file that leaves false blank, a row of bare delimiters is an empty basket.
    blank_rows_count: bool = False
    particulars: Particulars = field(default=Particulars(), compare=False)

    @property
    def extras(self) -> Extras:
        return self.particulars.extras

    def with_particulars(self, **changed: Any) -> Self:
        return replace(self, particulars=replace(self.particulars, **changed))

    def with_catalogue(self, catalogue: Catalogue | None) -> Self:
        return self.with_particulars(extras=replace(self.extras, catalogue=catalogue))

    @property
    def named_columns(self) -> list[str]:
        return [name for name in (self.item, *self.basket, self.weight) if name is not None]

    @property
    def needed_columns(self) -> list[str]:
        """All that are read, if one column holds the items."""
        compared = (spelling.column for _, spelling in self.particulars.where_columns)
        others = filter(None, [self.quantity, self.particulars.time and self.particulars.time.column])
        own = (column for column in (*compared, *self.extras.of_each_row) if not self.extras.is_catalogued(column))
        return list(dict.fromkeys([*self.named_columns, *others, *own]))

    @property
    def returned(self) -> str:
        """Why a row of a log is no purchase."""
        return f"{self.quantity} of 0 or less (--no-quantity keeps them)"

    @property
    def keyless(self) -> str:
        """Why a row of a log is skipped."""
        return f"no {' or '.join(self.basket)}"

    def item_columns(self, columns: Iterable[str]) -> list[str]:
        """The columns that have no other role."""
        others = {fold(name) for name in (*self.basket, *self.ignored, self.weight) if name is not None}
        return [column for column in columns if fold(column) not in others]

    def to_json(self) -> dict[str, Any]:
        fields = asdict(replace(self, particulars=Particulars()))
        stored = {name: value for name, value in fields.items() if value or name not in FIELDS_OF_VERSION_2}
        del stored["particulars"]
        return stored

    def as_in_version_1(self) -> Self:
        return replace(self, quantity=None, normalises_keys=False, date_format=None, blank_rows_count=False)

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        fields: dict[str, Any] = {
            name: tuple(value) if isinstance(value, list) else value for name, value in stored.items()
        }
        fields["attributes"] = tuple(
            Attribute(each["name"], each["decimal"], tuple(each["edges"])) for each in stored["attributes"]
        )
        return cls(**fields)

    def __str__(self) -> str:
        roles = [
            (" + ".join(self.basket), "basket"),
            (self.item, "item" if self.layout == "log" else "items"),
            (self.weight, "weight"),
            (self.quantity, "quantity"),
            (self.particulars.time.column if self.particulars.time else "", "time"),
            (self.particulars.where, "where"),
            (self.extras.label, "label"),
            (listed(self.extras.levels), "levels"),
            (self.extras.value.sql if self.extras.value else "", "value"),
            (listed(self.ignored), "ignored"),
            (listed([each.name for each in self.attributes if each.edges]), "binned"),
            (listed(self.left_out), "left out as ids"),
        ]
        return "; ".join([f"{self.layout} layout", *(f"{role}: {names}" for names, role in roles if names)])


def format_version(stored_recipe: dict[str, Any] | None) -> int:
    """The oldest version of the stored formats that can hold this recipe."""
    return 2 if any(name in (stored_recipe or {}) for name in FIELDS_OF_VERSION_2) else 1


@functools.lru_cache(2**14)
def fold(name: str) -> str:
    """Column names ignore letter case, spaces and underscores."""
    return tidy(name).casefold().replace("_", "").replace(" ", "")


def is_unnamed(column: str) -> bool:
    return column.startswith(UNNAMED) and column.removeprefix(UNNAMED).isdigit()


def find_columns(wanted: Iterable[str], columns: Sequence[str], source: str) -> list[str]:
    """The columns as this source spells them."""
    by_folded: dict[str, list[str]] = {}
    for column in columns:
        by_folded.setdefault(fold(column), []).append(column)
    found = []
    for name in wanted:
        matches = by_folded.get(fold(name))
        if not matches:
            raise InputError(
                f"{source} has no column {name!r}.{did_you_mean(name, columns)} Its columns are: {listed(columns, 30)}."
            )
        if len(matches) > 1 and matches.count(name) != 1:
            raise InputError(f"{source} has {len(matches)} columns named {name!r}. Rename all but one.")
        found.append(name if len(matches) > 1 else matches[0])
    return found
