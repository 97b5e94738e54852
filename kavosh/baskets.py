"""Baskets that have been read, ready to be mined at any threshold or stored."""

import os
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path

from kavosh.conversion import keys
from kavosh.conversion.dictionary import Dictionary
from kavosh.conversion.keys import Ranking
from kavosh.conversion.spool import Parts
from kavosh.engine.rows import Rows, collapse
from kavosh.errors import OptionError
from kavosh.files import Identity, check_not_among
from kavosh.mining import inspection
from kavosh.mining.summary import describe_input
from kavosh.options import Options
from kavosh.parallel import in_threads
from kavosh.phrases import printable
from kavosh.reading.recipe import Recipe
from kavosh.reading.stored import write_stored
from kavosh.results.tables import typed_names

# Equal baskets are merged within this many bytes of rows, so that storing takes bounded memory.
BYTES_COLLAPSED_TOGETHER = 2**26


@dataclass(frozen=True, repr=False)
class Baskets:
    name: str
    recipe: Recipe
    dictionary: Dictionary
    parts: Parts
    options: Options
    files: Collection[Identity] = ()  # That they were read from.

    def __len__(self) -> int:
        return self.dictionary.baskets

    def item_counts(self) -> dict[object, int]:
        """How many baskets hold each item, the commonest first."""
        ranking = Ranking.of(self.dictionary)
        names = typed_names(ranking.names, self.dictionary.item_type).to_pylist()
        return dict(zip(names, ranking.counts.tolist(), strict=True))

    def inspect(self) -> str:
        """How the input was read, its top items and basket sizes, and how many itemsets each support gives."""
        lines = inspection.describe(self.dictionary, self.parts, self.recipe, self.options)
        return "\n".join([repr(self), *map(printable, lines)])

    def write(self, path: str | os.PathLike[str]) -> None:
        """Store the baskets in the Kavosh format, as NAME.kavosh. The file appears whole or not at all."""
        path = Path(path).expanduser()
        check_stored_name(path)
        check_not_among(path, self.files)
        ranking = Ranking.of(self.dictionary)
        together = min(BYTES_COLLAPSED_TOGETHER, self.options.memory_budget // 16)
        groups = keys.regrouped(self.collapsed(ranking), together)
        names = typed_names(ranking.names, self.dictionary.item_type)
        write_stored(path, groups, names, self.dictionary, self.recipe)

    def collapsed(self, ranking: Ranking) -> Iterator[Rows]:
        """Each part as distinct Rule-Keys."""
        ranks, items = ranking.ranks_by_place(len(self.dictionary.names)), len(ranking.names)
        threads = self.options.thread_count
        return in_threads(lambda part: collapse(keys.rule_keys(part, ranks, items)), self.parts, threads)

    def __repr__(self) -> str:
        return "\n".join(map(printable, describe_input(self.name, self.recipe, self.dictionary)))


def check_stored_name(path: Path) -> None:
    if path.suffix.lower() != ".kavosh":
        raise OptionError(f"Stored baskets are known by their extension. Name the file {path.stem}.kavosh.")
