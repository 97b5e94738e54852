"""What a warehouse's tables cost to read: many small partitions, one day of a year, and one very large file."""

from collections.abc import Callable, Iterator
from datetime import date, timedelta
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from pyarrow import orc

from benchmarks import report
from benchmarks.inputs import CACHE
from benchmarks.measuring import Run, best_of, kavosh_command
from benchmarks.report import at_most

STORES, DAYS, ROWS = 20, 250, 4000
YEAR_ROWS, LARGE_ROWS, LARGE_PARTS, MEMORY_GB = 200_000, 5_000_000, 20, 1
FIRST_DAY = date(2024, 1, 1)
JOINT_KEY = {"basket": "dt,store,receipt", "item": "sku"}
SKUS = pa.array([f"sku{number:05}" for number in range(5000)])


def sales(rows: int, seed: int, first_receipt: int = 0) -> pa.Table:
    generator = np.random.default_rng(seed)
    receipts = first_receipt + np.cumsum(generator.random(rows) < 0.22)
    skus = SKUS.take((len(SKUS) * generator.random(rows) ** 4).astype(np.int64))
    return pa.table({"receipt": receipts, "sku": skus, "price": generator.random(rows)})


def partitions(days: int, stores: int, rows: int) -> Iterator[tuple[str, int, pa.Table]]:
    for day in range(days):
        for store in range(stores):
            yield str(FIRST_DAY + timedelta(day)), store, sales(rows, day * stores + store)


def write_partitioned(folder: Path, write: Callable[..., None], *shape: int) -> None:
    for day, store, rows in partitions(*shape):
        (partition := folder / f"dt={day}" / f"store={store}").mkdir(parents=True)
        write(rows, partition / "000000_0", compression="snappy")


def write_whole(path: Path, *shape: int) -> None:
    parts = (
        rows.append_column("dt", pa.repeat(day, len(rows))).append_column("store", pa.repeat(store, len(rows)))
        for day, store, rows in partitions(*shape)
    )
    pq.write_table(pa.concat_tables(parts), path)


def write_large(path: Path) -> None:
    """Most of a warehouse's bytes are in columns that no basket needs."""
    generator = np.random.default_rng(0)

    def part(number: int) -> pa.Table:
        rows = sales(LARGE_ROWS, number, number * LARGE_ROWS)
        return pa.table(
            {name: rows[name] for name in rows.column_names} | {name: generator.random(LARGE_ROWS) for name in "abcde"}
        )

    with pq.ParquetWriter(path, part(0).schema) as writer:
        for number in range(LARGE_PARTS):
            writer.write_table(part(number), row_group_size=LARGE_ROWS)


def made(name: str, write: Callable[[Path], None]) -> Path:
    if not (path := CACHE / "warehouse" / name).exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        write(unfinished := path.with_name(f"_{name}"))
        unfinished.rename(path)
    return path


def mined(path: Path, **options: Any) -> Run:
    asked = JOINT_KEY | {"min_support": "0.1%"} | options
    return best_of(kavosh_command("rules", path, "-o", CACHE / "result.parquet", **asked), tries=3, patience=30)


def rows() -> Iterator[report.Row]:
    shape = DAYS, STORES, ROWS
    whole = mined(one_file := made("whole.parquet", lambda path: write_whole(path, *shape)))
    for title, write in (("Parquet", pq.write_table), ("ORC", orc.write_table)):
        run = mined(made(title.lower(), lambda path: write_partitioned(path, write, *shape)))  # noqa: B023
        what = f"{DAYS * STORES:,} partitions of {title} ({run.megabytes:,.0f} MB), over one Parquet file"
        yield at_most(f"{what} ({whole.seconds:.1f} s, {whole.megabytes:,.0f} MB)", run.seconds / whole.seconds, 1.3)
    keeping_all = mined(one_file, where=f"dt >= '{FIRST_DAY}' AND price >= 0")
    yield at_most("A `--where` that keeps every row of that file, over none", keeping_all.seconds / whole.seconds, 1.5)

    year, day = made("year", lambda path: write_partitioned(path, pq.write_table, 365, 1, YEAR_ROWS)), "2024-06-01"
    alone, pruned = mined(year / f"dt={day}"), mined(year, where=f"dt = '{day}'")
    what = f"One day of a year's table by `--where`, over its folder alone ({alone.seconds:.2f} s)"
    yield at_most(what, pruned.seconds / alone.seconds, 1.5)

    large = partial(mined, path := made("large.parquet", write_large), basket="receipt")
    free, bounded = large(), large(memory=f"{MEMORY_GB}GB")
    what = f"Peak for one file of {path.stat().st_size / 2**30:.1f} GB under `--memory {MEMORY_GB}GB`"
    what += f" ({bounded.seconds:.0f} s, and {free.seconds:.0f} s without)"
    yield at_most(what, bounded.megabytes / 1024, MEMORY_GB + 0.25, " GB")


def run() -> None:
    report.publish("benchmarks.md", "warehouses", report.targets(rows()), report.hardware())
