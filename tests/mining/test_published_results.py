"""Figures that others have published for public data sets."""

import csv
from collections import Counter

import pytest
from helpers import in_order, itemsets_in

import kavosh

GROCERIES_RULES = [(0.005, 0.5, 120), (0.001, 0.5, 5668), (0.006, 0.25, 463)]


@pytest.mark.parametrize("name", ["chess", "mushroom", "retail", "T10I4D100K", "connect"])
def test_spmf_counts_of_frequent_and_closed_itemsets(data, name):
    baskets = kavosh.read(data / "fimi" / f"{name}.dat")
    with (data / "fimi" / "counts.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if row["dataset"] == name]
    assert len(baskets) == int(rows[0]["transactions"])
    for row in rows:
        assert len(kavosh.mine_itemsets(baskets, min_count=row["minsup_count"], kind="closed")) == int(row["closed"])
        if row["frequent"]:
            assert len(kavosh.mine_itemsets(baskets, min_support=f"{row['minsup_pct']}%")) == int(row["frequent"])


def test_every_itemset_of_chess_that_spmf_lists(data):
    lines = (data / "fimi" / "chess_2500_itemsets.txt").read_text().splitlines()
    expected = {frozenset(line.split("#SUP:")[0].split()): int(line.split("#SUP:")[1]) for line in lines}
    assert dict(itemsets_in(kavosh.mine_itemsets(data / "fimi" / "chess.dat", min_count=2500))) == expected


@pytest.mark.parametrize(
    ("name", "count", "expected"),
    [
        ("chess", 2557, 226),
        ("chess", 1918, 3323),
        ("chess", 800, 258_547),
        ("mushroom", 1625, 158),
        ("mushroom", 407, 1442),
        ("retail", 89, 3452),
        ("T10I4D100K", 100, 4054),
        ("connect", 60_802, 222),
    ],
)
def test_pyfim_counts_of_maximal_itemsets(data, name, count, expected):
    assert len(kavosh.mine_itemsets(data / "fimi" / f"{name}.dat", min_count=count, kind="maximal")) == expected


@pytest.mark.parametrize(
    ("name", "support", "expected"),
    [
        ("T10I4D100K", "0.6%", 772),
        ("T10I4D100K", "0.7%", 603),
        ("retail", "0.4%", 831),
        ("retail", "0.5%", 580),
        ("mushroom", "30%", 2735),
        ("mushroom", "40%", 565),
        ("chess", "85%", 2669),
        ("chess", "90%", 622),
        ("chess", "40%", 6_439_702),
    ],
)
def test_table_6_of_shfim_and_a_large_result(data, name, support, expected):
    assert len(kavosh.mine_itemsets(data / "fimi" / f"{name}.dat", min_support=support)) == expected


@pytest.mark.parametrize("runner", ["embedded", "inline"])
@pytest.mark.parametrize(
    "name",
    [
        "groceries.csv",
        "groceries - groceries.csv",
        "grocery_basket_int.csv",
        "groceries_noheader.xlsx",
        "GoodsOrder.csv",
    ],
)
def test_arules_rule_counts_however_groceries_is_saved(data, name, runner):
    for support, confidence, expected in GROCERIES_RULES:
        rules = kavosh.mine_rules(data / "real" / name, min_support=support, min_confidence=confidence, runner=runner)
        assert len(rules) == expected
    assert "9,835 baskets, 169 items" in rules.summary


def test_arules_rule_count_on_adult(data):
    path = data / "real" / "adult_baskets.csv.gz"
    assert len(kavosh.mine_rules(path, min_support=0.01, min_confidence=0.6, max_length=10)) == 276_437


@pytest.mark.parametrize(
    ("name", "columns", "baskets", "items", "itemset", "count"),
    [
        ("groceries.csv", {}, 9835, 169, ["whole milk", "other vegetables"], 736),
        ("GoodsOrder.csv", {}, 9835, 169, ["全脂牛奶"], 2513),
        (
            "Groceries_dataset.csv",
            {"basket": "transaction_number,date", "item": "items"},
            14_963,
            167,
            ["whole milk"],
            2363,
        ),
        ("BreadBasket_DMS.csv", {"basket": "Transaction", "item": "Item"}, 9531, 95, ["Coffee"], 4528),
        ("BreadBasket_DMS.csv", {"basket": "transaction", "item": "ITEM"}, 9531, 95, ["Coffee", "Bread"], 852),
        (
            "online_retail.parquet",
            {"basket": "InvoiceNo", "item": "StockCode", "no_quantity": True},
            25_900,
            4070,
            ["22386", "85099B"],
            833,
        ),
        (
            "online_retail_2010-12-01.csv",
            {"basket": "InvoiceNo", "item": "Description", "quantity": False},
            143,
            1343,
            None,
            None,
        ),
        ("basket_analysis.csv", {}, 999, 16, ["Chocolate"], 421),
    ],
)
def test_sizes_and_counts(data, name, columns, baskets, items, itemset, count):
    read = kavosh.read(data / "real" / name, **columns)
    assert (len(read), len(read.item_counts())) == (baskets, items)
    if itemset:
        assert itemsets_in(kavosh.mine_itemsets(read, include=itemset, top=1)) == [(frozenset(itemset), count)]


@pytest.mark.parametrize(
    ("name", "antecedent", "consequent", "count", "of"),
    [
        (
            "Telco-Customer-Churn.csv",
            ["Contract=Month-to-month", "InternetService=Fiber optic"],
            "Churn=Yes",
            1162,
            2128,
        ),
        ("bank.csv", ["poutcome=success"], "y=yes", 83, 129),
        ("mushrooms.csv", ["odor=f"], "type=p", 2160, 2160),
        ("titanic.csv", ["Pclass=1", "Sex=female"], "Survived=1", 91, 94),
    ],
)
def test_tables(data, name, antecedent, consequent, count, of):
    baskets = kavosh.read(data / "real" / name)
    (rule,) = in_order(kavosh.mine_rules(baskets, include=antecedent, only=antecedent, target=consequent, min_count=1))
    assert (rule["count"], rule["antecedent_count"]) == (count, of)


def test_weka_counts_by_length(data):
    found = itemsets_in(kavosh.mine_itemsets(data / "real" / "supermarket.arff", min_count=694))
    assert Counter(len(items) for items, _ in found) == {1: 44, 2: 380, 3: 910, 4: 633, 5: 105, 6: 1}


def test_spmf_item_names(data):
    path = data / "real" / "contextPasquierWithNames.txt"
    found = dict(itemsets_in(kavosh.mine_itemsets(path, min_count=2)))
    assert (len(found), found[frozenset(["apple", "tomato"])]) == (15, 3)
    assert len(kavosh.mine_itemsets(path, min_count=2, kind="closed")) == 5


@pytest.mark.parametrize(
    ("name", "baskets", "items", "item", "count"),
    [
        ("real/BreadBasket_DMS.csv", 9531, 95, "Coffee", 4528),
        ("real/online_retail.parquet", 20_728, 3941, None, None),
        ("real/online_retail_2010-12-01.csv", 136, None, "WHITE METAL LANTERN", None),
        ("more/bakery_1000-out1.csv", 1000, 50, "22", 108),
        ("more/bakery_1000i.csv", 1000, 50, "22", 108),
        ("more/GroceryStoreDataSet.csv", 20, 11, "BREAD", 13),
        ("more/epub.dat", 15_732, 936, "doc_11d", 356),
        ("more/foodmart_utility.txt", 4141, 1559, "1373", 25),
        ("more/contextPrefixSpanWithNames.txt", 4, 7, "apple", 4),
        ("more/restaurant_order_details.csv", 5370, None, "113", 596),
        ("more/chipotle.tsv", 1834, 50, "Chicken Bowl", 615),
        ("more/data_transaksi.csv", 3003, 17, "Binders", 785),
        ("more/Supermarket_ru.txt", 44, 7, "ЧАЙ", None),
    ],
)
def test_public_files_need_no_options(data, name, baskets, items, item, count):
    read = kavosh.read(data / name)
    counts = read.item_counts()
    assert (len(read), len(counts)) == (baskets, items or len(counts))
    if item:
        assert counts[item] == (count or counts[item])


def test_a_members_days_are_a_question(data):
    with pytest.raises(kavosh.errors.AmbiguousLayout) as asked:
        kavosh.read(data / "real" / "Groceries_dataset.csv")
    assert [options[1] for options, _ in asked.value.choices[:2]] == ["transaction_number,date", "transaction_number"]


def test_online_retail_without_its_returns(data):
    path = data / "real" / "online_retail.parquet"
    assert itemsets_in(kavosh.mine_itemsets(path, include=["22386", "85099B"], top=1))[0][1] == 825
    assert len(kavosh.read(path, where="Country = 'France'")) == 392
