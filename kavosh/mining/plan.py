"""The plan of a run. It follows exactly from the options and the item dictionary, but for the deal of the tasks."""

import hashlib
import math
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property

import numpy as np

from kavosh.conversion import keys
from kavosh.conversion.dictionary import Dictionary
from kavosh.conversion.keys import Ranking
from kavosh.engine import dealing
from kavosh.engine import rows as engine
from kavosh.engine.families import Lengths
from kavosh.engine.goal import CONSEQUENT, Goal, Kind, Perfect
from kavosh.engine.ratios import in_64_bits
from kavosh.engine.rows import Rows
from kavosh.engine.types import UNLIMITED, Flags, Floats, Ids, Ints, Records
from kavosh.mining.roles import Roles
from kavosh.options import Options
from kavosh.reading.item_names import columns_of
from kavosh.reading.recipe import Recipe

KINDS = {"closed": Kind.CLOSED, "maximal": Kind.MAXIMAL}


@dataclass(frozen=True)
class Plan:
    """Ranks go first to the items, by falling count, and end with those that every mask must hold. After them
    comes one for each "lacks the target"."""

    command: str
    options: Options
    recipe: Recipe
    dictionary: Dictionary
    wanted_nodes: int = 1
    # In a job, the tasks of each node as they were dealt once. Estimates in floats differ between processors.
    shipped_tasks: list[Records] | None = None

    @property
    def for_rules(self) -> bool:
        return self.command == "rules"

    @property
    def baskets(self) -> int:
        return self.dictionary.baskets

    @cached_property
    def min_count(self) -> int:
        return self.options.min_count or max(1, math.ceil((self.options.min_support or 0) * self.baskets))

    @cached_property
    def roles(self) -> Roles:
        return Roles.of(self.dictionary, self.recipe, self.options, self.for_rules)

    @property
    def compares_subsets(self) -> bool:
        """Whether a result's fate depends on the results for its subsets, which other nodes may own."""
        return bool(self.options.prune) or self.options.kind == "generators"

    @property
    def is_from_itemsets(self) -> bool:
        """Other algorithms find frequent itemsets, and leave all else to the finishing step."""
        return self.options.algorithm != "kavosh"

    @property
    def splits_itemsets(self) -> bool:
        return self.options.max_consequent > 1 or (self.for_rules and self.is_from_itemsets)

    @property
    def best_wanted(self) -> int:
        return self.options.top or self.options.top_levels or 0

    @property
    def is_top(self) -> bool:
        return self.best_wanted > 0

    @property
    def by(self) -> str:
        return self.options.by or ("leverage" if self.for_rules else "count")

    @cached_property
    def pinned(self) -> int:
        """How many included items the search starts from. Where results that lack them are needed too, they
        are filtered for afterwards instead."""
        is_filter = self.options.kind == "generators" or self.splits_itemsets or self.is_from_itemsets
        return 0 if is_filter else int(self.roles.included.sum())

    @cached_property
    def ranking(self) -> Ranking:
        counts, roles = self.dictionary.counts, self.roles
        kept = (counts >= self.first_floor) & (roles.may_condition | roles.may_follow)
        if self.options.kind == "generators":
            kept &= counts < self.baskets  # It changes no count, not even that of the empty set.
        if self.options.absent and self.options.target:
            kept |= roles.may_follow  # A rare target may often be lacking.
        return Ranking.of(self.dictionary, kept, last=roles.included & (self.pinned > 0))

    @cached_property
    def first_floor(self) -> int:
        """The least count worth converting. The best K single items bound the best K itemsets."""
        options = self.options
        if self.for_rules or options.min_length > 1 or options.include or options.kind != "all":
            return self.min_count
        counts = self.dictionary.counts[self.roles.may_condition]
        counts, wanted = (
            (np.unique(counts), options.top_levels) if options.top_levels else (np.sort(counts), options.top)
        )
        return max(self.min_count, int(counts[-wanted])) if wanted and wanted <= len(counts) else self.min_count

    def by_rank(self, flags: Flags, for_lacking: bool = False) -> Flags:
        return np.concatenate([flags[self.ranking.places], np.full(len(self.lacked_targets), for_lacking)])

    @cached_property
    def lacked_targets(self) -> Ids:
        has_lacking = bool(self.options.absent and self.options.target)
        return np.flatnonzero(self.roles.may_follow[self.ranking.places] & has_lacking).astype(np.uint32)

    @cached_property
    def counts(self) -> Ints:
        counts = self.ranking.counts
        return np.concatenate([counts, self.baskets - counts[self.lacked_targets]])

    @cached_property
    def columns(self) -> Ints:
        """For each rank, a number that the values of one column of a table share."""
        columns = columns_of(self.ranking.names, self.recipe)
        return np.concatenate([columns, columns[self.lacked_targets]])

    @cached_property
    def may_condition(self) -> Flags:
        return self.by_rank(self.roles.may_condition) & (self.counts >= self.min_count)

    @cached_property
    def may_follow(self) -> Flags:
        return self.by_rank(self.roles.may_follow, for_lacking=True) & (self.counts >= self.min_count)

    @cached_property
    def lengths(self) -> Lengths:
        """Of a mask in the result, when a consequent has one item."""
        options = self.options
        return Lengths(max(options.min_length - self.for_rules, 1), (options.max_length or UNLIMITED) - self.for_rules)

    @cached_property
    def goal(self) -> Goal:
        options = self.options
        kind = Kind.RULES if self.for_rules else KINDS.get(options.kind, Kind.ITEMSETS)
        filters_later = bool(options.include) and not self.pinned
        if options.kind in KINDS:
            perfect = Perfect.REQUIRED
        elif self.compares_subsets and not (self.for_rules and filters_later):
            perfect = Perfect.DROPPED
        else:
            # Which absences a mask of a table may take depends on each of its items.
            is_one_by_one = options.alpha or filters_later or (options.absent and self.recipe.layout == "table")
            perfect = Perfect.SEARCHED if is_one_by_one else Perfect.OPTIONAL
        return Goal(
            kind=kind.value,
            perfect=perfect.value,
            prunes=bool(options.prune) and not filters_later,
            min_count=self.first_floor,
            tie_length=UNLIMITED,
            min_length=1 if self.compares_subsets else self.lengths.least,
            max_length=self.lengths.most,
            consequents=self._consequents(),
        )

    def _consequents(self) -> Records:
        needs = np.zeros(len(self.counts), CONSEQUENT)
        needs["numerator"], needs["denominator"] = self.least_confidence(self.counts)
        is_possible = self.may_follow & (needs["numerator"] <= needs["denominator"])  # A common item has little lift.
        needs["min_count"], needs["tie_length"] = np.where(is_possible, self.min_count, UNLIMITED), UNLIMITED
        return needs

    def least_confidence(self, consequent_counts: Ints) -> tuple[Ints, Ints]:
        """As fractions. For a given consequent, a least lift is just a least confidence."""
        confidence, lift = self.options.min_confidence or Fraction(0), self.options.min_lift or Fraction(0)
        distinct, places = np.unique(consequent_counts * bool(lift), return_inverse=True)
        least = [in_64_bits(max(confidence, lift * count / max(self.baskets, 1))) for count in distinct.tolist()]
        fractions = np.array([each.as_integer_ratio() for each in least], np.int64).reshape(-1, 2)[places]
        return fractions[:, 0], fractions[:, 1]

    @cached_property
    def nodes(self) -> int:
        """A node that lacks some rows cannot compare subsets, so only one-item masks can raise its top-k floor.
        Where those are too few, one node takes all."""
        options = self.options
        if not self.is_top or not (self.compares_subsets or self.splits_itemsets):
            return self.wanted_nodes
        sure = int(self.may_condition.sum())
        if self.for_rules and not options.per_consequent:
            sure *= int(self.may_follow.sum())
        is_filtered = options.include or options.alpha or self.lengths.least > 1 or self.splits_itemsets
        is_starved = is_filtered or sure < 2 * self.wanted_nodes * self.best_wanted
        return 1 if is_starved and not options.has_support else self.wanted_nodes

    @cached_property
    def costs(self) -> tuple[Floats, Floats]:
        """For each rank, the work of reading its rows and of searching below it."""
        reading, searching = np.zeros(len(self.counts)), np.zeros(len(self.counts))
        items = len(self.ranking.counts)
        if self.pinned:
            reading[items - 1], searching[items - 1] = 1, 100
        else:
            estimates = dealing.estimate(self.ranking.counts, self.baskets, self.min_count, self.goal.needs_whole_rows)
            reading[:items], searching[:items] = estimates
        begins_masks = self.may_condition | (self.may_follow & self.splits_itemsets)
        return reading * begins_masks, searching * begins_masks

    @cached_property
    def tasks(self) -> list[Records]:
        """What each node mines."""
        return self.shipped_tasks or dealing.deal(*self.costs, self.nodes)

    @cached_property
    def fingerprint(self) -> str:
        """Rows mean the same to two tasks only if they agree on the items' ranks, and on which node mines what."""
        digest = hashlib.sha256(repr((self.ranking.names, self.lacked_targets.tolist())).encode())
        for tasks in self.tasks:
            digest.update(b"node" + tasks.tobytes())
        return digest.hexdigest()[:16]

    def convert(self, baskets: Rows, ranks: Ids) -> Rows:
        """The Mapper layer. `ranks` gives the rank of each code in `baskets`."""
        return engine.collapse(self.rule_keys(baskets, ranks), only_if_it_pays=True)

    def rule_keys(self, baskets: Rows, ranks: Ids) -> Rows:
        items = len(self.ranking.counts)
        rows = keys.rule_keys(baskets, ranks, items)
        if self.pinned > 1:
            rows = keys.holding_last(rows, items, self.pinned)
        return keys.with_lacking(rows, self.lacked_targets, items) if len(self.lacked_targets) else rows

    def route(self, rows: Rows, node: int) -> Rows:
        """The rows that a node needs: those that hold an item which begins one of its masks."""
        wanted = np.zeros(len(self.counts), np.bool_)
        wanted[self.tasks[node]["item"]] = True
        return engine.select(rows, wanted, cut=not self.goal.needs_whole_rows)

    def on_nodes(self, nodes: int) -> "Plan":
        return replace(self, wanted_nodes=nodes)
