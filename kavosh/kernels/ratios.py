"""Exact comparison of ratios of counts, whose products overflow 64 bits."""

from fractions import Fraction

from kavosh.kernels.jit import inlined, kernel
from kavosh.kernels.types import MAX_BASKETS, Floats, Ints

DIGIT = 26
LOW = 2**DIGIT - 1


@inlined
def cross_difference(a: int, b: int, c: int, d: int) -> float:
    """a*b - c*d for factors up to 2**53, by long multiplication, and rounded to a float only at the end."""
    low = (a & LOW) * (b & LOW) - (c & LOW) * (d & LOW)
    middle = (a >> DIGIT) * (b & LOW) + (a & LOW) * (b >> DIGIT) + (low >> DIGIT)
    middle -= (c >> DIGIT) * (d & LOW) + (c & LOW) * (d >> DIGIT)
    high = (a >> DIGIT) * (b >> DIGIT) - (c >> DIGIT) * (d >> DIGIT) + (middle >> DIGIT)
    return high * 2.0 ** (2 * DIGIT) + ((middle & LOW) << DIGIT | low & LOW)


@kernel
def excess_over_chance(both: Ints, antecedent: Ints, consequent: Ints, total: int, excess: Floats) -> None:
    """Fill `excess` with both*total - antecedent*consequent, which is zero for independent sides."""
    for rule in range(len(both)):
        excess[rule] = cross_difference(both[rule], total, antecedent[rule], consequent[rule])


def in_64_bits(least: Fraction) -> Fraction:
    """A fraction with small terms that exactly the same confidences reach."""
    if least > 1:
        return Fraction(2)
    nearest = least.limit_denominator(MAX_BASKETS)
    if nearest >= least:
        return nearest
    # Step to the next fraction of the Farey sequence.
    p, q = nearest.as_integer_ratio()
    denominator = -pow(p, -1, q) % q
    denominator += (MAX_BASKETS - denominator) // q * q
    return Fraction((p * denominator + 1) // q, denominator)
