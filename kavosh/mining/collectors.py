"""What a rule node does with the families that its search finds: keep them all, or only the best."""

import threading

import numpy as np

from kavosh import progress
from kavosh.engine.families import join, pick
from kavosh.engine.goal import Goal
from kavosh.engine.state import Found
from kavosh.mining import filters
from kavosh.mining.consequents import Consequents
from kavosh.mining.floors import find_floors, narrowed
from kavosh.mining.guard import Guard
from kavosh.mining.plan import Plan

# Comparing subsets takes a copy of the families, and a trie.
SUBSET_OVERHEAD = 3


def bytes_of(found: Found) -> int:
    return found.families.nbytes + found.items.nbytes


class Collector:
    """Keeps every family."""

    def __init__(self, plan: Plan, goal: Goal, guard: Guard, stage: progress.Stage) -> None:
        self.plan, self.goal, self.guard, self.stage = plan, goal, guard, stage
        self.batches: list[Found] = []
        self.consequents = Consequents.of_one_item(plan)
        self.passes = filters.row_filter(plan, self.consequents)

    def add(self, found: Found) -> None:
        if self.plan.compares_subsets:
            self.guard.hold(SUBSET_OVERHEAD * bytes_of(found))
        else:
            passing = self.passes(found)
            found = found if passing.all() else pick(found, passing)
            self.guard.admit(found, self.plan.lengths)
            self.stage.detail = f"{self.guard.rows:,.0f} found"
        self.batches.append(found)


class Ingredients(Collector):
    """Keeps the itemsets that the finishing step will split into rules."""

    def add(self, found: Found) -> None:
        self.guard.hold(SUBSET_OVERHEAD * bytes_of(found))
        self.batches.append(found)


class Best(Collector):
    """Keeps the families that could be among the best K, and narrows the goal as they come.

    Where subsets are compared, only masks of up to `sure_length` items are known to survive, so only they may
    raise the floor.
    """

    def __init__(self, plan: Plan, goal: Goal, guard: Guard, stage: progress.Stage) -> None:
        super().__init__(plan, goal, guard, stage)
        self.sure_length = max(plan.pinned, 1)
        self._settled = self._waiting = 0
        self._lock = threading.Lock()

    def add(self, found: Found) -> None:
        with self._lock:
            self.batches.append(found)
            self._waiting += len(found.families)
            # Finding the floor costs in proportion to all that is held.
            if 2 * self._waiting >= self._settled:
                self.raise_floor()

    def confirm(self, length: int, threads: int) -> None:
        """Compare subsets, now that every mask of up to `length` items has been searched."""
        self.batches = [filters.keep_unmatched(self.plan, join(self.batches), threads)]
        self.sure_length = length
        self.raise_floor()

    def raise_floor(self) -> None:
        plan, found = self.plan, join(self.batches)
        families, counted = found.families, self.passes(found)
        kept = counted.copy()
        if plan.compares_subsets:
            kept[:] = True  # A row that fails a filter may still outdo another.
            counted &= families["required"] <= self.sure_length
            if plan.by == "leverage":  # Only a positive leverage is at most that of the rule which outdoes it.
                counted &= self.consequents.contingency(families).excess > 0
        floors = find_floors(plan, self.consequents, found, counted)
        self.goal = narrowed(plan, self.goal, found, floors)
        is_short = families["required"] <= floors.tie_lengths[floors.groups]
        kept &= np.where(floors.standing == 0, is_short, floors.standing < 0)
        self.batches = [pick(found, kept)]
        self._settled, self._waiting = int(kept.sum()), 0
        self.guard.check_room(2 * SUBSET_OVERHEAD * bytes_of(self.batches[0]))
        self.stage.detail = f"at count {self.goal.min_count:,}" if self.goal.min_count <= plan.baskets else ""
