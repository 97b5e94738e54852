"""The TPC-DS study, small: the view against one made by hand, and the known counts at scale factor 1."""

import shutil
import subprocess
import sys
from collections import Counter, defaultdict
from itertools import islice
from pathlib import Path

import psycopg2
import pyarrow.parquet as pq
import pytest
from clusters import cluster_up
from helpers import in_order
from servers import stores_up

import kavosh
from tpcds.view import COUNTED, View
from tpcds.warehouses import warehouse_at

ROOT = Path(__file__).parents[2]
FILL = ROOT / "cluster" / "tpcds"
TICKETS = {"basket": "ss_ticket_number", "item": "ss_item_sk"}
KNOWN_AT_SCALE_1 = {240: 6208, 120: 76_601}
VIEWS = [
    View(),
    View("customer", "brand", conditions=("gender", "dep_count", "channel")),
    View("ticket", "item", ("web",), ()),
    View("customer", "category", ("store",), ("channel",)),
]
BY_CUSTOMER = ["--per=customer", "--level=brand", "--conditions=gender,dep_count,channel"]


def python(*arguments, status=0):
    done = subprocess.run([sys.executable, *map(str, arguments)], cwd=ROOT, capture_output=True, text=True, check=False)
    assert done.returncode == status, done.stderr
    return done


def fill(destination, *options):
    python(FILL, destination, *options)
    return destination


def counts_at(itemsets):
    counts = itemsets.to_arrow()["count"].to_numpy()
    return {least: int((counts >= least).sum()) for least in KNOWN_AT_SCALE_1}


@pytest.fixture(scope="module")
def dat(tmp_path_factory):
    """As the official generator names and encodes its files."""
    made, folder = fill(tmp_path_factory.mktemp("made"), "--scale=0.01", "--format=dat"), tmp_path_factory.mktemp("dat")
    for file in made.glob("*/*.dat"):
        text = file.read_text(encoding="utf-8")
        lines = text.splitlines(keepends=True)
        if file.parent.name == "store_sales":
            (folder / "store_sales_1_2.dat").write_text("".join(lines[:50_005]))
            (folder / "store_sales_2_2.dat").write_text("".join(lines[50_005:]))
        else:
            (folder / f"{file.parent.name}.dat").write_text(text, encoding="latin-1")
    assert not (folder / "customer.dat").read_bytes().isascii()
    return folder


@pytest.fixture(scope="module")
def parquet(tmp_path_factory):
    return fill(tmp_path_factory.mktemp("parquet"), "--scale=0.01")


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with stores_up(tmp_path_factory.mktemp("stores")) as urls:
        yield urls["KAVOSH_POSTGRES_URL"]


@pytest.fixture(scope="module")
def database(server):
    return fill(server, "--scale=0.01")


def by_hand(folder, view):
    """Each basket's items, and the counts."""

    def rows(pattern):
        return (line.split("|") for file in sorted(folder.glob(pattern)) for line in file.open(encoding="latin-1"))

    items = {row[0]: {"item": row[:1], "category": [row[12]]} for row in rows("item.dat")}
    for row in rows("item.dat"):
        items[row[0]] |= {"class": [row[12], row[10]], "brand": [row[12], row[10], row[8]]}
    current = {row[0]: row[2] for row in rows("customer.dat")}
    people = (folder / "customer_demographics.dat").read_text().splitlines()
    places = {"gender": 1, "marital_status": 2, "education_status": 3, "credit_rating": 5, "dep_count": 6}
    baskets, counts = defaultdict(set), Counter()
    for channel in view.channels:
        for row in rows(f"{channel}_sales*.dat"):
            item, customer, person, ticket = (*row[2:5], row[9]) if channel == "store" else (*row[3:6], row[17])
            counts["sales lines"] += 1
            if view.per == "customer" and not customer:
                counts["with no basket"] += 1
                continue
            key = int(customer) if view.per == "customer" else int(ticket) + 10**12 * (channel == "web")
            basket, person = baskets[key], current[customer] if view.per == "customer" else person
            if all(parts := items[item][view.level]):
                basket.add(f"{view.level}={'/'.join(parts)}")
            else:
                counts["with no item name"] += 1
            counts["with no demographics"] += bool(view.demographics) and not person
            for name in view.conditions:
                if name == "channel":
                    basket.add(f"channel={channel}")
                elif person:
                    basket.add(f"{name}={people[int(person) - 1].split('|')[places[name]]}")
    return baskets, counts


def baskets_in(rows):
    baskets = defaultdict(set)
    for basket, item in rows:
        baskets[basket] |= {item} - {None}
    return baskets


def stored_in(folder):
    return baskets_in(zip(*pq.read_table(folder).to_pydict().values(), strict=True))


@pytest.mark.parametrize("view", VIEWS, ids=lambda view: f"{view.per}-{view.level}")
def test_the_view_is_the_same_from_every_source(dat, parquet, database, tmp_path, view):
    baskets, counts = by_hand(dat, view)
    for folder in (dat, parquet):
        assert warehouse_at(str(folder), []).store(view, str(tmp_path / folder.name)) == counts
        assert stored_in(tmp_path / folder.name) == baskets
    name = f'{view.per} "{view.level}"'
    assert warehouse_at(database, []).store(view, name) == counts
    with psycopg2.connect(database) as connection, connection.cursor() as cursor:
        cursor.execute(f"SELECT basket, item FROM {psycopg2.extensions.quote_ident(name, cursor)}")
        assert baskets_in(cursor) == baskets
    assert view is not VIEWS[1] or all(counts[name] for name in COUNTED)


@pytest.mark.slow
def test_a_run_has_products_as_consequents_and_counts_the_nulls(dat, database, tmp_path):
    baskets, counts = by_hand(dat, VIEWS[1])
    expected = in_order(kavosh.mine_rules(list(baskets.values()), target="brand", top=500, max_length=20))
    assert {row["consequent"][0].partition("=")[0] for row in expected} == {"brand"}
    for warehouse in (dat, database):
        said = python("-m", "tpcds", "rules", warehouse, *BY_CUSTOMER, "--top", "500", "-o", tmp_path / "a.parquet")
        assert f"{counts['with no basket']:,} with no basket" in said.stderr
        assert in_order(kavosh.load(tmp_path / "a.parquet")) == expected


def test_mistakes_are_named_and_leave_nothing(dat, parquet, tmp_path):
    assert "has item already" in python(FILL, parquet, "--table=item", status=2).stderr
    shutil.copy(dat / "item.dat", tmp_path)
    asked = ["-m", "tpcds", "view", tmp_path, "--conditions=none", "-o", tmp_path / "view"]
    assert "has no store_sales.dat" in python(*asked, status=2).stderr
    (tmp_path / "store_sales.dat").write_text("".join(islice((dat / "item.dat").open(), 50)))
    assert "store_sales.dat has a key that is no number" in python(*asked, status=2).stderr
    assert not (tmp_path / "view").exists()


@pytest.mark.slow
def test_scale_factor_1_from_a_folder_and_from_postgresql(server, tmp_path):
    with psycopg2.connect(server) as connection, connection.cursor() as cursor:
        cursor.execute("CREATE SCHEMA one")
    database = fill(f"{server}?options=-csearch_path%3Done", "--table=store_sales")
    folder = fill(tmp_path, "--table=store_sales") / "store_sales"
    for source, options in ((folder, {}), (database, {"table": "store_sales"})):
        assert counts_at(kavosh.mine_itemsets(source, min_count=120, **TICKETS, **options)) == KNOWN_AT_SCALE_1


@pytest.mark.hadoop
def test_scale_factor_1_and_the_view_on_separate_hadoop_workers(dat, tmp_path, monkeypatch):
    monkeypatch.chdir(ROOT)
    python(FILL)
    with cluster_up(tmp_path / "cluster", "--workers", "2") as cluster:
        cluster.run(sys.executable, FILL, "hdfs:///warehouse/one", "--table=store_sales")
        asked = [f"--{name}={column}" for name, column in TICKETS.items()]
        asked += ["--min-count=120", "--runner=hadoop", "--nodes=2", "-o", tmp_path / "a.parquet"]
        cluster.kavosh("itemsets", "hdfs:///warehouse/one/store_sales", *asked)
        assert counts_at(kavosh.load(tmp_path / "a.parquet")) == KNOWN_AT_SCALE_1

        # One channel as .dat, and the other as Parquet.
        cluster.run("hadoop", "fs", "-mkdir", "/warehouse/tiny")
        cluster.run(
            "hadoop", "fs", "-put", *(file for file in dat.iterdir() if "web" not in file.name), "/warehouse/tiny"
        )
        cluster.run(sys.executable, FILL, "hdfs:///warehouse/tiny", "--scale=0.01", "--table=web_sales")
        asked = [*BY_CUSTOMER, "--min-count=200", "--max-length=3", "-o", tmp_path / "b.parquet"]
        said = cluster.run(sys.executable, "-m", "tpcds", "itemsets", "hdfs:///warehouse/tiny", *asked)[1]
        assert cluster.leftovers() == []
    baskets, counts = by_hand(dat, VIEWS[1])
    assert all(f"{counts[name]:,} {name}" in said for name in COUNTED)
    expected = kavosh.mine_itemsets(list(baskets.values()), min_count=200, max_length=3)
    assert in_order(kavosh.load(tmp_path / "b.parquet")) == in_order(expected)
