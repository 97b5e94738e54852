"""The spec: all that a task is told. It travels as a file, because job configuration is public and
Hadoop splits arguments at spaces."""

import json
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from kavosh import __version__
from kavosh.errors import JobError
from kavosh.options import GROUPS_OF, JOBS, STORES, Options
from kavosh.reading.recipe import Recipe


@dataclass(frozen=True)
class Spec:
    """`dialects` and `names` go by a file's name in the job, where "" stands for any other file."""

    command: str
    options: Options
    input_name: str
    recipe: Recipe
    row_recipe: Recipe
    needs_profile: bool
    by_manifest: bool
    nodes: int
    run: str
    dialects: dict[str, dict[str, Any]] = field(default_factory=dict)
    names: dict[str, str] = field(default_factory=dict)
    # Each one's address and name. Its secrets travel in a private file of their own.
    servers: dict[str, list[str]] = field(default_factory=dict)
    # Rows that no mapper will see, by reason.
    skipped: dict[str, int] = field(default_factory=dict)
    # For a driver, the last job leaves its parts in a folder of this name, and its report beside that.
    result_name: str | None = None

    @property
    def needs_grouping(self) -> bool:
        return self.row_recipe.layout == "log"

    def with_recipe(self, recipe: Recipe) -> "Spec":
        return replace(self, recipe=recipe, row_recipe=recipe)

    def save(self, path: Path) -> None:
        options = self.options.given(*(group for group in GROUPS_OF[self.command] if group not in (JOBS, STORES)))
        path.write_text(
            json.dumps(asdict(replace(self, options=Options())) | {"options": options, "kavosh": __version__}, indent=1)
        )

    @classmethod
    def load(cls, path: Path) -> "Spec":
        stored = json.loads(path.read_text())
        if (version := stored.pop("kavosh")) != __version__:
            raise JobError(
                f"The job is from Kavosh {version}, but its tasks run {__version__}. Rebuild the environment."
            )
        stored["options"] = Options.parse(stored["command"], stored["options"])
        return cls(**stored | {name: Recipe.from_json(stored[name]) for name in ("recipe", "row_recipe")})
