"""Baskets that have been read, ready to be mined at any threshold, counted in, or stored."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from kavosh.api import inspection
from kavosh.baskets.cells import name_of
from kavosh.baskets.converted import Converted
from kavosh.baskets.item_codes import typed_names
from kavosh.baskets.prefix_tree import Conditions, no_absences
from kavosh.baskets.rows import Rows
from kavosh.baskets.rule_keys import Ranking
from kavosh.baskets.stored import write_stored
from kavosh.common.phrases import printable
from kavosh.errors import OptionError
from kavosh.mining.summary import describe_input
from kavosh.options import values
from kavosh.options.commands import Read, takes
from kavosh.options.options import Options
from kavosh.results.destination import Destination
from kavosh.runners import embedded
from kavosh.stages.count_patterns import Patterns
from kavosh.storage.publishing import check_file, new_file


class Baskets(Converted):
    """What `kavosh.read` gives. Every function that takes an input takes these too."""

    def item_counts(self) -> dict[object, int]:
        """How many baskets hold each item, the commonest first."""
        ranking = Ranking.of(self.dictionary)
        names = typed_names(ranking.names, self.dictionary.item_type).to_pylist()
        return dict(zip(names, ranking.counts.tolist(), strict=True))

    def count(self, items: Iterable[Any] | str | int) -> int:
        """How many baskets hold all of these items, which may be none.

        >>> baskets = read([["tea", "cake"], ["tea"], ["tea", "cake", "jam"]])
        >>> baskets.count(["tea", "cake"]), baskets.count("jam"), baskets.count(["tea", "gin"])
        (2, 1, 0)
        """
        given: Any = items
        if not (names := list(dict.fromkeys(map(name_of, [given] if values.is_one(given) else given)))):
            return len(self)
        itemset = Rows(np.array([0, len(names)]), np.arange(len(names), dtype=np.uint32), np.ones(1, np.int64))
        limits = Options(threads=self.options.threads)
        return int(embedded.count(self, limits, Patterns(names, Conditions(itemset, no_absences(1))), None).counts[0])

    def inspect(self) -> str:
        """How the input was read, its top items and basket sizes, and how many itemsets each support gives."""
        return "\n".join([repr(self), *map(printable, inspection.describe(self))])

    def write(self, path: str | os.PathLike[str]) -> None:
        """Store the baskets in the Kavosh format, as NAME.kavosh, here or at a URL. It appears whole or not at all."""
        check_stored(destination := Destination(path, self.files))
        with new_file(destination.location, destination.storage) as scratch:
            write_stored(self, scratch)

    def __repr__(self) -> str:
        return "\n".join(map(printable, describe_input(self.name, self.recipe, self.dictionary)))


def check_stored(destination: Destination) -> None:
    if destination.extension != ".kavosh":
        name = Path(destination.name).stem
        raise OptionError(f"Stored baskets are known by their extension. Name the file {name}.kavosh.")
    check_file(destination.location, destination.storage, destination.inputs)


@takes(Read)
def read(data: Any, **options: Any) -> Baskets:
    """Read baskets once, to mine them many times.

    `data` is a path, a folder, a glob or a list of them; an iterable of baskets; a pandas, Polars or Arrow table; or a
    numpy or SciPy matrix.
    """
    return read_with(data, Options.parse("read", options))


def read_with(data: Any, options: Options) -> Baskets:
    return Baskets(**vars(embedded.read(data, options)))
