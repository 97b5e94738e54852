"""Every layout and format, as people really save them."""

import bz2
import csv
import gzip
import io
import json
import random
import re
from collections import Counter

import numpy as np
import oracle
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.feather
import pyarrow.parquet as pq
import pytest
import xlsxwriter
from helpers import counts_in, itemsets_in
from scipy import sparse

import kavosh
from kavosh.layouts.log import rows as log_rows
from kavosh.sources.text import file as text

ITEMS = ["tea", "whole milk", "007", "7", "NA", "crème brûlée", "salt, coarse", '12" pizza']
RNG = random.Random(0)
BASKETS = [RNG.sample(ITEMS, RNG.randint(1, 4)) for _ in range(60)]
EXPECTED = oracle.itemsets(BASKETS, 2)
ENTRIES = [[str(1000 + order), item] for order, basket in enumerate(BASKETS) for item in basket]
LOG = [["order", "product"], *RNG.sample(ENTRIES, len(ENTRIES))]
LAYOUTS = {
    "ragged": (BASKETS, {}),
    "padded": ([basket + [""] * (4 - len(basket)) for basket in BASKETS], {}),
    "headed": (
        [["Order ID", "Item 1", "Item 2", "Item 3", "Item 4"]]
        + [[str(number), *basket] + [""] * (4 - len(basket)) for number, basket in enumerate(BASKETS)],
        {},
    ),
    "one cell": (
        [["id", "items"]] + [[str(n), "|".join(basket)] for n, basket in enumerate(BASKETS)],
        {"item": "items"},
    ),
    "python list": ([["id", "items"]] + [[str(n), repr(basket)] for n, basket in enumerate(BASKETS)], {}),
    "log": (LOG, {"basket": "ORDER", "item": "Product"}),
    "joint key": (
        [["till", "day", "product"]] + [[order[:3], order[3:], item] for order, item in LOG[1:]],
        {"basket": "till,day", "item": "product"},
    ),
    "onehot": ([["", *ITEMS]] + [[str(n)] + [str(i in b).upper() for i in ITEMS] for n, b in enumerate(BASKETS)], {}),
}


def as_csv(rows, **dialect):
    out = io.StringIO()
    csv.writer(out, **{"lineterminator": "\n", **dialect}).writerows(rows)
    return out.getvalue()


SPELLINGS = {
    "plain.csv": lambda rows: as_csv(rows).encode(),
    "semicolons.csv": lambda rows: as_csv(rows, delimiter=";").encode(),
    "tabs.TSV": lambda rows: as_csv(rows, delimiter="\t").encode(),
    "crlf.csv": lambda rows: as_csv(rows, lineterminator="\r\n").encode(),
    "cr.csv": lambda rows: as_csv(rows, lineterminator="\r").encode(),
    "quoted.csv": lambda rows: as_csv(rows, quoting=csv.QUOTE_ALL).encode(),
    "spaced.csv": lambda rows: as_csv([[f" {cell} " for cell in row] for row in rows]).encode(),
    "blank rows.csv": lambda rows: (as_csv(rows[:9]) + "\n  \n,,\n" + as_csv(rows[9:]) + "\n\n").encode(),
    "unended.csv": lambda rows: as_csv(rows).rstrip("\n").encode(),
    "bom.csv": lambda rows: as_csv(rows).encode("utf-8-sig"),
    "utf16.txt": lambda rows: as_csv(rows, delimiter="\t").encode("utf-16"),
    "windows.csv": lambda rows: as_csv(rows).encode("cp1252"),
    "decomposed.csv": lambda rows: as_csv(rows).replace("è", "e\u0300", 3).encode(),
    "excel.csv": lambda rows: ("sep=;\n" + as_csv(rows, delimiter=";")).encode(),
    "packed.csv.gz": lambda rows: gzip.compress(as_csv(rows).encode()),
    "packed.csv.BZ2": lambda rows: bz2.compress(as_csv(rows).encode()),
    "packed.csv.zst": lambda rows: pa.compress(as_csv(rows).encode(), "zstd", asbytes=True),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
@pytest.mark.parametrize("layout", LAYOUTS)
def test_any_layout_saved_any_way(mine, file_of, layout, spelling):
    rows, options = LAYOUTS[layout]
    found = mine(file_of(SPELLINGS[spelling](rows), spelling), **options)
    assert itemsets_in(found) == EXPECTED
    assert found.parameters["baskets"] == len(BASKETS)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_blocks_may_end_anywhere(file_of, monkeypatch, layout):
    monkeypatch.setattr(text, "LARGEST_BLOCK", 23)
    monkeypatch.setattr(log_rows, "WORDS_PER_GROUP", 16)
    rows, options = LAYOUTS[layout]
    path = file_of(SPELLINGS["crlf.csv"](rows))
    assert itemsets_in(kavosh.mine_itemsets(path, min_count=2, **options)) == EXPECTED


@pytest.mark.parametrize("layout", ["headed", "log", "onehot"])
def test_a_title_a_repeated_header_and_totals_are_no_baskets(mine, file_of, layout):
    rows, options = LAYOUTS[layout]
    total = ["Total"] + [""] * (len(rows[0]) - 1)
    found = mine(
        file_of("Sales, week 7\nExported by: till\n\n" + as_csv([*rows[:30], rows[0], *rows[30:], total])), **options
    )
    assert (itemsets_in(found), found.parameters["baskets"]) == (EXPECTED, len(BASKETS))


def test_a_title_above_bare_baskets_is_the_users_call(mine, file_of):
    path = file_of("Sales report\n\n" + as_csv(BASKETS))
    with pytest.raises(kavosh.InputError, match=r"line 1: 'Sales report'.*--skip-lines 2"):
        mine(path)
    assert mine(path, skip_lines=2).parameters["baskets"] == 60
    assert mine(path, header=False).parameters["baskets"] == 61


def test_quoted_line_breaks(mine, file_of):
    baskets = [["two\nlines", "tea"], ["tea"], ["two\nlines"]] * 5
    assert itemsets_in(mine(file_of(as_csv(baskets)))) == oracle.itemsets(baskets, 2)


def test_a_job_refuses_a_quoted_line_break_that_a_split_cuts(file_of):
    path = file_of("order,item,note\n" + "1,a,\n2,b,\n" * 1500 + '3,c,"' + "x\n" * 9000 + '"\n')
    assert len(kavosh.read(path, layout="log", basket="order", item="item")) == 3
    with pytest.raises(kavosh.InputError, match="line 3,002: a quote opens and never closes"):
        kavosh.mine_itemsets(path, min_count=2, basket="order", item="item", runner="inline")


@pytest.mark.parametrize("layout", ["ragged", "headed", "log", "onehot"])
def test_workbooks(mine, tmp_path, layout):
    rows, options = LAYOUTS[layout]
    with xlsxwriter.Workbook(tmp_path / "book.XLSX") as book:
        book.add_worksheet("Notes").write(0, 0, "See the other sheet")
        sheet = book.add_worksheet("Sales")
        for number, row in enumerate(rows):
            sheet.write_row(number + 1, 1, [int(cell) if re.fullmatch(r"[1-9]\d*", cell) else cell for cell in row])
    assert itemsets_in(mine(tmp_path / "book.XLSX", sheet="sales", **options)) == EXPECTED
    with pytest.raises(kavosh.InputError, match="several sheets: Notes, Sales"):
        mine(tmp_path / "book.XLSX")


FRAMES = {
    "lists": ({"id": range(60), "items": BASKETS}, {}),
    "log": (
        {"order": [int(row[0]) for row in LOG[1:]], "product": [row[1] for row in LOG[1:]]},
        {"basket": "order", "item": "product"},
    ),
    "onehot": ({item: [item in basket for basket in BASKETS] for item in ITEMS}, {}),
}


@pytest.mark.parametrize("layout", FRAMES)
def test_frames_and_columnar_files(mine, tmp_path, layout):
    columns, options = FRAMES[layout]
    table = pa.table(columns)
    pq.write_table(table, tmp_path / "a.parquet", row_group_size=7)
    pyarrow.feather.write_feather(table, tmp_path / "a.arrow", chunksize=7)
    (tmp_path / "a.jsonl").write_text("".join(json.dumps(row) + "\n" for row in table.to_pylist()))
    for data in (table, pd.DataFrame(columns), pl.DataFrame(columns), table.to_pylist(), *tmp_path.glob("a.*")):
        assert itemsets_in(mine(data, **options)) == EXPECTED, data


def test_iterables(mine, file_of):
    arrays = file_of("".join(json.dumps(basket) + "\n" for basket in BASKETS), "arrays.jsonl")
    for data in (map(set, BASKETS), tuple(map(tuple, BASKETS)), pd.Series(BASKETS), pl.Series(BASKETS), arrays):
        assert itemsets_in(mine(data)) == EXPECTED, data
    assert itemsets_in(mine(LOG[1:], layout="log")) == EXPECTED
    assert itemsets_in(mine(kavosh.read(BASKETS))) == EXPECTED


def test_matrices_number_their_items(mine):
    matrix = np.array([[item in basket for item in ITEMS] for basket in BASKETS])
    expected = {frozenset(map(ITEMS.index, items)): count for items, count in EXPECTED}
    for data in (matrix, matrix.astype(float), sparse.coo_matrix(matrix), sparse.csc_array(matrix * 3)):
        assert dict(itemsets_in(mine(data))) == expected
    assert itemsets_in(mine(pd.DataFrame.sparse.from_spmatrix(sparse.csr_matrix(matrix), columns=ITEMS))) == EXPECTED


def test_ids_stay_integers_beside_gaps(mine):
    frame = pd.DataFrame({"order": [1.0, 1.0, 2.0, 2.0, 3.0, None], "sku": [10, 20, 10, 20, None, 10]})
    found = mine(frame, basket="order", item="sku")
    assert found.to_pandas()["items"].map(repr).tolist() == ["[10]", "[20]", "[10, 20]"]
    assert found.parameters["baskets"] == 3


def test_inputs_match_by_text(mine, tmp_path):
    pq.write_table(pa.table({"order": [1, 2], "sku": [7, 7]}), tmp_path / "a.parquet")
    (tmp_path / "b.csv").write_text("SKU;Order\n007;1\n007;2\n7;3\n")
    assert counts_in(mine(tmp_path, basket="order", item="sku")) == {"7": 3, "007": 2, "0077": 2}


def test_empty_baskets_count():
    assert len(kavosh.read([["a"], [], [None, " "]])) == 3
    assert len(kavosh.read(pa.table({"a": [1, 0], "b": [1, 0]}))) == 2


def test_folders_and_globs_skip_markers_and_empty_parts(mine, file_of, tmp_path):
    file_of(as_csv(LOG[:50]), "part-0")
    file_of(as_csv(LOG[50:]), "part-1")
    file_of("", "part-2")
    file_of("not data", "_SUCCESS")
    for data in (tmp_path, tmp_path / "*"):
        assert itemsets_in(mine(data, basket="order", item="product")) == EXPECTED


def test_twins_are_named_and_can_be_merged(mine):
    baskets = [["Milk", "tea"], ["milk", "tea"], ["milk", "MILK"]]
    assert "MILK / Milk / milk" in mine(baskets).summary
    assert counts_in(mine(baskets, ignore_case=True)) == {"MILK": 3, "tea": 2, "MILKtea": 2}


def test_log_weights(mine, file_of):
    options = {"basket": "order", "item": "item", "weight": "n"}
    assert counts_in(mine(file_of("order,item,n\n1,a,5\n2,a,0\n1,b,5\n2,c,0\n"), **options)) == {
        "a": 5,
        "b": 5,
        "ab": 5,
    }
    with pytest.raises(kavosh.InputError, match="basket '1' differ in 'n'"):
        mine(file_of("order,item,n\n1,a,5\n2,a,1\n1,b,4\n"), **options)
    with pytest.raises(kavosh.InputError, match=r"line 4: the weight '-1'"):
        mine(file_of("order,item,n\n1,a,5\n\n2,a,-1\n"), **options)


def people(decimal="."):
    rows = [["customer_id", "name", "income", "children", "zip", "member"]]
    for n in range(100):
        income = "" if n == 7 else "NA" if n == 8 else f"{1000 + n * 10.5:,}".replace(",", " ").replace(".", decimal)
        rows.append(
            [
                f"{n * 7}",
                f"Person {n}",
                income,
                f"{n % 3}{f'{decimal}0' * (n % 2)}",
                f"0{n % 2}",
                ["True", "TRUE", "false"][n % 3],
            ]
        )
    return rows


@pytest.mark.parametrize(("decimal", "delimiter"), [(".", ","), (",", ";")])
def test_a_table(mine, file_of, decimal, delimiter):
    found = mine(file_of(as_csv(people(decimal), delimiter=delimiter)), max_length=1)
    assert counts_in(found) == {
        "income=(..1283.5)": 25,
        "income=[1283.5..1535.5)": 24,
        "income=[1535.5..1798)": 25,
        "income=[1798..)": 24,
        "children=0": 34,
        "children=1": 33,
        "children=2": 33,
        "zip=00": 50,
        "zip=01": 50,
        "member=true": 67,
        "member=false": 33,
    }
    assert "left out as ids: customer_id, name" in found.summary


def test_a_frame_gives_the_items_that_its_csv_does(mine, file_of):
    frame = pd.DataFrame(
        {"x": np.random.default_rng(0).normal(size=300), "n": np.arange(300) % 4, "k": [True, False] * 150}
    )
    assert itemsets_in(mine(frame, bins=3)) == itemsets_in(mine(file_of(frame.to_csv(index=False)), bins=3))
    counts = sorted(counts_in(mine(frame, bins=3, max_length=1)).values())
    assert counts == pytest.approx([75] * 4 + [100] * 3 + [150] * 2, abs=1)


def test_ambiguous_or_dirty_numbers_are_refused(mine, file_of):
    rows = [["kind", "size", "price"], *([f"k{n % 2}", f"s{n % 3}", f"1,{n + 100}"] for n in range(40))]
    path = file_of(as_csv(rows))
    with pytest.raises(kavosh.InputError, match=r"'price' may mark decimals or thousands.*--decimal"):
        mine(path, layout="table")
    assert "price=(..1.11)" in counts_in(mine(path, layout="table", decimal=","))
    rows = people()
    rows[5][2] = "about 9"
    with pytest.raises(kavosh.InputError, match="'income' holds numbers, but also 'about 9'"):
        mine(file_of(as_csv(rows)))


GOOD_LOG = "order,item\n" + "1,a\n" * 40_000


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", b"", "is empty"),
        ("a.csv", b"\n \n", "is empty"),
        ("a.csv", b"order,item\n", "header but no rows"),
        ("a.csv", bytes(range(256)) * 20, "not a text file"),
        ("a.csv", gzip.compress(bytes(range(256)) * 20), "not a text file"),
        ("a.csv.gz", gzip.compress(random.Random(0).randbytes(9999).hex().encode())[:-99], "cut short"),
        ("a.csv", b'a,b\nc\n"d,e\n', "line 3: a quote opens and never closes"),
        ("a.csv", GOOD_LOG.encode() + b"2", "line 40,002 has 1 cell where the other rows have 2"),
        ("a.csv", GOOD_LOG.encode() + b"2,caf\xe9\n" + b"1,a\n" * 99_000, "line 40,002 is not utf-8 text.*--encoding"),
        ("a.dat", b"1 2\n3\n" * 40_000 + b"\0" * 999, "line 80,001 holds binary data"),
        ("a.parquet", b"PAR1 and no more", "not a Parquet file, or was cut short"),
        ("a.xlsx", b"PK\x03\x04", "not a workbook"),
        ("a.jsonl", b'["a"]\n["b"\n', "line 2 is not a JSON"),
        ("a.arff", b"@relation r\n@attribute a {x}\n@data\ny\n", "not valid ARFF"),
    ],
    ids=range(14),
)
def test_bad_input_is_named_with_its_line(mine, file_of, name, content, message):
    with pytest.raises(kavosh.InputError, match=f"{name}.*{message}"):
        mine(file_of(content, name))


def test_a_misspelt_file_or_column_gets_the_nearest(file_of):
    path = file_of(as_csv(LOG), "sales.csv")
    with pytest.raises(kavosh.InputError, match=r"Did you mean 'sales\.csv'"):
        kavosh.read(path.with_name("sale.csv"))
    with pytest.raises(kavosh.InputError, match="Did you mean 'product'"):
        kavosh.read(path, basket="order", item="prodct")


def test_a_logs_keys_match_by_their_text_whatever_their_type(tmp_path):
    numbers = [0, 7, 10**18 - 1, 10**18, 2**63 - 1, -7]
    keys = [*map(str, numbers), "007", "00", "7a", "a" * 40 + "1", "a" * 40 + "2"]
    pq.write_table(pa.table({"order": numbers[:3], "item": ["x"] * 3}), tmp_path / "a.parquet")
    pq.write_table(pa.table({"order": [*numbers[3:], None], "item": ["x"] * 4}), tmp_path / "b.parquet")
    rows = [f"{key},x\n" for key in keys[len(numbers) :]] + [f" {key} ,y\n" for key in keys[1:]]
    (tmp_path / "c.csv").write_text("order,item\n" + "".join(rows))
    log = {"basket": "order", "item": "item"}
    assert counts_in(kavosh.mine_itemsets(tmp_path, min_count=1, **log)) == {"x": 11, "y": 10, "xy": 10}
    rules = kavosh.mine_rules([["x", "z"]], min_count=1)
    assert sorted(row["basket"] for row in kavosh.recommend(tmp_path, rules, **log)) == sorted(keys)


@pytest.mark.parametrize("spell", [int, str, lambda number: -number, lambda number: f"{number:030}"])
def test_a_vocabulary_that_outgrows_its_first_table(spell):
    baskets = [[spell(number), spell(number // 2)] for number in range(1, 150_000)]
    expected = Counter(item for basket in baskets for item in set(basket))
    assert kavosh.read(baskets).item_counts() == expected
