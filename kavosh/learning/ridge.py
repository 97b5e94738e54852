"""Weigh the rules for all items at once, by ridge regression with a constant. It comes in two forms.

One predicts whether a basket holds an item from its other features, as EASE does (Steck 2019), with pairs among the
features (Steck and Liang 2021). The other predicts which item was hidden. That one suits short baskets, and baskets of
nearly one length, where the first would learn only that some item is missing.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from kavosh.baskets.rows import Rows
from kavosh.kernels.types import Floats, Ints
from kavosh.learning.pair_sums import Holders, Matrix, pair_sums

# A pair mostly repeats what its items say.
PAIR_PENALTY = 5
INVERTED_DIRECTLY = 96
# Up to so many other items, baskets count alike. Where pairs are rare, unequal weights would only add noise.
SHORT = 10


class Setting(NamedTuple):
    """A feature's penalty is `ridge` baskets, and the share `dropout` of those that hold it."""

    hides_one: bool
    ridge: float
    dropout: float


class Weights(NamedTuple):
    """For each item, a weight of each feature, and a constant."""

    matrix: Matrix
    constants: Matrix


def basket_weights(copies: Floats, lengths: Ints) -> Floats:
    """A long basket would otherwise count by the square of its length. One of a single item says nothing of pairs."""
    return np.where(lengths > 1, copies / np.sqrt(np.maximum(lengths - 1, SHORT)), 0)


@dataclass(frozen=True)
class Regression:
    """The features are some items and then some `pairs` of them.

    `together` is their pair sums, and `hidden` the same with each basket's weight divided among its items. `total` is
    the weight of all baskets, and `unit` that of a typical one.
    """

    together: Matrix
    hidden: Matrix
    pairs: Ints
    total: float
    unit: float

    @classmethod
    def of(cls, features: Rows, size: int, pairs: Ints, copies: Floats, lengths: Ints, threads: int) -> Self:
        weights = basket_weights(copies, lengths)
        both = weights, weights / np.maximum(lengths, 1)
        together, hidden = pair_sums(features, Holders.of(features, size), both, threads, np.float32)
        total = float(weights.sum())
        return cls(
            together, hidden, pairs, total, float(weights @ (weights / features.weights)) / total if total else 1
        )

    @property
    def items(self) -> int:
        return len(self.together) - len(self.pairs)

    def without(self, part: Self) -> Regression:
        return Regression(
            self.together - part.together, self.hidden - part.hidden, self.pairs, self.total - part.total, self.unit
        )

    def of_first(self, items: int) -> Regression:
        """With only so many items, among which all the pairs must be."""
        if items == self.items:
            return self
        kept = np.concatenate([np.arange(items), np.arange(self.items, len(self.together))])
        return Regression(self.together[kept][:, kept], self.hidden[kept][:, kept], self.pairs, self.total, self.unit)

    def solved(self, setting: Setting, most: int | None = None) -> Weights:
        """A feature may keep only its `most` largest weights."""
        products, outcomes = self.after_hiding if setting.hides_one else (self.together, self.together)
        total, sums = max(self.total, self.unit), products.diagonal()
        means = (self.hidden if setting.hides_one else self.together).diagonal()[: self.items] / total
        penalties = setting.ridge * self.unit + setting.dropout * self.together.diagonal()
        penalties[self.items :] *= PAIR_PENALTY
        # Single precision loses the last digits of large sums, and must still leave the matrix positive.
        penalties += 1e-4 * sums
        covariance = np.multiply.outer(sums, -sums / total)
        covariance += products
        covariance.flat[:: len(sums) + 1] += penalties
        invert(covariance)
        if setting.hides_one:
            matrix = covariance @ (outcomes - np.multiply.outer(sums, means))
        else:
            matrix = self.leaving_each_out(covariance)
        matrix[self.own_features] = 0
        if most and most < self.items:
            sizes = np.abs(matrix)
            matrix *= sizes > np.partition(sizes, -most - 1)[:, -most - 1, None]
        return Weights(matrix, means - sums / total @ matrix)

    @cached_property
    def own_features(self) -> tuple[Ints, Ints]:
        """Each feature, with each item that is in it."""
        of_pairs = np.arange(self.items, len(self.together)).repeat(2)
        return np.concatenate([np.arange(self.items), of_pairs]), np.concatenate(
            [np.arange(self.items), self.pairs.ravel()]
        )

    @cached_property
    def after_hiding(self) -> tuple[Matrix, Matrix]:
        """The pair sums of the features that are left, and those of such a feature with the hidden item.

        Two features are left unless one of their items is hidden, so the sums follow from how many items they have.
        """
        features, items = self.own_features
        sizes = np.bincount(features).astype(np.float32)
        shared = np.zeros((len(sizes), self.items), np.float32)
        shared[features, items] = 1
        products = np.hstack([shared, shared[:, self.pairs[:, 0]] + shared[:, self.pairs[:, 1]]])
        products -= sizes
        products -= sizes[:, None]
        products *= self.hidden
        products += self.together
        return products, self.hidden[:, : self.items] * (1 - shared)

    def leaving_each_out(self, inverse: Matrix) -> Matrix:
        """One inverse holds every item's regression on the features that it is not in."""
        matrix = inverse[:, : self.items] / -inverse.diagonal()[: self.items]
        features, items = self.own_features
        paired = np.unique(self.pairs)
        mixture = np.zeros((len(inverse), len(paired)), np.float32)
        for column, item in enumerate(paired.tolist()):
            own = features[items == item]
            mixture[own, column] = -np.linalg.inv(inverse[own[:, None], own])[0]
        used = np.concatenate([paired, np.arange(self.items, len(inverse))])
        matrix[:, paired] = inverse[used].T @ mixture[used]
        return matrix


def invert(matrix: Matrix) -> None:
    """In place, for one that is symmetric and positive definite.

    By halves it is nearly all matrix products, and several times quicker than numpy's own, which serves any matrix and
    works in double precision.
    """
    if len(matrix) <= INVERTED_DIRECTLY:
        matrix[:] = np.linalg.inv(matrix)
        return
    half = len(matrix) // 2
    first, across, last = matrix[:half, :half], matrix[:half, half:], matrix[half:, half:]
    invert(first)
    solved = first @ across
    last -= across.T @ solved
    invert(last)
    np.negative(solved @ last, out=across)
    first -= across @ solved.T
    matrix[half:, :half] = across.T
