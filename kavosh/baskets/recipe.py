"""The recipe: what an input's rows and columns mean. It is settled once, and tasks never guess."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from typing import Any, Self

from kavosh.baskets.item_codes import tidy
from kavosh.common.phrases import did_you_mean, listed
from kavosh.errors import InputError

# With its number, the name of a column whose header cell is blank.
UNNAMED = "column "


@dataclass(frozen=True)
class Attribute:
    """A table's column. Numbers have a decimal mark, and edges if they are binned."""

    name: str
    decimal: str | None = None
    edges: tuple[float, ...] = ()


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

    @property
    def named_columns(self) -> list[str]:
        return [name for name in (self.item, *self.basket, self.weight) if name is not None]

    @property
    def keyless(self) -> str:
        """Why a row of a log is skipped."""
        return f"no {' or '.join(self.basket)}"

    def item_columns(self, columns: Iterable[str]) -> list[str]:
        """The columns that have no other role."""
        others = {fold(name) for name in (*self.basket, *self.ignored, self.weight) if name is not None}
        return [column for column in columns if fold(column) not in others]

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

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
            (listed(self.ignored), "ignored"),
            (listed([each.name for each in self.attributes if each.edges]), "binned"),
            (listed(self.left_out), "left out as ids"),
        ]
        return "; ".join([f"{self.layout} layout", *(f"{role}: {names}" for names, role in roles if names)])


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
