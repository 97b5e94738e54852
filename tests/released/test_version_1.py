"""What the first release stored opens whole. `write_fixtures.py` made these files with it."""

import base64
import csv
import json
from collections import defaultdict
from pathlib import Path

import oracle
import pyarrow.parquet as pq
import pytest
from helpers import in_order, itemsets_in, rules_in
from servers import OwnRedis

import kavosh

FOLDER = Path(__file__).with_name("version-1")
BASKETS = [json.loads(line) for line in (FOLDER / "baskets.jsonl").read_text(encoding="utf-8").splitlines()]
RULES = oracle.rules(BASKETS, min_count=6, absent=1, prune=True)


def baskets_of_log(day):
    """As that release read a log: keys by their text, and every row a purchase."""
    baskets = defaultdict(set)
    for row in csv.DictReader((FOLDER / f"{day}.csv").read_text().splitlines()):
        baskets[row["order"]].add(row["item"])
    return list(baskets.values())


@pytest.mark.parametrize("extension", ["parquet", "csv", "jsonl", "xlsx"])
def test_results(extension):
    rules = kavosh.load(FOLDER / f"rules.{extension}")
    assert rules_in(rules) == RULES
    assert [row["prospects"] for row in in_order(rules)] == [rule.antecedent_count - rule.count for rule in RULES]
    assert itemsets_in(kavosh.load(FOLDER / f"itemsets.{extension}")) == oracle.itemsets(BASKETS, 3)
    stored, fresh = (
        [(str(row["basket"]), row["item"], row["because"], row["because_absent"]) for row in offers]
        for offers in (kavosh.load(FOLDER / f"offers.{extension}"), kavosh.recommend(BASKETS, rules, n=1))
    )
    assert stored == fresh != []


@pytest.mark.parametrize("runner", ["embedded", "inline"])
def test_stored_baskets_and_a_new_batch_like_them(runner, tmp_path):
    assert itemsets_in(kavosh.mine_itemsets(FOLDER / "baskets.kavosh", min_count=1, runner=runner)) == oracle.itemsets(
        BASKETS, 1
    )
    kavosh.read(FOLDER / "tuesday.csv", like=FOLDER / "monday.kavosh").write(tmp_path / "tuesday.kavosh")
    both = kavosh.mine_itemsets(
        [FOLDER / "monday.kavosh", tmp_path / "tuesday.kavosh"], min_count=1, disjoint=True, runner=runner
    )
    assert itemsets_in(both) == oracle.itemsets(baskets_of_log("monday") + baskets_of_log("tuesday"), 1)


def test_a_tables_bins():
    stored, rules = kavosh.read(FOLDER / "table.kavosh"), kavosh.load(FOLDER / "churn.parquet")
    assert stored.item_counts() == kavosh.read(FOLDER / "table.csv", like=FOLDER / "table.kavosh").item_counts()
    assert rules_in(rules) == rules_in(kavosh.mine_rules(stored, target="churn=yes", min_count=3))
    assert any("age" in row["because"][0] for row in kavosh.recommend(FOLDER / "table.csv", rules))


def test_redis(tmp_path):
    with OwnRedis(tmp_path, "--appendonly", "yes") as server:
        for key, fields in json.loads((FOLDER / "redis.json").read_text()).items():
            server.client.hset(key, mapping={field: base64.b64decode(value) for field, value in fields.items()})
        name, expected = f"{server.url}/shop", baskets_of_log("monday")
        assert rules_in(kavosh.load(name)) == RULES
        assert (
            kavosh.load(name).recommend(["tea"]).items == kavosh.load(FOLDER / "rules.parquet").recommend(["tea"]).items
        )
        assert itemsets_in(kavosh.mine_itemsets(name, min_count=1)) == oracle.itemsets(expected, 1)
        adding = {"basket": "order", "item": "item", "reducer_store": name, "min_count": 1, "disjoint": True}
        assert itemsets_in(kavosh.mine_itemsets(FOLDER / "monday.csv", **adding)) == oracle.itemsets(expected, 1)
        expected += baskets_of_log("tuesday")
        assert itemsets_in(kavosh.mine_itemsets(FOLDER / "tuesday.csv", **adding)) == oracle.itemsets(expected, 1)


def test_an_old_recipe_keeps_its_reading_in_rules_and_only_a_new_one_is_stamped_2(tmp_path):
    old, new = kavosh.read(FOLDER / "monday.kavosh"), kavosh.read(FOLDER / "monday.csv", basket="order", item="item")
    assert len(new) < len(old) == len(baskets_of_log("monday"))
    for baskets, version in ((old, 1), (new, 2)):
        kavosh.mine_rules(baskets, min_count=1).write(tmp_path / "rules.parquet")
        assert json.loads(pq.read_metadata(tmp_path / "rules.parquet").metadata[b"kavosh"])["version"] == version
        counted = kavosh.count(FOLDER / "monday.csv", kavosh.load(tmp_path / "rules.parquet"))
        assert counted.parameters["baskets"] == len(baskets)
