"""Search rows that outgrow the memory in turns, each on just the rows that some of the branches need.

If one item's rows are too many, its own mask is judged from their counts. The item then joins the prefix, and its rows
are divided by the second item, and so on down.
"""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import numpy as np

from kavosh.baskets.rows import Rows, occurrence_counts, recode, select
from kavosh.common.parallel import in_threads
from kavosh.kernels.types import NO_ID, Flags, Ints, Records
from kavosh.mining import stand_ins
from kavosh.mining.node_rows import SEARCH_OVERHEAD, NodeRows
from kavosh.mining.search.goal import Goal, Perfect
from kavosh.mining.search.state import ALONE, BRANCH, Start
from kavosh.mining.space import Space

# Each group costs a pass over the rows. One that is still too large is divided again.
MOST_GROUPS = 12


class Turn(NamedTuple):
    """Where the `rows` only stand in for a mask's own, its absences are counted on others."""

    rows: Rows
    start: Start
    branches: Records
    for_absences: Rows | None = None


class Turns:
    def __init__(self, space: Space, goal: Callable[[], Goal], absences: int) -> None:
        """The goal may narrow between one turn and the next. A mask may have so many `absences`."""
        options = space.question.options
        self.goal, self.absences, self.items = goal, absences, len(space.counts)
        self.budget, self.threads = options.memory_budget, options.thread_count
        self.cut = not space.goal.needs_whole_rows

    def of(self, rows: NodeRows, start: Start, branches: Records) -> Iterator[Turn]:
        if rows.fit:
            yield Turn(rows.merged(), start, branches)
            return
        rows.spill()  # They wait while others are searched.
        for group in self.groups(rows, np.unique(branches["item"])):
            wanted = np.zeros(self.items, np.bool_)
            wanted[group] = True
            if not (wanted := wanted & self.worth_searching(start)).any():
                continue
            own = self.gathered(in_threads(lambda part: select(part, wanted, self.cut), rows, self.threads))  # noqa: B023
            divide = self.of if own.fit or wanted.sum() > 1 else self.of_one_item
            yield from divide(own, start, branches[wanted[branches["item"]]])

    def worth_searching(self, start: Start) -> Flags:
        return start.searchable & (start.counts >= self.goal().min_count)

    def groups(self, rows: NodeRows, items: Ints) -> list[Ints]:
        """Runs of the items, whose rows should fit even if no row had two of them. Several items make at least two."""
        holding = sum((occurrence_counts(part, self.items) for part in rows), np.zeros(self.items))[items] + 1
        fitting = self.budget / SEARCH_OVERHEAD / rows.nbytes * rows.size
        groups = np.clip(np.ceil(holding.sum() / fitting), 2, MOST_GROUPS)
        middles = (np.cumsum(holding) - holding / 2) / holding.sum()
        cuts = np.flatnonzero(np.diff(np.floor(groups * middles))) + 1
        return np.split(items, cuts if len(cuts) else [1])

    def gathered(self, parts: Iterable[Rows]) -> NodeRows:
        rows = NodeRows(self.budget)
        for part in parts:
            rows.add(part)
        return rows

    def of_one_item(self, rows: NodeRows, start: Start, branches: Records) -> Iterator[Turn]:
        rows.spill()
        item, counts = int(branches["item"][0]), rows.counts(self.items)
        if (branches["part"] == 0).any():
            lacking = stand_ins.for_subsets(rows, item, self.absences + 1, self.budget) if self.absences else None
            yield Turn(stand_ins.for_counts(item, counts), start, np.array([(item, 0, ALONE)], BRANCH), lacking)
        if not (below := self.start_below(start, item, counts)):
            return
        seconds = np.flatnonzero(self.worth_searching(below))
        seconds = seconds[np.any([seconds % parts == part for _, part, parts in branches.tolist()], axis=0)]
        if len(seconds):
            # An item that is too rare to be held may still be lacked.
            is_kept = counts >= (1 if self.absences else self.goal().min_count)
            is_kept[below.prefix] = False
            codes = np.where(is_kept, np.arange(self.items), NO_ID).astype(np.uint32)
            shorter = self.gathered(in_threads(lambda part: recode(part, codes), rows, self.threads))
            yield from self.of(shorter, below, np.array([(each, 0, 1) for each in seconds.tolist()], BRANCH))

    def start_below(self, start: Start, item: int, counts: Ints) -> Start | None:
        """Perfect extensions fare as in `verdict.py`, since other nodes may search other parts of this branch."""
        goal, ranks = self.goal(), np.arange(self.items, dtype=np.uint32)
        searchable, is_perfect = start.searchable & (ranks < item), (counts == counts[item]) & (ranks != item)
        prefix, optional = np.append(start.prefix, np.uint32(item)), start.optional
        if goal.perfect == Perfect.REQUIRED:
            if (is_perfect & ~searchable).any():
                return None
            prefix = np.append(prefix, ranks[is_perfect])
        elif goal.perfect == Perfect.OPTIONAL:
            optional = np.append(optional, ranks[is_perfect & searchable])
        if goal.perfect != Perfect.SEARCHED:
            searchable &= ~is_perfect
        return Start(counts, searchable, prefix, optional) if len(prefix) < goal.max_length else None
