"""The files that tell a task its work: the spec, and a manifest with a line for each split.

Text whose lines are rows is left to Hadoop's own splits instead, and the spec says how each such file is written. It
travels as a file, because job configuration is public and Hadoop splits arguments at spaces.
"""

import json
import posixpath
from dataclasses import replace
from pathlib import Path

from kavosh.common.locations import compression_of, format_of
from kavosh.common.version import VERSION
from kavosh.errors import JobError
from kavosh.options.groups import Algorithms, Limits, Mining, OfItemsets, OfRules, Reading
from kavosh.options.options import Options
from kavosh.sources.source import FileSplit, Split
from kavosh.stages import codec
from kavosh.stages.spec import Spec

# By a file's name in the job. In HDFS, where files may come and go, "" stands for any.
TextFiles = dict[str, FileSplit]


def write_spec(spec: Spec, text_files: TextFiles, path: Path) -> None:
    given = spec.options.given(Mining, OfItemsets, OfRules, Reading, Limits, Algorithms)
    told = {"spec": replace(spec, options=given), "text files": text_files}  # type: ignore[arg-type]
    path.write_text(json.dumps({"kavosh": VERSION, "told": codec.to_json(told, [])}, indent=1))


def read_spec(path: Path) -> tuple[Spec, TextFiles]:
    stored = json.loads(path.read_text())
    if stored["kavosh"] != VERSION:
        raise JobError(
            f"The job is from Kavosh {stored['kavosh']}, but its tasks run {VERSION}. Rebuild the environment."
        )
    told = codec.from_json(stored["told"], [])
    options = Options(**told["spec"].options, runner="inline")  # To a task, every runner of jobs is the same.
    return replace(told["spec"], options=options), told["text files"]


def linked(splits: list[Split], folder: Path) -> list[Split]:
    """Give this machine's files plain names in the folder, since Hadoop reads commas, brackets and spaces as syntax."""
    folder.mkdir()
    names: dict[str, str] = {}
    for split in splits:
        if isinstance(split, FileSplit) and split.location not in names:
            path = Path(split.location)
            ending = ("" if split.dialect else format_of(path)) + (path.suffix.lower() if compression_of(path) else "")
            names[split.location] = f"{len(names):05}{ending}"
            (folder / names[split.location]).symlink_to(path.resolve())
    return [replace(each, location=names[each.location]) if isinstance(each, FileSplit) else each for each in splits]


def write_manifest(splits: list[Split], folder: str | None, path: Path) -> None:
    """`folder` is where tasks find the files that were linked."""
    placed = (
        replace(each, location=posixpath.join(folder, each.location))
        if folder and isinstance(each, FileSplit)
        else each
        for each in splits
    )
    path.write_text("".join(json.dumps(codec.to_json(each, [])) + "\n" for each in placed))


def split_in(line: bytes) -> Split:
    return codec.from_json(json.loads(line.rpartition(b"\t")[2]), [])  # Hadoop puts the line's offset first.
