"""Fisher's exact test, one-sided, as a logarithm: p-values of real rules lie far below the least float."""

import math

import numpy as np

from kavosh.kernels.jit import inlined, kernel
from kavosh.kernels.types import Floats, Ints


def log_p_values(both: Ints, antecedent: Ints, consequent: Ints, total: int) -> Floats:
    """The chance that independent sides would meet in `both` baskets or more."""
    out = np.empty(len(both))
    k, a, c = (np.array(counts, np.float64) for counts in (both, antecedent, consequent))
    _log_p_values(k, a, c, float(total), out)
    return out


@kernel
def _log_p_values(both: Floats, antecedent: Floats, consequent: Floats, total: float, out: Floats) -> None:
    for rule in range(len(both)):
        k, a, c = both[rule], antecedent[rule], consequent[rule]
        if k * total > a * c:
            out[rule] = log_upper_tail(k, a, c, total)
        elif k <= max(0.0, a + c - total):
            out[rule] = 0.0
        else:
            # Terms only shrink away from the mean, so sum the other tail: the baskets without the consequent.
            out[rule] = math.log1p(-math.exp(log_upper_tail(a - k + 1, a, total - c, total)))


@inlined
def log_upper_tail(k: float, a: float, c: float, total: float) -> float:
    first = log_choose(c, k) + log_choose(total - c, a - k) - log_choose(total, a)
    term = terms = 1.0
    while term > 1e-17 * terms:
        term *= (a - k) * (c - k) / ((k + 1) * (total - a - c + k + 1))
        terms += term
        k += 1
    return min(first + math.log(terms), 0.0)


@inlined
def log_choose(n: float, k: float) -> float:
    return math.lgamma(n + 1) - math.lgamma(k + 1) - math.lgamma(n - k + 1)
