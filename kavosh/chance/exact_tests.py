"""Exact tests, as logarithms: the p-values of clear findings lie far below the least float."""

import math

import numpy as np

from kavosh.kernels.jit import inlined, kernel
from kavosh.kernels.types import Floats, Ints
from kavosh.results.fisher import log_choose

NEGLIGIBLE, HUGE = 1e-17, 1e100


def log_p_of_so_few(counts: Ints, tries: Ints, expected: Floats) -> Floats:
    """The binomial's lower tail, for counts below those expected."""
    found = np.empty(len(counts))
    _log_lower_tails(
        counts.astype(np.float64), tries.astype(np.float64), np.minimum(expected / tries, 1 - 1e-12), found
    )
    return found


@kernel
def _log_lower_tails(counts: Floats, tries: Floats, chances: Floats, found: Floats) -> None:
    for place, chance in enumerate(chances):
        k, n = counts[place], tries[place]
        first = log_choose(n, k) + k * math.log(chance) + (n - k) * math.log1p(-chance)
        term = terms = 1.0
        while term > NEGLIGIBLE * terms:
            term *= k * (1 - chance) / ((n - k + 1) * chance)
            terms, k = terms + term, k - 1
        found[place] = min(first + math.log(terms), 0.0)


def log_tails_of_odds_ratios(a: Ints, b: Ints, ratios: Floats) -> Floats:
    """Zelen's test, of whether one 2 x 2 table's odds ratio is so many times another's.

    Each of `a` and `b` has a row for each rule: its count, its antecedent's, its consequent's, and the baskets. Given
    all those but how the rule's baskets divide, the two columns are the chances that side a has so few, and so many.
    """
    found = np.empty((len(a), 2))
    _log_tails(np.ascontiguousarray(a, np.float64), np.ascontiguousarray(b, np.float64), ratios, found)
    return found


@kernel
def _log_tails(a: Floats, b: Floats, ratios: Floats, found: Floats) -> None:
    for rule, ratio in enumerate(ratios):
        more, fewer = log_beyond(a[rule], b[rule], ratio), log_beyond(b[rule], a[rule], 1 / ratio)
        larger = max(more, fewer)
        whole = larger + math.log(math.exp(more - larger) + math.exp(fewer - larger) - math.exp(-larger))
        found[rule, 0], found[rule, 1] = fewer - whole, more - whole


@inlined
def log_beyond(gaining: Floats, losing: Floats, ratio: float) -> float:
    """The chance that one side has as many of the rule's baskets or more, over that of just as many."""
    x, y, scale, term, terms = gaining[0], losing[0], 0.0, 1.0, 1.0
    while term > NEGLIGIBLE * terms:
        term *= ratio * (gaining[1] - x) * (gaining[2] - x) / ((x + 1) * (gaining[3] - gaining[1] - gaining[2] + x + 1))
        term *= y * (losing[3] - losing[1] - losing[2] + y) / ((losing[1] - y + 1) * (losing[2] - y + 1))
        x, y, terms = x + 1, y - 1, terms + term
        if terms > HUGE:
            scale, term, terms = scale + math.log(HUGE), term / HUGE, terms / HUGE
    return scale + math.log(terms)
