"""The baselines for offers: best-sellers, item kNN, and EASE (Steck 2019), each tuned on a validation split.

Baskets are a sparse matrix, with the commonest items in the first columns.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

# EASE inverts a matrix of this size for each value that it tries.
KNOWN_ITEMS, OFFERS, MOST_VALIDATED = 4096, 3, 10_000
PENALTIES = (3, 10, 30, 100, 300, 1000)
# The power of the known item's count that a pair's count is divided by, and what is added to that.
NEIGHBOURHOODS = ((0.5, 0), (0.5, 30), (0.75, 5), (0.75, 100), (1, 0), (1, 30))

type Ways = Callable[[np.ndarray], list[Callable[[], np.ndarray]]]


class Trials(NamedTuple):
    carts: Any
    wanted: Any


def hide_one(baskets: Any, generator: np.random.Generator) -> Trials:
    carts = baskets[np.diff(baskets.indptr) > 1]
    places = carts.indptr[:-1] + generator.integers(np.diff(carts.indptr))
    size = carts.shape[0]
    wanted = sparse.csr_array((np.ones(size, np.float32), carts.indices[places], np.arange(size + 1)), carts.shape)
    return Trials(carts - wanted, wanted)


def hits_among(offered: np.ndarray, trials: Trials) -> np.ndarray:
    rows = np.arange(len(offered)).repeat(offered.shape[1])
    return (trials.wanted[rows, offered.ravel()].reshape(offered.shape) > 0).any(axis=1)


def hits(weights: np.ndarray | None, counts: np.ndarray, trials: Trials) -> np.ndarray:
    """The better seller wins a tie."""

    def offered() -> Iterator[np.ndarray]:
        for first in range(0, trials.carts.shape[0], 2000):
            carts = trials.carts[first : first + 2000, : len(counts)]
            scores = np.zeros(carts.shape, np.float32) if weights is None else carts @ weights
            scores += (1e-5 * counts / counts.max()).astype(np.float32)
            scores[carts.nonzero()] = -np.inf
            yield np.argpartition(-scores, OFFERS - 1)[:, :OFFERS]

    return hits_among(np.concatenate(list(offered())), trials)


def ease(together: np.ndarray) -> list[Callable[[], np.ndarray]]:
    def weights(penalty: float) -> np.ndarray:
        inverse = np.linalg.inv(together + penalty * np.identity(len(together), np.float32))
        inverse /= -inverse.diagonal()
        np.fill_diagonal(inverse, 0)
        return inverse

    return [partial(weights, each) for each in PENALTIES]


def item_knn(together: np.ndarray) -> list[Callable[[], np.ndarray]]:
    def weights(power: float, shrink: float) -> np.ndarray:
        counts = np.maximum(together.diagonal(), 1)
        return together / (np.outer(counts**power, counts ** (1 - power)) + shrink)

    return [partial(weights, *each) for each in NEIGHBOURHOODS]


def pair_counts(baskets: Any) -> np.ndarray:
    known = baskets[:, :KNOWN_ITEMS]
    return (known.T @ known).toarray()


def tuned(ways: Ways, inner: Any, validation: Trials, training: Any) -> np.ndarray:
    """The weights for all the training baskets, in the way that did best after learning from the inner ones."""
    together = pair_counts(inner)
    rates = [hits(way(), together.diagonal(), validation).mean() for way in ways(together)]
    return ways(pair_counts(training))[int(np.argmax(rates))]()


def validation_split(training: Any, generator: np.random.Generator) -> tuple[Any, Trials]:
    is_held_out = generator.random(training.shape[0]) < min(0.2, MOST_VALIDATED / training.shape[0])
    return training[~is_held_out], hide_one(training[is_held_out], generator)
