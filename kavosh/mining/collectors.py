"""What a rule node does with the families that its search finds. Those for top-k are in `topk/`."""

from typing import Protocol

from kavosh.common import progress
from kavosh.mining.consequents import Consequents
from kavosh.mining.families import pick
from kavosh.mining.filters.rows import row_filter
from kavosh.mining.guard import Guard
from kavosh.mining.search.goal import Goal
from kavosh.mining.search.state import Found
from kavosh.mining.space import Space

# Comparing subsets takes a copy of the families, and a trie.
SUBSET_OVERHEAD = 3


class Collector(Protocol):
    """It is called on the searching threads, and may narrow its goal as it learns."""

    goal: Goal
    batches: list[Found]

    def add(self, found: Found) -> None: ...


def bytes_of(found: Found) -> int:
    return found.families.nbytes + found.items.nbytes


class Results:
    """Keeps the families that pass the row filters. They are final, so the guard counts them."""

    def __init__(self, space: Space, guard: Guard, activity: progress.Activity) -> None:
        self.goal, self.lengths, self.guard, self.activity = space.goal, space.question.lengths, guard, activity
        self.batches: list[Found] = []
        self.passes = row_filter(space, Consequents.of_one_item(space))

    def add(self, found: Found) -> None:
        if not (passing := self.passes(found)).all():
            found = pick(found, passing)
        self.guard.admit(found, self.lengths)
        self.activity.detail = f"{self.guard.rows:,.0f} found"
        self.batches.append(found)


class Candidates:
    """Keeps every family, for the finishing steps to compare with its subsets or to split into rules."""

    def __init__(self, goal: Goal, guard: Guard) -> None:
        self.goal, self.guard = goal, guard
        self.batches: list[Found] = []

    def add(self, found: Found) -> None:
        self.guard.hold(SUBSET_OVERHEAD * bytes_of(found))
        self.batches.append(found)
