"""The spec: all that the tasks of a job are told."""

from dataclasses import dataclass, field
from typing import NamedTuple

from kavosh.baskets.recipe import Recipe
from kavosh.options.options import Options


class ResultFolder(NamedTuple):
    """The last job leaves its parts under this folder's name, and the driver or a script moves them there."""

    location: str
    overwrite: bool = False
    is_for_script: bool = False

    @property
    def name(self) -> str:
        return self.location.rstrip("/").rpartition("/")[2]


@dataclass(frozen=True)
class Spec:
    """`recipe` is what the input means, and `row_recipe` how its splits are read. `run` tells this run from others."""

    command: str
    options: Options
    input_name: str
    recipe: Recipe
    row_recipe: Recipe
    needs_profile: bool
    run: str
    nodes: int = 1
    groupers: int = 1  # The reducers that bring a log's rows together.
    reads_input: bool = True  # Or else an earlier job's output.
    # If there are any, the tasks list them and settle the recipe themselves. `known` is that of some rules.
    locations: list[str] = field(default_factory=list)
    known: Recipe | None = None
    has_hadoops_splits: bool = False  # Or else a line of a manifest for each mapper.
    # Each one's address and name. Its secrets travel apart.
    servers: dict[str, list[str]] = field(default_factory=dict)
    # Rows that no mapper will see, by reason.
    skipped: dict[str, int] = field(default_factory=dict)
    result: ResultFolder | None = None

    @property
    def makes_offers(self) -> bool:
        """Then the baskets are read with their keys."""
        return self.command == "recommend"

    @property
    def needs_grouping(self) -> bool:
        return self.row_recipe.layout == "log"
