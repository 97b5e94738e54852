"""The measures of a rule. This one table feeds the results, the help and the docs.

Formulas work on whole numpy arrays, through a `Table`, so this module needs no heavy import of its own.
"""

from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

# The normal quantile of a one-sided 95% bound.
Z = 1.6448536269514722


class Table(Protocol):
    """The contingency tables of some rules, under the names that the formulas use."""

    n: float
    a: Any
    c: Any
    k: Any

    @property
    def excess(self) -> Any:
        """k n - a c, which is exactly 0 for independent sides."""

    def ratio(self, numerator: Any, denominator: Any, undefined: float = 0.0) -> Any: ...
    def larger(self, this: Any, that: Any) -> Any: ...
    def fisher_p(self) -> Any: ...


class Measure(NamedTuple):
    name: str
    formula: str
    meaning: str
    compute: Callable[[Table], Any]
    is_better_when_lower: bool = False


INFINITE = float("inf")


def wilson_lower_bound(t: Table) -> Any:
    return (t.k + Z * Z / 2 - Z * (t.k * (t.a - t.k) / t.a + Z * Z / 4) ** 0.5) / (t.a + Z * Z)


STANDARD = (
    Measure("support", "k / n", "Share of the baskets that hold both sides.", lambda t: t.k / t.n),
    Measure("confidence", "k / a", "How often the antecedent brings the consequent.", lambda t: t.k / t.a),
    Measure("lift", "k n / (a c)", "Times more often than by chance.", lambda t: t.k * t.n / (t.a * t.c)),
    Measure(
        "leverage",
        "k / n - a c / n²",
        "Share of the baskets beyond chance.",
        lambda t: t.excess / (t.n * t.n),
    ),
    Measure(
        "conviction",
        "a (n - c) / (n (a - k))",
        "Times less often wrong than by chance. Infinite at confidence 1.",
        lambda t: t.ratio(t.a * (t.n - t.c), t.n * (t.a - t.k), INFINITE) * (t.a > 0),
    ),
)

EXTRA = (
    Measure("antecedent_support", "a / n", "Share that holds the antecedent.", lambda t: t.a / t.n),
    Measure("consequent_support", "c / n", "Share that holds the consequent.", lambda t: t.c / t.n),
    Measure("representativity", "1", "Share with no missing value, which is all of them.", lambda t: t.k**0),
    Measure(
        "zhangs_metric",
        "(k n - a c) / max(k (n - a), a (c - k))",
        "From -1, never together, to 1, only together.",
        lambda t: t.ratio(t.excess, t.larger(t.k * (t.n - t.a), t.a * (t.c - t.k))),
    ),
    Measure("jaccard", "k / (a + c - k)", "Both sides, of either.", lambda t: t.k / (t.a + t.c - t.k)),
    Measure(
        "certainty",
        "(k n - a c) / (a (n - c))",
        "How much of the doubt about the consequent goes.",
        lambda t: t.ratio(t.excess, t.a * (t.n - t.c)),
    ),
    Measure(
        "kulczynski",
        "(k / a + k / c) / 2",
        "Mean confidence of both ways.",
        lambda t: (t.k / t.a + t.k / t.c) / 2,
    ),
    Measure(
        "odds_ratio",
        "k (n - a - c + k) / ((a - k) (c - k))",
        "Odds of the consequent with the antecedent, over those without. Infinite if the divisor is 0.",
        lambda t: t.ratio(t.k * (t.n - t.a - t.c + t.k), (t.a - t.k) * (t.c - t.k), INFINITE),
    ),
    Measure(
        "kappa",
        "2 (k n - a c) / (a (n - c) + c (n - a))",
        "Cohen's agreement beyond chance.",
        lambda t: t.ratio(2 * t.excess, t.a * (t.n - t.c) + t.c * (t.n - t.a)),
    ),
    Measure("cosine", "k / √(a c)", "Geometric mean confidence of both ways.", lambda t: t.k / (t.a * t.c) ** 0.5),
    Measure(
        "chi_square",
        "n (k n - a c)² / (a c (n - a) (n - c))",
        "Pearson's statistic, without continuity correction.",
        lambda t: t.ratio(t.n * t.excess**2, t.a * t.c * (t.n - t.a) * (t.n - t.c)),
    ),
    Measure(
        "fisher_p",
        "P(K ≥ k), hypergeometric",
        "Fisher's one-sided p-value, not corrected for the number of rules.",
        lambda t: t.fisher_p(),
        is_better_when_lower=True,
    ),
    Measure(
        "confidence_lower",
        "Wilson's score bound",
        "The confidence that the data vouch for, at 95% one-sided.",
        wilson_lower_bound,
    ),
    Measure(
        "prospects",
        "a - k",
        "Baskets with the antecedent that lack the consequent.",
        lambda t: (t.a - t.k).astype("int64"),
    ),
)

BY_NAME = {measure.name: measure for measure in STANDARD + EXTRA}
SHORT_NAMES = {"zhang": "zhangs_metric", "fisher": "fisher_p", "chi2": "chi_square"}
