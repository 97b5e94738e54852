"""An input after the binominal conversion."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass

from kavosh.baskets.dictionary import Dictionary
from kavosh.baskets.recipe import Recipe
from kavosh.baskets.rows import Rows, collapse
from kavosh.baskets.rule_keys import Ranking, rule_keys
from kavosh.baskets.spool import Parts
from kavosh.common.files import Identity
from kavosh.common.parallel import in_threads
from kavosh.options.options import Options


@dataclass(frozen=True, repr=False)
class Converted:
    """`parts` hold the baskets as rows of the dictionary's codes. `files` are those that they were read from."""

    name: str
    recipe: Recipe
    dictionary: Dictionary
    parts: Parts
    options: Options
    files: Collection[Identity] = ()

    def __len__(self) -> int:
        return self.dictionary.baskets

    def collapsed(self, ranking: Ranking) -> Iterator[Rows]:
        """Each part as distinct Rule-Keys."""
        ranks, items = ranking.ranks_by_code(len(self.dictionary.names)), len(ranking.names)
        return in_threads(lambda part: collapse(rule_keys(part, ranks, items)), self.parts, self.options.thread_count)
