"""Which rows of a log are purchases, and which belong to one basket."""

import re
from datetime import date, datetime
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from helpers import counts_in

import kavosh
from kavosh.errors import AmbiguousLayout
from kavosh.layouts import keys

LOG = {"basket": "order", "item": "item"}
RETURNS = "order;item;{}\n1;pan;2\n1;lid;\n2;pan;1,5\n3;pan;-1\n3;lid;(2)\n"
RETURNS += "4;lid;0,0\n4;pan;3 kg\n5;lid;1-\n6;pan;NA\n7;pan;1\n"


@pytest.mark.parametrize("name", ["Quantity", "qty", "OrderQty", "Lineitem quantity", "ss_quantity", "Menge", "数量"])
def test_returns_are_no_purchases(mine, file_of, name):
    found = mine(file_of(RETURNS.format(name)), min_count=1, **LOG)
    assert (counts_in(found), found.parameters["baskets"]) == ({"pan": 5, "lid": 1, "lidpan": 1}, 5)
    assert f"Skipped 4 rows with {name} of 0 or less" in found.summary


def test_the_quantity_can_be_named_or_turned_off(mine, file_of):
    for name in ("n", "quantity_returned", "units in stock"):
        assert len(kavosh.read(file_of(RETURNS.format(name)), **LOG)) == 7
    assert mine(file_of(RETURNS.format("n")), quantity="N", **LOG).parameters["baskets"] == 5
    assert mine(file_of(RETURNS.format("qty")), no_quantity=True, **LOG).parameters["baskets"] == 7
    with pytest.raises(kavosh.InputError, match=r"line 12: the quantity 'some' is not a number.*--no-quantity"):
        mine(file_of(RETURNS.format("qty") + "8;pan;some\n"), **LOG)


@pytest.mark.parametrize("type", [pa.int8(), pa.float32(), pa.decimal128(5, 2)])
def test_typed_quantities(mine, tmp_path, type):
    quantities = pa.array([1, None, 2, 0, -1]).cast(pa.int8()).cast(type)
    pq.write_table(pa.table({"order": range(5), "item": list("aaaaa"), "qty": quantities}), tmp_path / "a.parquet")
    assert counts_in(mine(tmp_path / "a.parquet", **LOG)) == {"a": 3}


def test_mostly_negative_quantities_are_a_question(file_of):
    path = file_of("order,item,qty\n1,a,-1\n1,b,-2\n2,a,-1\n3,a,5\n")
    with pytest.raises(AmbiguousLayout, match="most of 'qty' is 0 or less") as asked:
        kavosh.read(path, **LOG)
    assert len(kavosh.read(path, no_quantity=True, where=asked.value.choices[0][0][-1], **LOG)) == 2
    assert len(kavosh.read(path, quantity="qty", **LOG)) == 1


def baskets_keyed(mine, file_of, spellings, **options):
    rows = "".join(f"{key}|s|a\n" for key in spellings)
    path = file_of(f"order|shop|item\n{rows}")
    sizes = {mine(path, basket=key, item="item", **options).parameters["baskets"] for key in ("order", "shop,order")}
    (size,) = sizes
    return size


@pytest.mark.parametrize(
    ("spellings", "baskets"),
    [
        (["17", "17.0", " 17.00 "], 1),
        (["-4", "-4.0"], 1),
        (["007", "7", "1.1", "1.10", "1", "1.000", "1."], 7),
        (["9007199254740993", "9007199254740992.0", "9007199254740993.0"], 2),
        (["NULL", "null", r"\N", "NA", "nullo"], 2),
        (
            [
                "2024-03-25",
                "2024/3/25",
                "25.03.2024",
                "25 Mar 2024",
                "March 25, 2024",
                "2024-03-25T00:00:00",
                "20240325",
            ],
            1,
        ),
        (["2024-03-05 14:30:00", "2024-03-05T14:30", "5-Mar-24 2:30 PM", "2024-03-05"], 2),
        (["2024-03-05", "05/03/2024", "25/03/2024"], 2),
        (["2024-03-05", "03/05/2024", "03/25/2024"], 2),
        (["05/03/2024", "5/3/2024", "03/05/2024"], 2),
        (["1-13-2000", "13-1-2000", "44-55-6000", "70-80-9000"], 4),
    ],
)
def test_which_keys_are_the_same(mine, file_of, spellings, baskets):
    assert baskets_keyed(mine, file_of, spellings) == baskets


def test_a_day_and_a_month_that_could_be_swapped(mine, file_of):
    spellings = ["2024-03-05", "05/03/2024"]
    with pytest.raises(kavosh.InputError, match=r"line 3: the day and the month of '05/03/2024'.*--date-format"):
        baskets_keyed(mine, file_of, spellings)
    assert baskets_keyed(mine, file_of, spellings, date_format="%d/%m/%Y") == 1
    assert baskets_keyed(mine, file_of, spellings, date_format="MM/DD/YYYY") == 2


def test_another_spelling_beyond_the_sample_stops_the_run(mine, file_of):
    spellings = ["05/03/2024"] * 9000 + ["2024-03-05"] + ["05/03/2024"] * 40_000
    with pytest.raises(kavosh.InputError, match=r"line 9,002: '2024-03-05' is spelled unlike.*--date-format"):
        baskets_keyed(mine, file_of, spellings)


def test_typed_keys_meet_their_text(mine, tmp_path):
    for number, (order, day) in enumerate([(17.0, date(2024, 3, 25)), (Decimal("17.000"), datetime(2024, 3, 25))]):
        pq.write_table(pa.table({"order": [order], "day": [day], "item": ["a"]}), tmp_path / f"{number}.parquet")
    (tmp_path / "2.csv").write_text("order,day,item\n17,25/03/2024,b\n")
    assert mine(tmp_path, basket="order,day", item="item").parameters["baskets"] == 1


def test_the_kernel_and_the_servers_expressions_agree():
    texts = [
        "",
        ".",
        "-",
        ".0",
        "-.0",
        "0.0",
        "-1.000",
        "1.000",
        "1234.000",
        "1.0000",
        "1.01",
        "a.0",
        "NuLL",
        r"\N",
        r"\n",
    ]
    expected = [re.sub(keys.NULL, "", re.sub(keys.WHOLE_NUMBER, r"\1", text)) for text in texts]
    assert keys.plain(pa.array(texts)).to_pylist() == expected != texts


def test_a_batch_is_read_as_the_one_that_it_is_like(file_of, tmp_path):
    first = file_of("order,item,qty\n2024-03-05,a,1\n05/03/2024,b,1\n2024-03-06,a,-1\n")
    kavosh.read(first, date_format="%d/%m/%Y", where="item = 'a'", **LOG).write(tmp_path / "first.kavosh")
    again = kavosh.read(first, like=tmp_path / "first.kavosh")
    assert (len(again), again.item_counts()) == (1, {"a": 1, "b": 1})


def test_files_that_differ_in_their_quantity_column(file_of):
    paths = [file_of("order,item\n1,a\n", "1.csv"), file_of("order,item,qty\n2,a,1\n3,a,1\n4,a,-1\n", "2.csv")]
    for inputs in (paths, paths[::-1]):
        with pytest.raises(kavosh.InputError, match=r"differ in their quantity column.*--no-quantity"):
            kavosh.read(inputs, **LOG)
        assert len(kavosh.read(inputs, no_quantity=True, **LOG)) == 4
