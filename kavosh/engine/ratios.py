"""Exact comparison of ratios of counts, whose products overflow 64 bits."""

import numpy as np

from kavosh.engine.jit import inlined, kernel
from kavosh.engine.types import Floats, Ints


@inlined
def cross_difference(a: int, b: int, c: int, d: int) -> float:
    """a*b - c*d for factors up to 2**53. The sign is always right, and so are the first 53 bits of a small
    difference."""
    rough = float(a) * float(b) - float(c) * float(d)
    if abs(rough) >= 2.0**62:
        return rough
    # Both products may wrap around, but their difference fits, so it comes out exact.
    return float(np.int64(np.uint64(a) * np.uint64(b) - np.uint64(c) * np.uint64(d)))


@kernel
def excess_over_chance(both: Ints, antecedent: Ints, consequent: Ints, total: int, excess: Floats) -> None:
    """Fill `excess` with both*total - antecedent*consequent, which is zero for independent sides."""
    for rule in range(len(both)):
        excess[rule] = cross_difference(both[rule], total, antecedent[rule], consequent[rule])
