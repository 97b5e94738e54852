"""The search space of a question: which items get a rank, what each may do, and the search's goal."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from kavosh.baskets import rule_keys
from kavosh.baskets.item_names import columns_of
from kavosh.baskets.rows import Rows, from_lists, room_for
from kavosh.baskets.rule_keys import Ranking
from kavosh.kernels.types import UNLIMITED, Flags, Floats, Ids, Ints, Records
from kavosh.mining.question import Question, Redundancy
from kavosh.mining.search.goal import CONSEQUENT, Goal, Kind, Perfect
from kavosh.mining.search.kin import Kin

KINDS = {"closed": Kind.CLOSED, "maximal": Kind.MAXIMAL}


@dataclass(frozen=True)
class Space:
    """Ranks go first to the items, by falling count. After them comes one for each "lacks the target".

    `min_count` is the least count worth searching. With a `prefix_length`, the included items rank last, and every
    mask starts from them. Without one, results that lack them are found too, and filtered out afterwards.
    """

    question: Question
    min_count: int
    prefix_length: int = 0

    @cached_property
    def ranking(self) -> Ranking:
        question = self.question
        counts, roles, options = question.dictionary.counts, question.roles, question.options
        kept = (counts >= self.min_count) & (roles.may_condition | roles.may_follow)
        if question.redundancy is Redundancy.NO_GENERATOR:
            kept &= counts < question.baskets  # It changes no count, not even that of the empty set.
        if options.absent and options.target:
            kept |= roles.may_follow  # A rare target may often be lacking.
        return Ranking.of(question.dictionary, kept, last=roles.included if self.prefix_length else None)

    @property
    def items(self) -> int:
        return len(self.ranking.names)

    @cached_property
    def lacked_targets(self) -> Ids:
        options = self.question.options
        if not (options.absent and options.target):
            return np.empty(0, np.uint32)
        return np.flatnonzero(self.question.roles.may_follow[self.ranking.codes]).astype(np.uint32)

    def by_rank(self, flags: Flags, for_lacking: bool = False) -> Flags:
        """From a flag for each code."""
        return np.concatenate([flags[self.ranking.codes], np.full(len(self.lacked_targets), for_lacking)])

    @cached_property
    def counts(self) -> Ints:
        counts = self.ranking.counts
        return np.concatenate([counts, self.question.baskets - counts[self.lacked_targets]])

    @cached_property
    def columns(self) -> Ints:
        """For each rank, a number that the values of one column of a table share."""
        columns = columns_of(self.ranking.names, self.question.recipe)
        return np.concatenate([columns, columns[self.lacked_targets]])

    @cached_property
    def may_condition(self) -> Flags:
        return self.by_rank(self.question.roles.may_condition) & (self.counts >= self.question.min_count)

    @cached_property
    def may_follow(self) -> Flags:
        return self.by_rank(self.question.roles.may_follow, for_lacking=True) & (self.counts >= self.question.min_count)

    @property
    def filters_for_included(self) -> bool:
        return bool(self.question.options.include) and not self.prefix_length

    @cached_property
    def goal(self) -> Goal:
        question = self.question
        kind = Kind.RULES if question.is_for_rules else KINDS.get(question.options.kind, Kind.ITEMSETS)
        return Goal(
            kind=kind.value,
            perfect=self._use_of_perfect_extensions().value,
            prunes=self._prunes,
            min_count=self.min_count,
            tie_length=UNLIMITED,
            min_length=1 if question.redundancy else question.lengths.least,
            max_length=question.lengths.most,
            consequents=self._consequents(),
            kin=self.kin,
        )

    @cached_property
    def subjects(self) -> Ints:
        """For each rank, the code of the item that it holds or lacks."""
        return np.concatenate([self.ranking.codes, self.ranking.codes[self.lacked_targets]])

    @cached_property
    def kin(self) -> Kin:
        if not self.question.has_kin:
            return Kin(room_for(0, 0), room_for(0, 0))
        question, subjects, ranks = self.question, self.subjects.tolist(), defaultdict(list)
        for rank, code in enumerate(subjects):
            ranks[code].append(rank)
        ancestors, kinds, numbers = question.descriptions.ancestors, question.kinds, dict[str, int]()
        return Kin(
            from_lists([[rank for each in ancestors.get(code, ()) for rank in ranks[each]] for code in subjects]),
            from_lists([[numbers.setdefault(each, len(numbers)) for each in kinds.get(code, ())] for code in subjects]),
        )

    @cached_property
    def unit_values(self) -> Floats | None:
        """For each rank. To lack an item is worth nothing."""
        values = self.question.unit_values
        return None if values is None else np.pad(values[self.ranking.codes], (0, len(self.lacked_targets)))

    @property
    def _prunes(self) -> bool:
        """A rule that lacks an included item prunes no other."""
        return self.question.redundancy is Redundancy.PRUNED and not self.filters_for_included

    def _use_of_perfect_extensions(self) -> Perfect:
        question, options = self.question, self.question.options
        if options.kind in KINDS:
            return Perfect.REQUIRED
        if self._prunes or question.redundancy is Redundancy.NO_GENERATOR:
            return Perfect.DROPPED
        # These tests depend on each item of a mask, as does which absences a mask of a table may take.
        is_of_a_table = options.absent and question.recipe.layout == "table"
        if options.alpha or self.filters_for_included or question.has_kin or is_of_a_table:
            return Perfect.SEARCHED
        return Perfect.OPTIONAL

    def _consequents(self) -> Records:
        needs = np.zeros(len(self.counts), CONSEQUENT)
        needs["numerator"], needs["denominator"] = self.question.least_confidence(self.counts)
        is_possible = self.may_follow & (needs["numerator"] <= needs["denominator"])  # A common item has little lift.
        needs["min_count"], needs["tie_length"] = np.where(is_possible, self.question.min_count, UNLIMITED), UNLIMITED
        return needs

    def rule_keys(self, baskets: Rows, ranks: Ids) -> Rows:
        """`ranks` gives the rank of each code in `baskets`."""
        rows = rule_keys.rule_keys(baskets, ranks, self.items)
        if self.prefix_length > 1:
            rows = rule_keys.holding_last(rows, self.items, self.prefix_length)
        return rule_keys.with_lacking(rows, self.lacked_targets, self.items) if len(self.lacked_targets) else rows
