"""Logistic regression on features that are held or not, by Newton's method.

Its penalties come in groups, and each group's strength is that which makes the data likeliest. So
features that say nothing get weights near 0, and the probabilities are neither too bold nor too timid.
"""

from typing import NamedTuple

import numpy as np

from kavosh.baskets.rows import Rows
from kavosh.kernels.types import Flags, Floats, Ints
from kavosh.learning.pair_sums import Holders, Matrix, pair_sums, sums_by_basket
from kavosh.learning.ridge import invert

MOST_STEPS, MOST_HALVINGS, SETTLED = 30, 20, 0.02
# Every weight has this much of a penalty, so that none can grow without end.
LEAST_PENALTY = 0.01
# A group's strength begins as that of one term of this size.
USUAL_WEIGHT = 0.3


class Penalties(NamedTuple):
    """Each term draws the weight of its `left` feature to that of its `right` one, or to 0 where that is -1."""

    left: Ints
    right: Ints
    groups: Ints

    def differences(self, weights: Floats) -> Floats:
        padded = np.append(weights, 0)
        return padded[self.left] - padded[self.right]

    def matrix(self, strengths: Floats, size: int) -> Matrix:
        matrix, by_term = np.identity(size + 1) * LEAST_PENALTY, strengths[self.groups]
        for first, second, sign in ((0, 0, 1), (1, 1, 1), (0, 1, -1), (1, 0, -1)):
            np.add.at(matrix, (self[first], self[second]), sign * by_term)
        return matrix[:-1, :-1]

    def likeliest(self, strengths: Floats, weights: Floats, covariance: Matrix) -> Floats:
        """A group's new strength is the number of its terms that the data decide, over their squares."""
        padded, left, right = np.pad(covariance, (0, 1)), self.left, self.right
        variances = padded[left, left] + padded[right, right] - 2 * padded[left, right]
        decided = np.bincount(self.groups, 1 - strengths[self.groups] * variances, len(strengths))
        squares = np.bincount(self.groups, self.differences(weights) ** 2, len(strengths))
        return (np.maximum(decided, 0) + 0.25) / (squares + 0.25 * USUAL_WEIGHT**2)


class Examples(NamedTuple):
    """Each row of features, whether its basket holds the target, and how much it counts."""

    features: Rows
    holds: Flags
    weights: Floats

    def loss(self, log_odds: Floats) -> float:
        return float(self.weights @ np.logaddexp(0, np.where(self.holds, -log_odds, log_odds)))

    def slopes(self, log_odds: Floats) -> tuple[Floats, Floats]:
        """Each row's variance, and its error."""
        chances = probability(log_odds)
        return self.weights * chances * (1 - chances), self.weights * (self.holds - chances)


def probability(log_odds: Floats) -> Floats:
    return np.exp(-np.logaddexp(0, -log_odds))


def regressed(examples: Examples, penalties: Penalties, weights: Floats, threads: int) -> Floats:
    """The features' weights, from these first ones."""
    size, holders = len(weights), Holders.of(examples.features, len(weights))
    strengths = np.full(penalties.groups.max(initial=0) + 1, USUAL_WEIGHT**-2)
    log_odds = sums_by_basket(examples.features, weights)
    for _ in range(MOST_STEPS):
        curvature, errors = pair_sums(examples.features, holders, examples.slopes(log_odds), threads)
        penalty = penalties.matrix(strengths, size)
        invert(covariance := curvature + penalty)
        gradient = errors.diagonal() - penalty @ weights
        step, before = covariance @ gradient, examples.loss(log_odds) + weights @ penalty @ weights / 2
        is_settled, moved = step @ gradient < SETTLED, sums_by_basket(examples.features, step)
        for _ in range(MOST_HALVINGS):
            if examples.loss(log_odds + moved) + (weights + step) @ penalty @ (weights + step) / 2 <= before:
                break
            step, moved = step / 2, moved / 2
        weights, log_odds = weights + step, log_odds + moved
        earlier, strengths = strengths, penalties.likeliest(strengths, weights, covariance)
        if is_settled and np.allclose(earlier, strengths, rtol=0.2):
            break
    return weights
