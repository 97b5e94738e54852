"""What the stores cost. `with_servers` runs under `cluster/stores`."""

import json
import os
import sys
import time
from collections.abc import Iterator
from contextlib import closing
from functools import partial
from pathlib import Path

import psycopg2

import kavosh
from benchmarks import report
from benchmarks.inputs import generated
from benchmarks.measuring import store_urls, timed, with_services
from benchmarks.report import Row, at_most
from kavosh.common import progress
from kavosh.options.declaring import flag_of


def reading(url: str) -> Iterator[Row]:
    with closing(psycopg2.connect(url)) as connection, connection.cursor() as cursor:
        connection.autocommit = True
        cursor.execute("CREATE UNLOGGED TABLE log (subscriber text, service text)")
        with generated("services-3m.csv").open("rb") as lines:
            cursor.copy_expert("COPY log FROM STDIN (FORMAT csv, HEADER)", lines, 2**20)
        rows = cursor.rowcount
        cursor.execute("VACUUM ANALYZE log")
        with Path(os.devnull).open("wb") as nowhere:
            bare = timed(lambda: cursor.copy_expert("COPY log TO STDOUT (FORMAT csv)", nowhere), 2)
    read, grouped = min(seconds_to_read_and_group(url) for _ in range(2))
    yield at_most(f"Reading a log of {rows:,} rows into item codes, over a bare COPY ({bare:.1f} s)", read / bare, 1.5)
    yield at_most("The same, until its rows are also grouped into baskets", grouped / bare, 1.5)


def seconds_to_read_and_group(url: str) -> tuple[float, float]:
    began, stages = time.perf_counter(), list[float]()
    with progress.watched_by(lambda _stage: stages.append(time.perf_counter())):
        kavosh.read(url, table="log", basket="subscriber", item="service")
    _reading, grouping = stages
    return grouping - began, time.perf_counter() - began


def costs(stores: dict[str, str]) -> Iterator[list[str]]:
    mine = partial(kavosh.mine_itemsets, generated("clicks-1m.dat"), min_count=100, runner="local", nodes=2)
    plain = timed(mine, 2)
    yield ["The plain shuffle", report.seconds(plain), "1.0x"]
    choices = {f"`{flag_of(role)}`": {role: url} for role, url in stores.items()} | {"All three": stores}
    for title, used in choices.items():
        taken = timed(partial(mine, **used), 1)
        yield [title, report.seconds(taken), f"{taken / plain:.1f}x"]


def with_servers() -> list[str]:
    stores = store_urls()
    return [report.table(["", "Seconds", "Cost"], costs(stores)), report.targets(reading(stores["mapper_store"]))]


def run() -> None:
    report.publish("stores.md", "costs", *with_services(__name__, "stores"))


if __name__ == "__main__":
    json.dump(with_servers(), sys.stdout)
