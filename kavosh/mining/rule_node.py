"""The rule layer: one node mines the masks that it owns, from its own rows alone."""

import threading
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from kavosh import progress
from kavosh.engine import dealing, node
from kavosh.engine.absences import Absences, with_absences
from kavosh.engine.goal import Goal, Kind, Perfect
from kavosh.engine.rows import Rows, item_counts
from kavosh.engine.state import Found, Projection, Start
from kavosh.engine.types import UNLIMITED, Flags, Records
from kavosh.mining.collectors import Best, Collector, Ingredients
from kavosh.mining.descent import Descent
from kavosh.mining.guard import Guard
from kavosh.mining.plan import Plan
from kavosh.parallel import in_threads

FIRST_SLACK = 1.25
# Data is dense if this many items are each in most baskets.
DENSE_ITEMS = 8


@dataclass
class Harvest:
    """`itemsets` are for the finishing step to split into rules. They are complete from `itemset_floor` up."""

    batches: list[Found] = field(default_factory=list)
    itemsets: list[Found] = field(default_factory=list)
    itemset_floor: int = 1
    steps: int = 0
    counters: dict[str, int] = field(default_factory=dict)  # What a job's tasks counted.
    passes: list[dict[str, Any]] = field(default_factory=list)  # What each job cost.
    notes: list[str] = field(default_factory=list)  # For the summary.

    def add(self, other: "Harvest") -> None:
        self.batches += other.batches
        self.itemsets += other.itemsets
        self.itemset_floor = max(self.itemset_floor, other.itemset_floor)
        self.steps += other.steps


@dataclass
class Feed:
    """Stands between a search and its collector, to add absent conditions."""

    collector: Collector
    root: Projection
    absences: Absences | None
    threads: int
    _turn: threading.Lock = field(default_factory=threading.Lock)

    @property
    def goal(self) -> Goal:
        goal = self.collector.goal
        if self.absences is None or not self.absences.most:
            return goal
        # An absence may yet make a mask confident, or long enough.
        needs = goal.consequents.copy()
        needs["numerator"] = needs["slope"] = needs["bar"] = 0
        return goal._replace(prunes=False, min_length=max(goal.min_length - self.absences.most, 1), consequents=needs)

    def receive(self, found: Found, stopped: threading.Event) -> None:
        if self.absences is None:
            self.collector.add(found)
            return
        absences, families = self.absences, found.families

        def extend(run: Records) -> None:
            masks = Found(run, found.items)
            for extended in with_absences(lambda: self.collector.goal, absences, self.root, masks):
                if stopped.is_set():
                    break
                if len(extended.families):
                    self.collector.add(extended)

        # One item's masks may be most of the work, so all threads take part in each batch. The rules of one mask
        # stay together, since they share a count of its rows.
        firsts = np.flatnonzero(np.diff(families["start"])) + 1
        step = len(firsts) // (4 * self.threads) + 1
        with self._turn:
            list(in_threads(extend, np.split(families, firsts[step - 1 :: step]), self.threads))


class RuleNode:
    def __init__(self, plan: Plan, number: int, rows: Rows, guard: Guard, threads: int) -> None:
        self.plan, self.guard, self.threads = plan, guard, threads
        self.stage = progress.begin("Mining" if plan.nodes == 1 else f"Mining share {number + 1} of {plan.nodes}")
        self.root = node.index(rows, len(plan.counts), threads)
        self.portions = dealing.portions(plan.tasks[number], *plan.costs, threads)
        self.steps = 0

    def mine(self) -> Harvest:
        plan = self.plan
        if plan.lengths.most < max(plan.pinned, 1):
            return Harvest()
        if plan.is_top:
            collector: Collector = self.search_for_best()
        else:
            self.search(collector := Collector(plan, plan.goal, self.guard, self.stage), plan.may_condition)
        harvest = Harvest(collector.batches)
        if plan.splits_itemsets:
            harvest.itemset_floor = self.floor_for_longer_consequents(collector.goal)
            harvest.itemsets = self.find_itemsets(harvest.itemset_floor)
        harvest.steps = self.steps
        return harvest

    def search_for_best(self) -> Best:
        plan, slack = self.plan, FIRST_SLACK
        descent = Descent(plan)
        while True:
            best = Best(plan, self.scouted(descent.goal(), slack), self.guard, self.stage, slack)
            self.search(best, plan.may_condition)
            if not descent.has_arrived(best.rows):
                continue
            if best.has_won():
                if plan.nodes > 1 or plan.splits_itemsets:
                    best.raise_floor()  # Less to hand on, and a floor for the longer consequents.
                return best
            slack *= 4

    def scouted(self, goal: Goal, slack: float) -> Goal:
        """The goal, narrowed by quick searches for only some of the rules.

        The search begins with the commonest items. They predict little, so the floor would creep while the costliest
        masks were searched: in dense data, and with absences.
        """
        plan, shortest, longest = self.plan, max(self.plan.pinned, 1), goal.max_length
        is_dense = np.count_nonzero(2 * plan.counts > plan.baskets) >= DENSE_ITEMS
        lengths = [shortest, shortest + 1] * bool(is_dense and plan.by != "count")
        lengths = [length for length in lengths if goal.min_length <= length < longest]
        for length in lengths + [longest] * bool(plan.options.absent):
            scout = Best(plan, goal._replace(max_length=length), self.guard, self.stage, slack)
            self.search(scout, plan.may_condition, may_lack_items=False)
            scout.raise_floor()
            goal = scout.goal._replace(max_length=longest) if scout.has_won() else goal
        return goal

    def floor_for_longer_consequents(self, goal: Goal) -> int:
        """The floor of the one-item consequents binds longer ones too, where it bounds a count."""
        plan, needs = self.plan, goal.consequents
        has_single = (plan.goal.consequents["min_count"] < UNLIMITED).any()
        if not plan.options.top or plan.options.per_consequent or not has_single:
            return plan.min_count
        if plan.by == "count":
            return int(needs["min_count"].min())
        return max(plan.min_count, int(needs["bar"].max())) if plan.by == "leverage" else plan.min_count

    def find_itemsets(self, floor: int) -> list[Found]:
        plan = self.plan
        goal = plan.goal._replace(
            kind=Kind.ITEMSETS.value,
            perfect=Perfect.SEARCHED.value,
            prunes=False,
            min_count=floor,
            min_length=1,
            max_length=plan.lengths.most + 1,
        )
        ingredients = Ingredients(plan, goal, self.guard, self.stage)
        self.search(ingredients, plan.may_condition | plan.by_rank(plan.roles.may_follow))
        return ingredients.batches

    def search(self, collector: Collector, searchable: Flags, may_lack_items: bool = True) -> None:
        plan, items = self.plan, len(self.plan.ranking.counts)
        # Rows were kept only if they hold all the pinned items, and of those they keep only the last.
        prefix = np.arange(items - plan.pinned, items - 1, dtype=np.uint32)
        counts = item_counts(self.root.rows, len(plan.counts)) if plan.pinned else plan.counts
        absences = None
        if plan.options.absent and (may_lack_items or plan.recipe.layout == "table"):
            subjects = np.concatenate([np.arange(items, dtype=np.uint32), plan.lacked_targets])
            may_lack = plan.may_condition & ~plan.by_rank(plan.roles.included)
            absences = Absences(
                plan.options.absent if may_lack_items else 0, may_lack, subjects, plan.columns, len(prefix)
            )
        feed = Feed(collector, self.root, absences, self.threads)
        self.steps += node.search(
            self.root, Start(counts, searchable, prefix), self.portions, feed, self.threads, self.stage
        )
