"""--where keeps the rows that Python's own test of them would."""

import random
from datetime import date, timedelta

import oracle
import pandas as pd
import polars as pl
import pytest
from helpers import counts_in, itemsets_in

import kavosh

RNG = random.Random(5)
SALES = pd.DataFrame(
    {
        "order": 5000 + n // 3,
        "item": RNG.choice("abcdef"),
        "Unit Price": RNG.choice([2.5, 9.0, 10.0, 1200.5, None]),
        "Country": ["France", "Peru", "it's"][n // 3 % 3],
        "day": date(2023, 12, 20) + timedelta(n // 12),
    }
    for n in range(300)
)
CONDITIONS = {
    "country = 'France'": lambda row: row["Country"] == "France",
    "Country IN ('it''s') OR \"unit price\" > 9": lambda row: row["Country"] == "it's" or row["Unit Price"] > 9,
    "unit_price BETWEEN 2.5 AND 9": lambda row: 2.5 <= row["Unit Price"] <= 9,
    "unit_price IS NULL": lambda row: pd.isna(row["Unit Price"]),
    "unit_price * 2 > 19": lambda row: row["Unit Price"] > 9.5,
    "day >= '2024-01-04' AND item <> 'a'": lambda row: row["day"] >= date(2024, 1, 4) and row["item"] != "a",
    "day = '2024-01-04' OR year(day) = 2023": lambda row: row["day"] == date(2024, 1, 4) or row["day"].year == 2023,
    "\"order\" LIKE '%7'": lambda row: row["order"] % 10 == 7,
    "false": lambda row: False,
}
LOG = {"basket": "order", "item": "item"}


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("where")
    SALES.to_csv(folder / "plain.csv", index=False)
    german = SALES.assign(day=[f"{day:%d.%m.%Y}" for day in SALES["day"]])
    german.to_csv(folder / "german.csv", index=False, sep=";", decimal=",")
    SALES.to_parquet(folder / "a.parquet")
    SALES.astype({"day": str}).to_json(folder / "a.jsonl", orient="records", lines=True)
    SALES.to_excel(folder / "a.xlsx", index=False)
    return [*sorted(folder.iterdir()), SALES, pl.from_pandas(SALES)]


@pytest.mark.parametrize("where", CONDITIONS)
@pytest.mark.slow
def test_any_input_on_any_runner(mine, inputs, where):
    kept = SALES[SALES.apply(CONDITIONS[where], axis=1)]
    expected = oracle.itemsets(kept.groupby("order")["item"].agg(set).tolist(), 2)
    for data in inputs:
        found = mine(data, where=where, **LOG)
        assert (itemsets_in(found), found.parameters["baskets"]) == (expected, kept["order"].nunique()), data


def test_other_layouts(mine, file_of):
    table = "plan,region,age\n" + "".join(f"{'ab'[n % 2]},{'xyz'[n % 3]},{n}\n" for n in range(100))
    counts = counts_in(mine(file_of(table), layout="table", where="age >= 60", max_length=1))
    assert (counts["plan=a"], counts["age=(..70)"]) == (20, 10)
    assert counts_in(mine(file_of("id,a,b\n1,1,0\n2,1,1\n3,1,1\n"), where="id > 1")) == {"a": 2, "b": 2, "ab": 2}
    padded = file_of("id,Item 1,Item 2\n1,a,\n2,a,b\n3,b,\n")
    assert counts_in(mine(padded, where="id > 1")) == {"b": 2}


def test_offers_are_filtered_by_their_own_run_alone(inputs):
    rules = kavosh.mine_rules(inputs[0], where="Country = 'France'", min_count=1, **LOG)
    assert len({row["basket"] for row in kavosh.recommend(inputs[0], rules)}) > 90
    for runner in ("embedded", "inline"):
        offers = kavosh.recommend(inputs[0], rules, where='"order" = 5001', runner=runner)
        assert {row["basket"] for row in offers} == {"5001"}


def test_long_ids_and_codes_compare_exactly(file_of):
    path = file_of("order,item,zip\n9007199254740993,a,01\n9007199254740992,b,1\n")
    assert kavosh.read(path, where='"order" = 9007199254740993', **LOG).item_counts() == {"a": 1}
    assert kavosh.read(path, where="zip = '01'", **LOG).item_counts() == {"a": 1}
    assert len(kavosh.read(path, where="zip = 1", **LOG)) == 2


@pytest.mark.parametrize(
    ("where", "message"),
    [
        ("contry = 'Peru'", "no column 'contry'"),
        ("size > 1", "line 3: --where takes 'size' as numbers, but this row has 'big'"),
        ("day > '2024-01-04'", "the day and the month in 'day' could be swapped.*--date-format"),
        ("item IN (SELECT * FROM read_csv('/etc/passwd'))", "one condition on the row's own columns"),
        ("true UNION SELECT 2", "one condition on the row's own columns"),
        ("random() < 0.5", "would differ from one pass"),
        ("item >", "syntax error"),
    ],
)
def test_refusals(mine, file_of, where, message):
    with pytest.raises(kavosh.KavoshError, match=message):
        mine(file_of("order,item,size,day\n1,a,2,01/02/2024\n1,b,big,03/02/2024\n"), where=where, **LOG)


@pytest.mark.parametrize("where", ["clock < '12:00'", "hour(clock) = 9", "day = '2024-01-05'", "day < '2024-02-01'"])
def test_times_of_day_and_dates_without_marks(mine, file_of, where):
    path = file_of("order,item,clock,day\n1,a,9:05:00 AM,20240105\n2,b,1:30:00 PM,20240205\n")
    assert counts_in(mine(path, where=where, min_count=1, **LOG)) == {"a": 1}


def test_a_time_is_that_of_its_own_zone():
    times = pd.to_datetime(["2024-01-01 23:30", "2024-01-02 00:30"]).tz_localize("Asia/Tehran")
    frame = pd.DataFrame({"order": [1, 2], "item": ["a", "b"], "sold": times})
    assert kavosh.read(frame, where="sold >= '2024-01-02'", **LOG).item_counts() == {"b": 1}


def test_dates_in_an_unknown_spelling_are_not_compared_as_text(file_of):
    with pytest.raises(kavosh.InputError, match=r"line 2: --where takes 'day' as dates.*'5 janv. 2023'"):
        kavosh.read(file_of("order,item,day\n1,a,5 janv. 2023\n"), where="day > '2024-01-01'", **LOG)
