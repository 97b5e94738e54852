"""Divide files among mappers by their bytes. A span has the lines, or the row groups, that begin within it."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

from kavosh.sources.content import DataFile
from kavosh.sources.dialect import Dialect
from kavosh.sources.source import Split


class Span(NamedTuple):
    """Of a file that cannot be entered in the middle, the span at the start has all. Text may know its `dialect`."""

    file: DataFile
    start: int
    end: int
    dialect: Dialect | None = None


class TableForm(NamedTuple):
    """What the files that were examined have in common, which is all that the others are read by."""

    columns: list[str]
    partition_columns: list[str]
    like: Dialect | None
    # The types that can be spelled in several ways, by folded name, as `drift.py` names them.
    types: dict[str, str]
    # In a warehouse's table, old files lack the columns that were added later.
    evolves: bool


@dataclass(frozen=True)
class FileSplit(Split):
    spans: list[Span]
    form: TableForm


def divided(whole_files: list[Span], mappers: int, can_cut: bool) -> list[list[Span]]:
    """Runs of about equal size, in order. Without a cut, a file goes where its middle is."""
    share = -(-sum(each.end for each in whole_files) // mappers) or 1

    def numbered() -> Iterator[tuple[int, Span]]:
        before = 0
        for span in whole_files:
            cuts = range(share - before % share, span.end, share) if can_cut and span.end > share // 4 else range(0)
            for start, end in zip([0, *cuts], [*cuts, span.end], strict=True):
                yield (before + (start + end) // 2) // share, span._replace(start=start, end=end)
            before += span.end

    return [[span for _, span in run] for _, run in groupby(numbered(), lambda each: each[0])]
