"""The spec: all that the tasks of a job are told."""

from dataclasses import dataclass, field

from kavosh.baskets.recipe import Recipe
from kavosh.options.options import Options


@dataclass(frozen=True)
class Spec:
    """`recipe` is what the input means, and `row_recipe` how its splits are read. `run` tells this run from others."""

    command: str
    options: Options
    input_name: str
    recipe: Recipe
    row_recipe: Recipe
    needs_profile: bool
    nodes: int
    run: str
    # Each one's address and name. Its secrets travel apart.
    servers: dict[str, list[str]] = field(default_factory=dict)
    # Rows that no mapper will see, by reason.
    skipped: dict[str, int] = field(default_factory=dict)
    # For a driver, the last stage leaves its parts in a folder of this name, and its report beside that.
    result_name: str | None = None

    @property
    def needs_grouping(self) -> bool:
        return self.row_recipe.layout == "log"
