"""What the API needs of a runner. `embedded` is one, and `driver` is one for anything that runs jobs."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from typing import Any, NamedTuple, Protocol

from kavosh.baskets.dictionary import Dictionary, ItemCounter
from kavosh.baskets.recipe import Recipe
from kavosh.common.files import Identity
from kavosh.kernels.types import Ints
from kavosh.mining.findings import Findings, RunReport
from kavosh.mining.space import Space
from kavosh.offers.index import OfferIndex
from kavosh.offers.scoring import Scored
from kavosh.options.options import Options
from kavosh.stages.count_patterns import Patterns
from kavosh.stages.messages import Message
from kavosh.stages.stage import Stage


class Read(NamedTuple):
    """What an input was, and how it was read."""

    name: str
    recipe: Recipe
    files: Collection[Identity]


class Mined(NamedTuple):
    input: Read
    space: Space
    findings: Findings
    report: RunReport


class Counted(NamedTuple):
    input: Read
    dictionary: Dictionary
    counts: Ints
    jobs: Sequence[dict[str, Any]] = ()  # What each cost.


class Conversion(Protocol):
    """An input that has been read once, for several stages to work on. `jobs` grows by what each costs."""

    input: Read
    dictionary: Dictionary
    jobs: list[dict[str, Any]]

    def run(self, stage: Stage, needed: Message) -> Iterable[Message]: ...

    def mine(self, options: Options) -> Mined:
        """Rules."""


class Scoring(NamedTuple):
    """`counter` has the input's items and the rows skipped, once the blocks have been taken."""

    input: Read
    blocks: Iterator[Scored]
    counter: ItemCounter
    jobs: Sequence[dict[str, Any]] = ()


class Runner(Protocol):
    """`known` is the recipe of stored patterns or rules, to read the input by if it fits."""

    def mine(self, command: str, data: Any, options: Options) -> AbstractContextManager[Mined]:
        """A named store keeps the batch only if the block, which may write the result, succeeds."""

    def count(self, data: Any, options: Options, patterns: Patterns, known: Recipe | None) -> Counted: ...

    def converted(self, command: str, data: Any, options: Options) -> AbstractContextManager[Conversion]: ...

    def score(
        self, data: Any, options: Options, index: OfferIndex, n: int, known: Recipe | None
    ) -> AbstractContextManager[Scoring]: ...
