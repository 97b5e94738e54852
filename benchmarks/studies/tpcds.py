"""Store tickets of TPC-DS by item: embedded, from PostgreSQL and on Hadoop. `with_servers` runs inside a cluster."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import pyarrow.parquet as pq
from pyarrow import csv

import kavosh
from benchmarks import report
from benchmarks.inputs import CACHE, TICKETS, generated
from benchmarks.measuring import best_of, kavosh_command, measure, store_urls, with_services
from benchmarks.peers import contender
from benchmarks.studies import nodes, projection
from benchmarks.workloads import BY_NAME
from kavosh.common import machine
from tpcds.generation import Table, generator, into_postgres

# Three quarters of the mean item's count, at each scale factor.
MIN_COUNTS = {1: 120, 10: 212, 100: 1059}
SERVED_SCALES = (1, 10)
SPARK_SECONDS = 120
HEADER = ("SF", "Lines", "Count", "Itemsets", "Embedded", "Its MB")
RESULT = CACHE / "result.parquet"


def sales(scale: int) -> Path:
    return generated(f"tpcds-{scale}/store_sales")


def mined(source: object, scale: int, tries: int = 1, **options: Any) -> dict[str, Any]:
    asked = TICKETS | {"min_count": MIN_COUNTS[scale], "max_length": 20} | options
    run = best_of(kavosh_command("itemsets", source, "-o", RESULT, **asked), tries=tries)
    return {"seconds": run.seconds, "megabytes": run.megabytes} | kavosh.load(RESULT).parameters


def with_servers() -> dict[str, list[dict[str, Any]]]:
    database, runs = store_urls()["mapper_store"], {"postgresql": list[dict[str, Any]](), "hadoop": []}
    mined(min(sales(1).glob("*.parquet")), 100, runner="hadoop")  # Ships the environment.
    for scale in SERVED_SCALES:
        into_postgres(Table("store_sales", scale, scale, "parquet"), database)
        runs["postgresql"].append(mined(database, scale, tries=2, table="store_sales"))
        subprocess.run(["psql", database, "-qc", "DROP TABLE store_sales"], check=True)
        subprocess.run(["hadoop", "fs", "-put", sales(scale), f"/warehouse/sf{scale}"], check=True)
        runs["hadoop"].append(mined(f"hdfs:///warehouse/sf{scale}", scale, runner="hadoop", nodes=2))
    return runs


def lines_in(scale: int) -> int:
    return sum(pq.read_metadata(part).num_rows for part in sales(scale).glob("*.parquet"))


def times(served: dict[str, list[dict[str, Any]]]) -> str:
    rows = []
    for place, scale in enumerate(SERVED_SCALES):
        ours, spark = (
            mined(sales(scale), scale, tries=3),
            measure(contender("spark", BY_NAME[f"all: TPC-DS SF{scale}"]), SPARK_SECONDS),
        )
        assert {spark.rows or ours["rows"], *(runs[place]["rows"] for runs in served.values())} == {ours["rows"]}
        others = [*(report.seconds(runs[place]["seconds"]) for runs in served.values()), report.seconds_of(spark)]
        rows.append([*embedded_cells(scale, ours), *others])
    return report.table([*HEADER, "From PostgreSQL", "Hadoop", "Spark"], rows, text_columns=0)


def embedded_cells(scale: int, run: dict[str, Any]) -> list[object]:
    sizes = (f"{figure:,}" for figure in (lines_in(scale), MIN_COUNTS[scale], run["rows"]))
    return [scale, *sizes, report.seconds(run["seconds"]), f"{run['megabytes']:,.0f}"]


def sizes_at_scale_1() -> dict[str, int]:
    log = pq.read_table(sales(1), columns=list(TICKETS.values()))
    with tempfile.TemporaryDirectory() as folder:
        csv.write_csv(log, text := Path(folder, "log.csv"))
        whole = sum(part.stat().st_size for part in Table("store_sales", 1, 1, "dat").files())
        return {"All columns, `.dat`": whole, "Ticket and item, CSV": text.stat().st_size}


def run() -> None:
    generator()  # The cluster has no network.
    for scale in SERVED_SCALES:
        sales(scale)
    served = with_services(__name__, "hadoop", "stores")
    report.publish("studies.md", "tpcds-time", times(served), report.hardware("pyspark"))

    baskets = kavosh.read(sales(1), **TICKETS)
    stored, spreads = nodes.stored_bytes(baskets), nodes.spreads(baskets, nodes.NODES, min_count=MIN_COUNTS[1])
    report.publish("studies.md", "tpcds-size", nodes.compression("SF1 `store_sales`", sizes_at_scale_1(), stored))
    report.publish("studies.md", "tpcds-nodes", nodes.table_of(spreads))
    jobs, lines = served["hadoop"][-1]["passes"], lines_in(SERVED_SCALES[-1])
    measured = projection.Measured(jobs, lines, machine.cores(), spreads, stored / len(baskets))
    report.publish("studies.md", "projection", *projection.describe(measured))


if __name__ == "__main__":
    json.dump(with_servers(), sys.stdout)
