"""Seeded random data and options, with the oracle's rows in the oracle's order."""

import random
from collections import Counter
from itertools import combinations

import oracle
import pytest
from helpers import as_weighted_table, itemsets_in, random_baskets, random_question, rules_in

import kavosh
from kavosh.mining import families
from kavosh.mining.planning import partitioned
from kavosh.mining.search import threads
from kavosh.mining.topk import search as top_search
from kavosh.runners import embedded
from kavosh.stages.mine_patterns import MINE_PATTERNS, findings_in


@pytest.mark.parametrize("seed", range(400))
def test_itemsets_under_any_options(seed):
    baskets, options = random_question(seed, "itemsets")
    found = kavosh.mine_itemsets(baskets, threads=1 + seed % 3, **options)
    assert itemsets_in(found) == oracle.itemsets(baskets, **options), options


@pytest.mark.parametrize("seed", range(800))
def test_rules_under_any_options(seed):
    baskets, options = random_question(seed, "rules")
    found = kavosh.mine_rules(baskets, threads=1 + seed % 3, **options)
    assert rules_in(found) == oracle.rules(baskets, **options), options


@pytest.mark.parametrize("seed", range(1000, 1300))
def test_any_number_of_rule_nodes(seed, monkeypatch):
    """Each node sees only the rows that are routed to it, as in a job."""

    def search_on_nodes(space, baskets, consume):
        task = embedded.EmbeddedTask(space.question.options, embedded.HeldBaskets(baskets, consume), {})
        task.partitioning = partitioned(space, 2 + seed % 4)
        sent = list(MINE_PATTERNS.map(task))
        shares = (iter([message for to, message in sent if to == node]) for node in range(task.partitioning.nodes))
        return findings_in(found for share in enumerate(shares) for found in MINE_PATTERNS.reduce(task, *share))

    monkeypatch.setattr(embedded, "search", search_on_nodes)
    baskets, options = random_question(seed, "rules")
    assert rules_in(kavosh.mine_rules(baskets, **options)) == oracle.rules(baskets, **options), options
    baskets, options = random_question(seed, "itemsets")
    assert itemsets_in(kavosh.mine_itemsets(baskets, **options)) == oracle.itemsets(baskets, **options), options


@pytest.mark.parametrize("items", [15, 16, 17, 63, 64, 65, 127, 128, 129, 300])
@pytest.mark.parametrize("kind", ["all", "closed", "maximal", "generators"])
def test_item_counts_around_each_width(items, kind):
    rng = random.Random(items)
    baskets = [rng.sample(range(items), rng.randint(1, 5)) for _ in range(150)]
    baskets = [[f"i{item}" for item in basket] for basket in baskets + [[item] for item in range(items)] * 2]
    assert itemsets_in(kavosh.mine_itemsets(baskets, min_count=2, kind=kind)) == oracle.itemsets(baskets, 2, kind=kind)


@pytest.mark.parametrize("items", [2**15, 2**15 + 1])
def test_more_items_than_sixteen_bits_can_number(items):
    baskets = [[f"i{item}", f"i{(item + 1) % items}"] for item in range(items)]
    found = kavosh.mine_itemsets(baskets, min_count=1)
    expected = {frozenset(basket): 1 for basket in baskets} | {frozenset(basket[:1]): 2 for basket in baskets}
    assert dict(itemsets_in(found)) == expected


@pytest.mark.parametrize("rows", [63, 64, 65, 511, 513, 4000])
@pytest.mark.parametrize("heaviest", [1, 3, 2**40])
def test_row_counts_around_each_width_with_any_weights(rows, heaviest):
    """Weights this large also overflow every product of two counts."""
    rng = random.Random(rows)
    keys = rng.sample(range(1, 2**12), rows)
    weights = Counter({frozenset(f"i{b}" for b in range(12) if key >> b & 1): rng.randint(1, heaviest) for key in keys})
    table = as_weighted_table(weights)
    found = kavosh.mine_itemsets(table, weight="n", min_support=0.1)
    assert itemsets_in(found) == oracle.itemsets(weights, min_support=0.1)


@pytest.mark.parametrize("seed", range(2000, 2150))
def test_rules_when_products_of_counts_overflow(seed):
    baskets, options = random_question(seed, "rules")
    options.pop("alpha", None)
    rng = random.Random(seed)
    weights = Counter({basket: n * 10**13 + rng.randint(0, 1) for basket, n in oracle.weighted(baskets).items()})
    found = kavosh.mine_rules(as_weighted_table(weights), weight="n", **options)
    assert rules_in(found) == oracle.rules(weights, **options), options


@pytest.mark.parametrize("seed", range(6))
def test_wide_sparse_data_where_branches_stay_on_rows(seed):
    rng = random.Random(seed)
    names = [f"i{number}" for number in range(400)]
    skew = [1 / (rank + 3) for rank in range(400)]
    baskets = [set(rng.choices(names, skew, k=rng.randint(1, 6))) for _ in range(600)]
    counts = oracle.frequent(baskets, 2)
    assert dict(itemsets_in(kavosh.mine_itemsets(baskets, min_count=2))) == counts
    expected = {(s - {y}, y, n) for s, n in counts.items() for y in s if len(s) > 1 and 2 * n >= counts[s - {y}]}
    found = rules_in(kavosh.mine_rules(baskets, min_count=2, min_confidence=0.5))
    assert {(r.present, *r.consequent, r.count) for r in found} == expected
    assert len(found) == len(expected)


def test_families_too_large_for_one_chunk(monkeypatch):
    monkeypatch.setattr(families, "ITEMS_PER_CHUNK", 40)
    baskets = random_baskets(random.Random(1), 6, 10) + [[f"i{number}" for number in range(8)]] * 2
    assert itemsets_in(kavosh.mine_itemsets(baskets, min_count=2)) == oracle.itemsets(baskets, 2)
    assert rules_in(kavosh.mine_rules(baskets, min_count=2, max_length=6)) == oracle.rules(baskets, 2, max_length=6)


@pytest.mark.parametrize("seed", range(40))
def test_top_k_from_a_guessed_threshold(seed, monkeypatch):
    monkeypatch.setattr(top_search, "LEAST_WORTH_GUESSING", 0)
    monkeypatch.setattr(top_search, "FIRST_RANK", 1)
    baskets = random_baskets(random.Random(seed), 7, 80)
    asked = {"top": 30 + seed, "min_length": 1 + seed % 3}
    for kind in ("all", "closed"):
        assert itemsets_in(kavosh.mine_itemsets(baskets, kind=kind, **asked)) == oracle.itemsets(
            baskets, kind=kind, **asked
        )
    asked |= {"by": "count", "prune": False, "absent": seed % 2, "max_consequent": 1 + seed // 30}
    assert rules_in(kavosh.mine_rules(baskets, **asked)) == oracle.rules(baskets, **asked)


@pytest.mark.parametrize("seed", range(4000, 4400))
def test_top_k_when_the_threshold_rises_after_every_mask(seed, monkeypatch):
    """Which is when a threshold most often rests on a rule that a later one outdoes."""
    monkeypatch.setattr(threads, "SMALLEST_BATCH", 1)
    monkeypatch.setattr(top_search, "DENSE_ITEMS", 0 if seed % 3 else 99)
    command = "rules" if seed % 4 else "itemsets"
    baskets, options = random_question(seed, command)
    options |= {"top": 1 + seed % 7} | ({"prune": seed % 8 != 1} if seed % 4 else {"top_levels": None})
    where = {"runner": "inline", "nodes": 2} if seed % 10 == 1 else {}
    found = getattr(kavosh, f"mine_{command}")(baskets, **options, **where)
    assert (rules_in if seed % 4 else itemsets_in)(found) == getattr(oracle, command)(baskets, **options), options


@pytest.mark.parametrize("items", [12, 63, 64, 65, 66, 90])
@pytest.mark.parametrize("options", [{}, {"runner": "inline", "nodes": 3}], ids=["embedded", "job"])
def test_many_rows_on_either_side_of_one_word_of_items(items, options):
    """Enough rows to be merged as words or as lists, and for the mappers to give up on merging."""
    rng = random.Random(items)
    baskets = [rng.sample(range(items), 4) for _ in range(40_000)]
    counts = Counter(frozenset(part) for basket in baskets for size in (1, 2, 3) for part in combinations(basket, size))
    found = kavosh.mine_itemsets(baskets, min_count=2, max_length=3, threads=1, **options)
    assert dict(itemsets_in(found)) == {itemset: count for itemset, count in counts.items() if count >= 2}


@pytest.mark.parametrize("seed", range(9000, 9080))
def test_a_tables_absences_never_restate_a_column(seed):
    rng = random.Random(seed)
    values = {"plan": "abc", "churn": "yn", "town": ["p", "q", None], "age": "jk"}
    rows = [{name: rng.choice(known) for name, known in values.items()} for _ in range(rng.choice([12, 60]))]
    rows = [row | {"age": "j"} if row["plan"] == "a" else row for row in rows]
    options = {
        "absent": rng.choice([1, 2]),
        "target": rng.choice([[], ["churn=y"], ["churn=y", "churn=n", "plan=a"]]),
        "prune": rng.choice([True, False]),
        "max_length": rng.choice([3, 4]),
        "max_consequent": rng.choice([1, 1, 2]),
        **rng.choice([{"min_count": 2}, {"top": 5}, {"min_count": 2, "top": 3, "per_consequent": True}]),
    }
    baskets = [[f"{name}={value}" for name, value in row.items() if value] for row in rows]
    options["target"] = [item for item in options["target"] if any(item in basket for basket in baskets)]
    found = kavosh.mine_rules(rows, layout="table", **options, **[{}, {"runner": "inline", "nodes": 3}][seed % 2])
    assert rules_in(found) == oracle.rules(baskets, is_table=True, **options), options


@pytest.mark.parametrize("seed", range(9100, 9140))
def test_the_best_rules_of_more_baskets_than_64_bits_can_square(seed):
    rng = random.Random(seed)
    weights = Counter(
        {frozenset(basket): rng.randrange(1, 2 ** rng.choice([3, 35, 45])) for basket in random_baskets(rng, 6, 30)}
    )
    options = {"top": rng.choice([1, 5, 40]), "per_consequent": rng.random() < 0.3, "prune": rng.random() < 0.5}
    found = kavosh.mine_rules(as_weighted_table(weights), weight="n", **options)
    assert rules_in(found) == oracle.rules(weights, **options), options
