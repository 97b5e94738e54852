"""The regressions, against the same ones written out in full."""

import random

import numpy as np
import pytest
from helpers import random_baskets
from scipy import optimize

from kavosh.baskets.rows import Rows
from kavosh.learning import logistic, ridge
from kavosh.learning.head import Head


def rows_of(held, weights):
    return Rows(np.append(0, held.sum(axis=1).cumsum()), np.nonzero(held)[1].astype(np.uint32), weights)


def with_pairs(held, pairs):
    return np.column_stack([held, held[:, pairs[:, 0]] & held[:, pairs[:, 1]]]).astype(float)


def least_squares(features, outcome, weights, penalties):
    design = np.column_stack([features, np.ones(len(features))])
    return np.linalg.solve(design.T * weights @ design + np.diag([*penalties, 0]), design.T * weights @ outcome)


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("hides_one", [False, True])
def test_ridge_weights_are_each_items_own_least_squares(seed, hides_one):
    baskets, generator = random_baskets(random.Random(seed), 9, 200), np.random.default_rng(seed)
    held = np.array([[f"i{item}" in basket for item in range(9)] for basket in baskets])
    copies, pairs = generator.integers(1, 4, len(held)), np.array([[0, 1], [0, 3], [2, 5]])
    regression = Head(9, 9, pairs).regression(rows_of(held, copies), 1, threads=2)
    matrix, constants = regression.solved(ridge.Setting(hides_one, 3, 0.3))

    lengths = held.sum(axis=1)
    weights, features = ridge.basket_weights(copies, lengths), with_pairs(held, pairs)
    penalties = (3 * regression.unit + 0.3 * weights @ features) * np.repeat([1, ridge.PAIR_PENALTY], [9, 3])
    outcomes = held
    if hides_one:
        rows, hidden = np.nonzero(held)
        outcomes, weights = np.identity(9, bool)[hidden], weights[rows] / lengths[rows]
        features = with_pairs(held[rows] & ~outcomes, pairs)
    for item in range(9):
        is_other = np.append(np.arange(9) != item, (pairs != item).all(axis=1))
        used = np.ones(12, bool) if hides_one else is_other
        solved = np.zeros(12)
        solved[used] = least_squares(features[:, used], outcomes[:, item], weights, penalties[used])[:-1]
        assert matrix[:, item] == pytest.approx(solved * is_other, abs=2e-3)
        assert np.average(
            features @ matrix[:, item] + constants[item] - outcomes[:, item], weights=weights
        ) == pytest.approx(0, abs=1e-4)


@pytest.mark.parametrize("size", [1, 97, 400])
def test_inverting_by_halves(size):
    roots = np.random.default_rng(size).normal(size=(size, size + 50))
    ridge.invert(inverse := (matrix := roots @ roots.T).copy())
    assert inverse @ matrix == pytest.approx(np.identity(size), abs=1e-9)


def test_logistic_weights_minimise_the_penalised_loss(monkeypatch):
    generator = np.random.default_rng(0)
    held = generator.random((2000, 6)) < 0.4
    holds = generator.random(2000) < logistic.probability(held @ [2, -1, 0, 0.5, 0.6, -3])
    examples = logistic.Examples(rows_of(held, np.ones(2000, np.int64)), holds, generator.random(2000) + 0.5)
    penalties = logistic.Penalties(np.array([0, 1, 2, 4]), np.array([-1, -1, -1, 3]), np.array([0, 0, 0, 1]))
    monkeypatch.setattr(logistic.Penalties, "likeliest", lambda *_: np.array([2.0, 30]))

    def loss(weights):
        penalty = 2 * weights[:3] @ weights[:3] + 30 * (weights[4] - weights[3]) ** 2
        odds = np.exp(held @ weights)
        return (
            penalty / 2 + 0.005 * weights @ weights - examples.weights @ np.log(np.where(holds, odds, 1) / (1 + odds))
        )

    assert logistic.regressed(examples, penalties, np.zeros(6), 2) == pytest.approx(
        optimize.minimize(loss, np.zeros(6)).x, abs=2e-3
    )
