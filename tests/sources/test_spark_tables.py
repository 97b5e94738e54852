"""Tables that real Spark wrote, here and on a real S3 server. test_hadoop.py has them in HDFS."""

import re
from pathlib import Path

import pytest
import spark_tables
from helpers import in_order, itemsets_in
from object_store import s3_up
from spark_tables import AS_LOG, EXPECTED, FORMS, WHERE

import kavosh
from kavosh.cli.process import run
from kavosh.errors import AmbiguousLayout
from kavosh.storage.object_stores import ObjectStore
from kavosh.storage.schemes import Storage

pytestmark = pytest.mark.slow
MANUAL = Path(__file__).parents[2] / "docs/warehouses.md"


@pytest.fixture(scope="module")
def tables(tmp_path_factory):
    return spark_tables.written(tmp_path_factory)


@pytest.fixture(scope="module")
def bucket(tmp_path_factory, tables):
    with s3_up(tmp_path_factory.mktemp("s3")) as variables, pytest.MonkeyPatch.context() as patch:
        for name, value in variables.items():
            patch.setenv(name, value)
        storage = Storage()
        for path in filter(Path.is_file, tables.rglob("*")):
            storage.upload(path, f"s3://shop/{path.relative_to(tables)}")
        yield "s3://shop"


@pytest.mark.parametrize("runner", ["embedded", "inline"])
@pytest.mark.parametrize("place", ["tables", "bucket"])
@pytest.mark.parametrize("form", FORMS)
def test_each_form_gives_the_same_rows(request, form, place, runner):
    found = kavosh.mine_itemsets(
        f"{request.getfixturevalue(place)}/{form}", where=WHERE, min_count=5, runner=runner, **FORMS[form]
    )
    assert itemsets_in(found) == EXPECTED
    assert found.parameters["baskets"] == 600


@pytest.mark.parametrize("form", ["parquet", "csv-gzip", "delta", "hive-text"])
def test_with_no_options_the_joint_key_is_offered_first(tables, form):
    with pytest.raises(AmbiguousLayout) as asked:
        kavosh.read(tables / form)
    assert asked.value.choices[0][0][1] == f"dt,store,{1 if 'hive' in form else 'receipt'}"


def test_results_go_to_s3_with_their_mark_last(bucket, monkeypatch, capsys):
    asked = ["itemsets", "s3a://shop/orc", "--basket=dt,store,receipt", "--item=sku", "--where", WHERE, "--min-count=5"]
    upload, uploaded = ObjectStore.upload, []
    monkeypatch.setattr(ObjectStore, "upload", lambda *given: uploaded.append(given[2]) or upload(*given))
    assert run([*asked, "--runner=local", "-o", "s3a://shop/out/sets"]) == 0
    assert [each.rpartition("/")[2] for each in uploaded] == ["part-00000.parquet", "_SUCCESS"]
    assert run([*asked, "-o", "s3://shop/out/sets"]) == 2
    assert (
        run([*asked, "-o", "s3://shop/out/sets", "--overwrite"]) == run([*asked, "-o", "s3://shop/out/sets.csv"]) == 0
    )
    assert (
        itemsets_in(kavosh.load("s3://shop/out/sets")) == itemsets_in(kavosh.load("s3://shop/out/sets.csv")) == EXPECTED
    )
    Storage().remove("s3://shop/out/sets/_SUCCESS")
    with pytest.raises(kavosh.InputError, match="has no _SUCCESS, so it is unfinished"):
        kavosh.load("s3://shop/out/sets")

    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "reader")
    assert run([*asked, "-o", "s3://shop/denied"]) == 1
    assert "Cannot write s3://shop/denied: Access denied" in capsys.readouterr().err
    assert not Storage().entry("s3://shop/denied")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "wrong")
    with pytest.raises(kavosh.InputError, match="Cannot read s3://shop/orc: Access denied"):
        kavosh.read("s3://shop/orc", **AS_LOG)


def test_hive_and_spark_query_results_by_the_manuals_statements(tables, tmp_path):
    rules = kavosh.mine_rules(tables / "parquet", min_count=100, **AS_LOG)
    results = {"rules": rules, "offers": kavosh.recommend(tables / "parquet", rules)}
    results["itemsets"] = kavosh.mine_itemsets(tables / "parquet", min_count=100, **AS_LOG)
    statements = re.findall(r"CREATE EXTERNAL TABLE (\w+)(.*?);", MANUAL.read_text(), re.DOTALL)
    assert {name for name, _ in statements} == results.keys()
    with spark_tables.session(tmp_path) as spark:
        for name, rest in statements:
            results[name].write(f"{tmp_path}/{name}/")
            spark.sql(f"CREATE EXTERNAL TABLE {name}{rest.replace('hdfs:///warehouse', str(tmp_path))}")
            for by_spark in ("true", "false"):  # Or else by Hive's own reader.
                spark.sql(f"SET spark.sql.hive.convertMetastoreParquet = {by_spark}")
                found = [row.asDict() for row in spark.table(name).collect()]
                expected = [{column: row[column] for column in found[0]} for row in in_order(results[name])]
                assert sorted(map(as_compared, found)) == sorted(map(as_compared, expected))
                assert len(found[0]) == results[name].to_arrow().num_columns


def as_compared(row):
    return repr([sorted(value) if isinstance(value, list) else value for value in row.values()])
