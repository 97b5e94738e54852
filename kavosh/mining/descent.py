"""Top-k by count, where K is large: guess the final floor from above.

A floor that rises from nothing lets many times K results through on its way. A search at a guessed floor that
finds K is complete, and one that finds too few was cheap, and shows how fast results grow as the floor falls.
"""

import math

import numpy as np

from kavosh.engine.goal import Goal
from kavosh.mining.plan import Plan

LEAST_WANTED, FIRST_RANK = 5000, 8
# Aim a little beyond K, and trust an extrapolation only so far.
OVERSHOOT, LONGEST_STRIDE, MOST_GUESSES = 1.3, 40, 10


class Descent:
    def __init__(self, plan: Plan) -> None:
        options, self.plan = plan.options, plan
        self.floor, self._tried = plan.first_floor, list[tuple[int, float]]()
        is_deep = (options.top or 0) > max(LEAST_WANTED, 4 * len(plan.counts))
        is_plain = not (options.per_consequent or plan.compares_subsets or options.kind == "maximal")
        if plan.by == "count" and is_deep and is_plain and len(plan.counts) > FIRST_RANK:
            self.floor = max(self.floor, int(plan.counts[FIRST_RANK]))

    def goal(self) -> Goal:
        goal = self.plan.goal
        needs = goal.consequents.copy()
        needs["min_count"] = np.maximum(needs["min_count"], self.floor)
        return goal._replace(min_count=self.floor, consequents=needs)

    def has_arrived(self, rows: float) -> bool:
        """Given what the search at the floor found. If that is too little, the floor falls."""
        wanted, floor = self.plan.best_wanted, self.floor
        if rows >= wanted or floor == self.plan.first_floor:
            return True
        fall = 0.85
        if self._tried and 0 < self._tried[-1][1] < rows:
            higher, fewer = self._tried[-1]
            growth = min(OVERSHOOT * wanted / rows, LONGEST_STRIDE)
            fall = max(growth ** (math.log(floor / higher) / math.log(rows / fewer)), 0.15)
        elif self._tried:
            fall = 0.5
        self._tried.append((floor, rows))
        lower = min(int(floor * fall), floor - 1) * (len(self._tried) < MOST_GUESSES)
        self.floor = max(lower, self.plan.first_floor)
        return False
