"""`compare` and `substitutes`: against brute force, on planted findings, and on shuffled baskets."""

import math
import random
from collections import Counter
from fractions import Fraction
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from helpers import run_cli
from scipy import stats

import kavosh
from kavosh.chance.basket_sizes import SizeModel
from kavosh.chance.exact_tests import log_tails_of_odds_ratios

AS_LOG = {"basket": "order", "item": "item"}
RUNNERS = [{}, {"runner": "inline", "nodes": 2, "mrjob_args": ["-Dmapreduce.job.maps=3"]}]


def drawn(rng, size, items=14, sizes=(1, 1, 1, 2, 3, 6)):
    """Skewed items that have nothing to do with each other."""
    shares = 1 / np.arange(2, items + 2)
    return [set(np.argsort(rng.exponential(1 / shares))[: rng.choice(sizes)].tolist()) for _ in range(size)]


def shuffled(baskets, seed):
    """Two baskets at a time deal out again the items that only one has, so that sizes and counts stay."""
    rng, baskets = random.Random(seed), list(baskets)
    for _ in range(5 * len(baskets)):
        this, that = rng.sample(range(len(baskets)), 2)
        shared, free = baskets[this] & baskets[that], sorted(baskets[this] ^ baskets[that])
        own = set(rng.sample(free, len(baskets[this] - shared)))
        baskets[this], baskets[that] = shared | own, shared | set(free) - own
    return baskets


def log_of(a, b=()):
    rows = [(order, item, order < len(a)) for order, basket in enumerate([*a, *b]) for item in basket]
    return pd.DataFrame(rows, columns=["order", "item", "is_a"])


def by_enumeration(baskets, items):
    """The expected count of each pair, from every set of every size that there is."""
    sizes, counts = (
        Counter(map(len, baskets)),
        np.array([sum(item in each for each in baskets) for item in range(items)]),
    )
    sets = {
        size: np.array([np.isin(range(items), each) for each in combinations(range(items), size)], float)
        for size in sizes
    }
    log_odds = np.zeros(items)
    for _ in range(400):
        chances = {size: np.exp(rows @ log_odds) for size, rows in sets.items()}
        together = sum(sizes[size] * sets[size].T * (own / own.sum()) @ sets[size] for size, own in chances.items())
        log_odds += np.log(np.maximum(counts, 1e-9) / together.diagonal())
    return together


@pytest.mark.parametrize("sizes", [(1,), (2,), (1, 1, 2, 5), (6, 7, 8), (0, 3)])
def test_expected_counts_are_those_of_every_possible_basket(sizes):
    baskets = drawn(np.random.default_rng(0), 300, 8, sizes)
    baskets += [{{6: 7, 7: 6}.get(item, item) for item in basket} for basket in baskets]  # Two get equal counts.
    counts = np.bincount([item for basket in baskets for item in basket])
    these, those = np.triu_indices(8, 1)
    model = SizeModel.of(counts, np.bincount(list(map(len, baskets))))
    assert model.expected(these, those) == pytest.approx(by_enumeration(baskets, 8)[these, those], abs=0.02)


def test_expected_counts_add_up_with_long_baskets_and_an_item_in_all():
    rng = np.random.default_rng(0)
    baskets = [basket | {300} for basket in drawn(rng, 500, 300, (1, 2, 30, 200))]
    counts = np.bincount([item for basket in baskets for item in basket])
    these, those = np.triu_indices(301, 1)
    expected = SizeModel.of(counts, np.bincount(list(map(len, baskets)))).expected(these, those)
    assert expected.sum() == pytest.approx(sum(math.comb(len(basket), 2) for basket in baskets), rel=1e-3)
    assert expected[those == 300] == pytest.approx(counts[:300], rel=1e-3)


@pytest.mark.parametrize("where", RUNNERS)
@pytest.mark.parametrize("seed", range(4))
def test_substitutes_equal_brute_force(seed, where):
    rng, within = np.random.default_rng(seed), seed % 2
    baskets = [each - {2} if 0 in each else each for each in drawn(rng, 900, 8)]
    baskets = [each - {3} if 1 in each and rng.random() < 0.95 else each for each in baskets]
    together, counts = by_enumeration(baskets, 8), Counter(item for basket in baskets for item in basket)
    classes = ([each for each in baskets if len(each) in sizes] for sizes in ((2,), (3,), (4, 5), (6,)))
    lesser = np.minimum(together, sum(by_enumeration(own, 8) for own in classes))
    pairs = [(a, b) for a, b in combinations(range(8), 2) if not within or a % 2 == b % 2]
    pairs, expected = [pair for pair in pairs if together[pair] >= math.log(len(pairs) / 0.05)], []
    for pair in pairs:
        count, tries = sum(set(pair) <= each for each in baskets), min(map(counts.get, pair))
        if (p := stats.binom.cdf(count, tries, lesser[pair] / tries) * len(pairs)) <= 0.05:
            expected.append((p, list(pair), count, lesser[pair]))
    log = log_of(baskets).assign(kind=lambda rows: rows["item"] % 2)
    found = kavosh.substitutes(log, **AS_LOG, within="kind" if within else None, **where)
    assert [(row["items"], row.count) for row in found] == [each[1:3] for each in sorted(expected)]
    assert [(row.p, row.expected) for row in found] == [
        pytest.approx((each[0], each[3]), rel=0.05) for each in sorted(expected)
    ]
    assert sorted(row["items"] for row in found[:2]) == [[0, 2], [1, 3]]


def tails_by_hand(a, b, ratio=1):
    def ways(count, table):
        return math.comb(table[2], count) * math.comb(table[3] - table[2], table[1] - count) if count <= table[1] else 0

    pooled = a[0] + b[0]
    terms = [ways(x, a) * ways(pooled - x, b) * Fraction(ratio) ** x for x in range(pooled + 1)]
    return float(sum(terms[: a[0] + 1]) / Fraction(sum(terms))), float(sum(terms[a[0] :]) / Fraction(sum(terms)))


def table_of(baskets, antecedent, consequent):
    sides = (antecedent | consequent, antecedent, consequent, set())
    return [sum(side <= basket for basket in baskets) for side in sides]


@pytest.mark.parametrize("seed", range(20))
def test_the_exact_test_of_two_odds_ratios(seed):
    rng, ratio = np.random.default_rng(seed), [1, 0.25][seed % 2]
    a, b = (
        table_of(drawn(rng, size, 3, sizes), {0}, {1}) for size, sizes in ((8 + 9 * seed, (0, 1, 2, 3)), (200, (1, 2)))
    )
    found = np.exp(log_tails_of_odds_ratios(np.array([a]), np.array([b]), np.array([float(ratio)])))
    assert found[0] == pytest.approx(tails_by_hand(a, b, ratio), rel=1e-9)


@pytest.mark.parametrize("where", RUNNERS)
@pytest.mark.parametrize("seed", range(3))
def test_differences_equal_brute_force(seed, where):
    rng = np.random.default_rng(seed)
    a = [each | {4} if 1 in each and rng.random() < 0.8 else each for each in drawn(rng, 400, 7)]
    b = [each | {2} if 5 in each and rng.random() < 0.7 else each for each in drawn(rng, 700, 7)]
    counts, by_chance = (
        Counter(item for basket in a + b for item in basket),
        [by_enumeration(side, 7) for side in (a, b)],
    )
    pairs = [sorted(pair, key=lambda item: (counts[item], item)) for pair in combinations(range(7), 2)]
    pairs, expected = [(x, y) for x, y in pairs if table_of(a + b, {x}, {y})[0] >= 10], []
    for x, y in pairs:
        tables = [table_of(side, {x}, {y}) for side in (a, b)]
        odds = [
            (k := each[x, y]) * (n - first - second + k) / (first - k) / (second - k)
            for each, (_, first, second, n) in zip(by_chance, tables, strict=True)
        ]
        tails = np.maximum(tails_by_hand(*tables), tails_by_hand(*tables, round(odds[0] / odds[1], 4)))
        if (p := 2 * tails.min() * len(pairs)) <= 0.05:
            expected.append((p, [x], [y], *(table[place] for place in (0, 1) for table in tables)))
    found = list(kavosh.compare(log_of(a, b), **AS_LOG, split="is_a", **where))
    assert [tuple(row.values())[:6] for row in found] == [each[1:] for each in sorted(expected)]
    assert [row.p for row in found] == pytest.approx([each[0] for each in sorted(expected)], rel=0.02)
    assert {frozenset(row.antecedent + row.consequent) for row in found[:2]} == {frozenset({1, 4}), frozenset({2, 5})}
    row = found[0]
    assert row.lift_b == pytest.approx(
        row.count_b / row.antecedent_count_b * len(b) / table_of(b, set(), set(row.consequent))[0]
    )


def test_an_item_that_merely_sells_more_flags_nothing():
    rng, shares = np.random.default_rng(0), np.linspace(0.05, 0.4, 10)
    a, b = rng.random((20_000, 10)) < shares, rng.random((20_000, 10)) < [0.6, *shares[1:]]
    table = pd.DataFrame(np.vstack([a, b]), columns=list("abcdefghij")).assign(year=np.repeat([2023, 2024], 20_000))
    found = kavosh.compare(table, split="year = 2024")
    assert (len(found), "Compared 45 rules" in found.summary) == (0, True)


@pytest.mark.slow
def test_shuffled_baskets_seldom_show_anything():
    """Most baskets hold one item, and one side has far larger ones too."""
    rng, found = np.random.default_rng(0), Counter()
    a, b = drawn(rng, 1000, sizes=(1, 1, 1, 2, 3)), drawn(rng, 1500, sizes=(1, 1, 1, 2, 9))
    for seed in range(100):
        log = log_of((mixed := shuffled(a + b, seed))[:1000], mixed[1000:])
        found.update(
            compare=len(kavosh.compare(log, **AS_LOG, split="is_a")) > 0,
            substitutes=len(kavosh.substitutes(log, **AS_LOG)) > 0,
        )
    assert max(found.values()) <= 10


@pytest.mark.parametrize("where", RUNNERS)
@pytest.mark.parametrize(
    ("split", "message"),
    [
        ("item < 2", "Basket '.*' has rows on both sides of --split"),
        ("item < 0", "No basket meets"),
        ("true", "Every basket meets"),
        (None, "Say which rows"),
    ],
)
def test_a_split_must_divide_the_baskets(split, message, where):
    with pytest.raises(kavosh.KavoshError, match=message):
        kavosh.compare(log_of([{0, 1}, {1, 2}]), **AS_LOG, split=split, **where)


@pytest.mark.parametrize("extension", ["csv", "parquet", "jsonl", "xlsx"])
@pytest.mark.slow
def test_both_are_written_with_labels_and_load_again(tmp_path, extension):
    log = log_of([{0, 1}, {2, 3}] * 30, [{0, 3}, {1, 2}] * 30).assign(
        name=lambda rows: rows["item"].map("abcd".__getitem__)
    )
    log.to_csv(tmp_path / "log.csv", index=False)
    for command, options in (("compare", {"split": "is_a = 'True'"}), ("substitutes", {})):
        asked = AS_LOG | options | {"label": "name", "top": 2}
        run = run_cli(
            command,
            tmp_path / "log.csv",
            *(f"--{name}={value}" for name, value in asked.items()),
            "-o",
            tmp_path / f"found.{extension}",
        )
        assert run.returncode == 0, run.stderr
        loaded, expected = (
            kavosh.load(tmp_path / f"found.{extension}"),
            getattr(kavosh, command)(tmp_path / "log.csv", **asked),
        )
        assert (type(loaded), len(loaded)) == (type(expected), 2)
        pd.testing.assert_frame_equal(loaded.to_pandas(), expected.to_pandas())
