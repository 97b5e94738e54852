"""The model with many items, with many baskets, and for one cart."""

import statistics
from collections.abc import Iterator
from functools import partial
from itertools import islice

import kavosh
from benchmarks import report
from benchmarks.inputs import CACHE, generated
from benchmarks.measuring import best_of, kavosh_command, measure, python, timed
from benchmarks.report import Row, at_most
from benchmarks.studies.vas import MEMORY, PARSE

CARTS = 2000


def many_items() -> Iterator[Row]:
    path, stored = generated("wide.dat"), CACHE / "model.parquet"
    run = measure(kavosh_command("fit", path, "-o", stored))
    yield at_most(f"Fitting a million baskets of 100,000 items, in {run.seconds:.0f} s", run.megabytes / 1024, 4, " GB")
    (model := kavosh.load(stored)).recommend([])
    with path.open() as lines:
        one = statistics.mean(timed(partial(model.recommend, line.split()), 1) for line in islice(lines, CARTS))
    yield at_most(f"One cart from that model, in the mean of {CARTS:,}", one * 1000, 1, " ms")


def many_baskets() -> Iterator[Row]:
    log = generated("services-60m.csv")
    parsing = best_of(python("-c", PARSE, log), tries=2, patience=600)
    run = measure(kavosh_command("recommend", log, "-o", CACHE / "offers.parquet", memory=MEMORY))
    what = f"From the log of 60 million subscribers to 3 offers for each, in {run.seconds:.0f} s, over a bare parse"
    yield at_most(what, run.seconds / parsing.seconds, 12)
    yield at_most("The memory for that", run.megabytes / 1024, 8, " GB")


def run() -> None:
    report.publish("offers.md", "scale", report.targets([*many_items(), *many_baskets()]))
