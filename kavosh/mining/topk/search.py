"""Search a node's rows for its best K, again with a lower threshold for as long as that proves too high."""

import math

import numpy as np

from kavosh.mining.question import Top
from kavosh.mining.search.goal import Goal
from kavosh.mining.searcher import Searcher
from kavosh.mining.space import Space
from kavosh.mining.topk.collectors import Best, best_collector

FIRST_SPARE = 1.25
# Data is dense if this many items are each in most baskets.
DENSE_ITEMS = 8
# Guessing pays from this K up, and starts at the count of the item with this rank.
LEAST_WORTH_GUESSING, FIRST_RANK = 5000, 8
# Aim a little beyond K, and trust an extrapolation only so far.
OVERSHOOT, LONGEST_STRIDE, MOST_GUESSES = 1.3, 40, 10


def search_for_best(searcher: Searcher, top: Top) -> Best:
    space, spare = searcher.space, FIRST_SPARE
    guess = Guess(space, top)
    while True:
        best = best_collector(searcher, top, after_short_rules(searcher, top, guess.goal(), spare), spare)
        searcher.search(best, space.may_condition)
        if not guess.was_low_enough(best.rows):
            guess.lower(best.rows)
        elif not best.is_complete():
            spare *= 4
        else:
            if searcher.nodes > 1 or space.question.options.max_consequent > 1:
                best.raise_threshold()  # Less to hand on, and a threshold for the longer consequents.
            return best


def after_short_rules(searcher: Searcher, top: Top, goal: Goal, spare: float) -> Goal:
    """The goal, narrowed by quick searches for the short rules, and for those without absences.

    The search begins with the commonest items. They predict little, so the threshold would creep while the costliest
    masks were searched: in dense data, and with absences.
    """
    space, question = searcher.space, searcher.space.question
    shortest, longest, lengths = max(space.prefix_length, 1), goal.max_length, []
    if (
        question.by != "count"
        and question.can_be_narrowed
        and np.count_nonzero(2 * space.counts > question.baskets) >= DENSE_ITEMS
    ):
        lengths = [length for length in (shortest, shortest + 1) if goal.min_length <= length < longest]
    if question.options.absent:
        lengths.append(longest)
    for length in lengths:
        short = best_collector(searcher, top, goal._replace(max_length=length), spare)
        searcher.search(short, space.may_condition, may_lack_items=False)
        short.raise_threshold()
        if short.is_complete():
            goal = short.goal._replace(max_length=longest)
    return goal


class Guess:
    """A threshold on the count, guessed from above.

    One that rises from nothing lets many times K results through on its way. A search that finds too few at its guess
    was cheap, and shows how fast results grow as the threshold falls.
    """

    def __init__(self, space: Space, top: Top) -> None:
        question, self.space, self.k = space.question, space, top.k
        self.threshold, self._tried = space.min_count, list[tuple[int, float]]()
        is_deep = top.k > max(LEAST_WORTH_GUESSING, 4 * len(space.counts)) and len(space.counts) > FIRST_RANK
        is_plain = not (
            top.of_levels or top.per_consequent or question.redundancy or question.options.kind == "maximal"
        )
        if question.by == "count" and is_deep and is_plain:
            self.threshold = max(self.threshold, int(space.counts[FIRST_RANK]))

    def goal(self) -> Goal:
        needs = self.space.goal.consequents.copy()
        needs["min_count"] = np.maximum(needs["min_count"], self.threshold)
        return self.space.goal._replace(min_count=self.threshold, consequents=needs)

    def was_low_enough(self, rows: float) -> bool:
        return rows >= self.k or self.threshold == self.space.min_count

    def lower(self, rows: float) -> None:
        """Given the rows that the last guess gave."""
        fall = 0.85
        if self._tried and 0 < self._tried[-1][1] < rows:
            higher, fewer = self._tried[-1]
            growth = min(OVERSHOOT * self.k / rows, LONGEST_STRIDE)
            fall = max(growth ** (math.log(self.threshold / higher) / math.log(rows / fewer)), 0.15)
        elif self._tried:
            fall = 0.5
        self._tried.append((self.threshold, rows))
        lower = min(int(self.threshold * fall), self.threshold - 1) if len(self._tried) < MOST_GUESSES else 0
        self.threshold = max(lower, self.space.min_count)
