"""What a rule node does with the families that its search finds: keep them all, or only the best."""

import math
import threading

import numpy as np

from kavosh import progress
from kavosh.engine.families import Lengths, join, pick, sizes_of
from kavosh.engine.goal import Goal
from kavosh.engine.state import Found
from kavosh.engine.types import Flags, Ints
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

    Where subsets are compared, a result may yet be outdone by one that is still to come. A node that lacks some
    rows lets only the shortest masks, which never are, raise its floor. A node that has all rows bets on the
    survivors so far, with `slack` to spare, and checks the bet at the end.
    """

    def __init__(self, plan: Plan, goal: Goal, guard: Guard, stage: progress.Stage, slack: float) -> None:
        super().__init__(plan, goal, guard, stage)
        self.is_betting = plan.compares_subsets and plan.nodes == 1
        self.wanted = math.ceil(plan.best_wanted * (slack if self.is_betting else 1))
        self.rows = 0.0
        self._bets: list[tuple[Found, Ints]] = []
        # A goal that is already narrow is a guess, and most likely near enough.
        self._patience = self.wanted * (3 if goal.min_count > plan.first_floor else 1)
        self._new_rows, self._lock = 0.0, threading.Lock()

    def add(self, found: Found) -> None:
        if not self.plan.compares_subsets and not (passing := self.passes(found)).all():
            found = pick(found, passing)
        rows = float(sizes_of(found, Lengths(self.goal.min_length, self.goal.max_length)).rows.sum())
        with self._lock:
            self.batches.append(found)
            self.rows, self._new_rows = self.rows + rows, self._new_rows + rows
            if self._new_rows >= self._patience:
                self.raise_floor()

    def raise_floor(self) -> None:
        plan, (found, counted) = self.plan, self._candidates()
        floors = find_floors(plan, self.consequents, found, counted, self.wanted)
        self.goal = narrowed(plan, self.goal, found, floors)
        if self.is_betting and (has_floor := floors.families >= 0).any():
            self._bets.append((pick(found, floors.families[has_floor]), floors.tie_lengths[has_floor]))
        is_short = found.families["required"] <= floors.tie_lengths[floors.groups]
        self.batches = [kept := pick(found, np.where(floors.standing == 0, is_short, floors.standing < 0))]
        # Finding the floor costs in proportion to all that is held.
        self._new_rows, self._patience = 0.0, max(self.wanted, len(kept.families)) // 2
        self.guard.check_room(2 * SUBSET_OVERHEAD * bytes_of(kept))
        self.stage.detail = f"at count {self.goal.min_count:,}" if self.goal.min_count <= plan.baskets else ""

    def has_won(self) -> bool:
        """Whether the best K all lie above every floor that was bet on, and so were all found."""
        if not self._bets:
            return True
        found, counted = self._candidates()
        self.batches = [found]
        bets, tie_lengths = zip(*self._bets, strict=True)
        both, size = join([found, *bets]), len(found.families)
        counted = np.concatenate([counted, np.zeros(len(both.families) - size, np.bool_)])
        floors = find_floors(self.plan, self.consequents, both, counted, self.plan.best_wanted)
        is_long_enough = np.concatenate(tie_lengths) >= floors.tie_lengths[floors.groups[size:]]
        return bool(np.where(floors.standing[size:] == 0, is_long_enough, floors.standing[size:] > 0).all())

    def _candidates(self) -> tuple[Found, Flags]:
        """The families held, and which count towards K. The others may outdo some that do."""
        plan, found = self.plan, join(self.batches)
        if not plan.compares_subsets:
            return found, np.ones(len(found.families), np.bool_)
        if self.is_betting and plan.for_rules:
            found = filters.keep_unmatched(plan, found, 1, is_quiet=True)
        counted = self.passes(found)
        if not self.is_betting:
            counted &= found.families["required"] <= max(plan.pinned, 1)
        elif not plan.for_rules:  # A set passes for a generator only once its subsets have come, so all stay.
            counted &= filters.are_unmatched(plan, found, 1, is_quiet=True)
        if plan.by == "leverage":  # Only a positive leverage is at most that of the rule which outdoes it.
            counted &= self.consequents.contingency(found.families).excess > 0
        return found, counted
