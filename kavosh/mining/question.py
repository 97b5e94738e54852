"""The question: what the options ask of these baskets. It says nothing of how the answer is found."""

import math
from dataclasses import dataclass
from enum import Enum, auto
from fractions import Fraction
from functools import cached_property
from typing import NamedTuple

import numpy as np

from kavosh.baskets.descriptions import Descriptions
from kavosh.baskets.dictionary import Dictionary
from kavosh.baskets.recipe import Recipe
from kavosh.errors import OptionError
from kavosh.kernels.ratios import in_64_bits
from kavosh.kernels.types import UNLIMITED, Floats, Ints
from kavosh.mining.families import Lengths
from kavosh.mining.roles import Roles
from kavosh.options.groups import RANKINGS
from kavosh.options.options import Options


class Top(NamedTuple):
    """Only the best `k` rows, or with `of_levels`, all rows of the `k` best counts."""

    k: int
    of_levels: bool
    per_consequent: bool


class Redundancy(Enum):
    """What makes a result redundant. That depends on the results for its subsets, which other nodes may own."""

    PRUNED = auto()  # A rule with part of its antecedent is as confident.
    NO_GENERATOR = auto()  # A subset has the same count.


@dataclass(frozen=True)
class Question:
    """`command` is "itemsets" or "rules"."""

    command: str
    options: Options
    recipe: Recipe
    dictionary: Dictionary
    # Under --group-by, the group that the dictionary counts, and what is known of all groups' items.
    group: str = ""
    shared: Descriptions | None = None

    @cached_property
    def descriptions(self) -> Descriptions:
        return self.shared or Descriptions(self.dictionary, self.recipe)

    @property
    def has_kin(self) -> bool:
        return bool(self.recipe.extras.levels or self.options.across)

    @cached_property
    def kinds(self) -> dict[int, list[str]]:
        return self.descriptions.kinds(self.options.across) if self.options.across else {}

    @cached_property
    def unit_values(self) -> Floats | None:
        values = self.descriptions.unit_values(self.dictionary.counts, self.group)
        if values is None and self.by == "extra_value":
            raise OptionError('--by extra_value needs each row\'s money, such as --value "Quantity * UnitPrice".')
        return values

    @property
    def can_be_narrowed(self) -> bool:
        """Whether a threshold on the ranking tells the search what to leave."""
        return self.by in (*RANKINGS, "extra_value")

    @property
    def is_for_rules(self) -> bool:
        return self.command == "rules"

    @property
    def baskets(self) -> int:
        return self.dictionary.baskets

    @cached_property
    def min_count(self) -> int:
        return self.options.min_count or max(1, math.ceil((self.options.min_support or 0) * self.baskets))

    @cached_property
    def roles(self) -> Roles:
        return Roles.of(self.dictionary, self.recipe, self.options, self.is_for_rules)

    @property
    def by(self) -> str:
        return self.options.by or ("leverage" if self.is_for_rules else "count")

    @cached_property
    def top(self) -> Top | None:
        k = self.options.top or self.options.top_levels
        return Top(k, bool(self.options.top_levels), self.options.per_consequent) if k else None

    @property
    def redundancy(self) -> Redundancy | None:
        if self.options.prune:
            return Redundancy.PRUNED
        return Redundancy.NO_GENERATOR if self.options.kind == "generators" else None

    @cached_property
    def lengths(self) -> Lengths:
        """Of a mask in the result, when a consequent has one item."""
        consequent = 1 if self.is_for_rules else 0
        return Lengths(
            max(self.options.min_length - consequent, 1), (self.options.max_length or UNLIMITED) - consequent
        )

    def least_confidence(self, consequent_counts: Ints) -> tuple[Ints, Ints]:
        """As fractions. For a given consequent, a least lift is just a least confidence."""
        confidence, lift = self.options.min_confidence or Fraction(0), self.options.min_lift or Fraction(0)
        distinct, places = np.unique(
            consequent_counts if lift else np.zeros_like(consequent_counts), return_inverse=True
        )
        least = [in_64_bits(max(confidence, lift * count / max(self.baskets, 1))) for count in distinct.tolist()]
        fractions = np.array([each.as_integer_ratio() for each in least], np.int64).reshape(-1, 2)[places]
        return fractions[:, 0], fractions[:, 1]
