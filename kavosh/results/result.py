"""Itemsets, rules and offers, as users get them."""

import os
import shutil
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path
from typing import IO, Any, ClassVar

import pyarrow as pa

from kavosh import machine
from kavosh.errors import missing_extra
from kavosh.files import Identity, check_not_among
from kavosh.phrases import counted, printable
from kavosh.results import display, ordering, tables, writers
from kavosh.results.offer_index import OfferIndex, Offering, offers_wanted

ROWS_SHOWN, INDEXES_KEPT = 20, 4


class Result:
    """`parameters` records the run: `baskets`, `min_count`, `options`, `recipe` and `summary`."""

    noun: ClassVar[str]
    default_by: ClassVar[str]
    _inputs: Collection[Identity] = ()

    def __init__(
        self, table: pa.Table, parameters: dict[str, Any], threads: int | None = None, inputs: Collection[Identity] = ()
    ) -> None:
        """`inputs` are the files that it was made from, which it must not be written over."""
        self._table, self.parameters, self._inputs = table, parameters, inputs
        self._threads = threads or machine.cores()
        self._indexes: dict[Offering, OfferIndex] = {}

    def __len__(self) -> int:
        return len(self._table)

    @property
    def summary(self) -> str:
        """What was read, and every threshold and limit in force."""
        return "\n".join(map(printable, self.parameters["summary"]))

    @property
    def by(self) -> str:
        return self.parameters["options"].get("by", self.default_by)

    def to_arrow(self) -> pa.Table:
        """The rows, without a copy. Their lists are dictionary-encoded, and in no order unless `by` was given."""
        return self._table

    def to_pandas(self) -> Any:
        """The rows best first, with Python lists of items."""
        try:
            import pandas as pd
        except ImportError:
            raise missing_extra("to_pandas", "pandas") from None
        table = pa.concat_tables(self.best_first())
        lists = tables.list_columns(table)
        columns = {
            name: pd.Series(tables.python_lists(table[name]), dtype=object) if name in lists else table[name].to_numpy()
            for name in table.column_names
        }
        return pd.DataFrame(columns)

    def best_first(self, limit: int | None = None) -> Iterator[pa.Table]:
        """The rows in order, in batches, with the items of each list in text order."""
        return ordering.best_first(self._table, self.by, self.parameters["baskets"], self._threads, limit)

    def write(self, path: str | os.PathLike[str]) -> None:
        """Write .parquet, .csv, .jsonl, .xlsx or an .html report. The file appears whole or not at all."""
        check_not_among(Path(path).expanduser(), self._inputs)
        writers.write(self._writable(), Path(path).expanduser())

    def write_csv(self, stream: IO[bytes]) -> None:
        writers.write_csv(self._writable(), stream)

    def _writable(self) -> writers.Writable:
        return writers.Writable(self._table, self.best_first, self.parameters, self._threads, self.by)

    def _total(self) -> str:
        which = f"best {ROWS_SHOWN} by {self.by}" if self.by else f"first {ROWS_SHOWN}"
        shown = f"; the {which} are shown" if len(self) > ROWS_SHOWN else ""
        return f"{counted(len(self), self.noun)}{shown}."

    def as_text(self) -> str:
        """A table of the best rows, and the total."""
        best = pa.concat_tables(self.best_first(ROWS_SHOWN))
        return f"{display.as_text(best, shutil.get_terminal_size((120, 24)).columns)}\n{self._total()}"

    def __repr__(self) -> str:
        return f"{self.as_text()}\n{self.summary}".strip()

    def _repr_html_(self) -> str:
        return display.as_html(
            pa.concat_tables(self.best_first(ROWS_SHOWN)), [self._total(), *self.parameters["summary"]]
        )


class Itemsets(Result):
    noun, default_by = "itemset", "count"


class Recommendations(Result):
    """Offers, basket by basket and best first within each."""

    noun, default_by = "offer", ""

    def best_first(self, limit: int | None = None) -> Iterator[pa.Table]:
        table = self._table[:limit]
        return (
            table[first : first + ordering.ROWS_PER_BATCH]
            for first in range(0, len(table) or 1, ordering.ROWS_PER_BATCH)
        )

    def __iter__(self) -> Iterator[dict[str, Any]]:
        return (row for batch in self.best_first() for row in tables.decoded(batch).to_pylist())

    @property
    def items(self) -> list[Any]:
        return self._table["item"].to_pylist()


class Rules(Result):
    noun, default_by = "rule", "leverage"

    def recommend(self, cart: Iterable[Any], n: int = 3, **options: Any) -> Recommendations:
        """The best `n` items that the cart lacks, each with its rule. `by` and `exclude` are `kavosh recommend`'s."""
        table = self.offer_index(Offering.parse(**options)).for_cart(cart, offers_wanted(n))
        return Recommendations(table, {"format": "recommendations", "baskets": 1, "options": {}, "summary": []}, 1)

    def offer_index(self, offering: Offering) -> OfferIndex:
        """The last few are kept, since making one costs far more than using it."""
        if (index := self._indexes.get(offering)) is None:
            index = OfferIndex(self._table, self.parameters, offering, self._threads)
            self._indexes = dict([*self._indexes.items(), (offering, index)][-INDEXES_KEPT:])
        return index


RESULT_TYPES: dict[str, type[Result]] = {"itemsets": Itemsets, "rules": Rules, "recommendations": Recommendations}
