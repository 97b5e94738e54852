"""The files that tell a task its work: the spec, and a manifest with a line for each mapper.

They travel as files, because job configuration is public and Hadoop splits arguments at spaces.
"""

import json
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from kavosh.common.locations import Kind, Location, joined
from kavosh.common.version import VERSION
from kavosh.errors import JobError
from kavosh.options.groups import (
    Algorithms,
    Comparing,
    Limits,
    Mining,
    OfItemsets,
    OfRules,
    OverTime,
    Reading,
    Substituting,
)
from kavosh.options.options import Options
from kavosh.sources.content import DataFile
from kavosh.sources.source import Split
from kavosh.sources.spans import FileSplit
from kavosh.stages import codec
from kavosh.stages.spec import Spec


class Share(NamedTuple):
    """This one of so many. A mapper that lists the files itself needs no `split`."""

    number: int
    of: int
    split: Split | None = None


def write_spec(spec: Spec, path: Path) -> None:
    given = spec.options.given(
        Mining, OfItemsets, OfRules, Comparing, Substituting, Reading, OverTime, Limits, Algorithms
    )
    given |= {"default_bins": spec.options.default_bins, "was_timed": spec.options.was_timed}
    if catalogue := spec.recipe.extras.catalogue:  # Its file may not be where the tasks are.
        given["catalogue"] = catalogue
    told = codec.to_json(replace(spec, options=given), [])  # type: ignore[arg-type]
    path.write_text(json.dumps({"kavosh": VERSION, "spec": told}, indent=1))


def read_spec(path: Path) -> Spec:
    stored = json.loads(path.read_text())
    if stored["kavosh"] != VERSION:
        raise JobError(
            f"The job is from Kavosh {stored['kavosh']}, but its tasks run {VERSION}. Rebuild the environment."
        )
    spec = codec.from_json(stored["spec"], [])
    return replace(spec, options=Options(**spec.options, runner="inline"))  # To a task, all runners are the same.


def manifest_lines(splits: Sequence[Split | None]) -> list[str]:
    shares = (Share(number, len(splits), split) for number, split in enumerate(splits))
    return [json.dumps(codec.to_json(each, [])) + "\n" for each in shares]


def share_in(line: bytes) -> Share:
    return codec.from_json(json.loads(line.rpartition(b"\t")[2]), [])  # Hadoop puts the line's offset first.


def local_files(splits: list[Split]) -> list[DataFile]:
    spans = (span for split in splits if isinstance(split, FileSplit) for span in split.spans)
    return list(
        {each.file.location: each.file for each in spans if Location(each.file.location).kind is Kind.LOCAL}.values()
    )


def moved(splits: list[Split], places: dict[str, DataFile]) -> list[Split]:
    """With these files in the place of those at the locations."""
    return [
        replace(each, spans=[span._replace(file=places.get(span.file.location, span.file)) for span in each.spans])
        if isinstance(each, FileSplit)
        else each
        for each in splits
    ]


def linked(files: list[DataFile], links: Path, folder: str) -> dict[str, DataFile]:
    """Give this machine's files plain names among the links. Returns them as they will be once copied to the folder."""
    links.mkdir()
    for number, file in enumerate(files):
        (links / str(number)).symlink_to(Path(file.location).resolve())
    return {
        file.location: replace(file, location=joined(folder, str(number)), modified=0)
        for number, file in enumerate(files)
    }
