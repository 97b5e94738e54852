"""The jobs, beside Spark and beside a bare streaming job. `on_hadoop` runs inside a private cluster."""

import json
import os
import subprocess
import sys
from pathlib import Path
from typing import Any

from benchmarks import report
from benchmarks.measuring import measure, python
from benchmarks.peers import contender
from benchmarks.targets import at_least, at_most, data
from benchmarks.workloads import BY_NAME, CACHE

CLUSTER = Path(__file__).parents[1] / "cluster" / "hadoop"
GENERATED = [BY_NAME["all: 2 million baskets"]]


def job_seconds(runner: str, *arguments: object) -> float:
    return measure(python("-m", "kavosh", *arguments, "--runner", runner, "-o", CACHE / "result.parquet")).seconds


def in_cluster(module: str) -> dict[str, Any]:
    """Run a module of these benchmarks under Hadoop 3, and return the JSON that it prints."""
    command = python(CLUSTER, "run", "--version", "3", "--", *python("-m", module))
    return json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)


def on_hadoop() -> dict[str, float]:
    groceries = ["rules", data("real/groceries.csv"), "--min-support=0.001", "--min-confidence=0.5"]
    job_seconds("hadoop", *groceries)  # Ships the environment.
    subprocess.run(["hadoop", "fs", "-put", str(groceries[1]), "/small"], check=True)
    cat = ["hadoop", "jar", os.environ["HADOOP_STREAMING_JAR"], "-input", "/small", "-mapper", "cat", "-reducer", "cat"]
    times = {"cat": min(measure([*cat, "-output", f"/out{number}"]).seconds for number in range(2))}
    times["groceries"] = job_seconds("hadoop", *groceries)
    return times | {w.name: job_seconds("hadoop", "itemsets", w.path, "--min-count", w.min_count) for w in GENERATED}


def run() -> None:
    for workload in GENERATED:
        workload.prepare()
    hadoop = in_cluster(__name__)
    small = f"Groceries on Hadoop ({hadoop['groceries']:.0f} s), over a bare `cat` job ({hadoop['cat']:.0f} s)"
    rows = [at_most(small, hadoop["groceries"] / hadoop["cat"], 3)]
    for workload in GENERATED:
        local = job_seconds("local", "itemsets", workload.path, "--min-count", workload.min_count)
        # Spark is stopped once it has lost by both targets.
        spark = measure(contender("spark", workload), limit=10 + max(10 * local, 5 * hadoop[workload.name]))
        taken = spark.seconds if spark.rows else spark.seconds - 10
        theirs = f"Spark ({'stopped at ' * (spark.rows is None)}{taken:.0f} s)"
        for runner, seconds, target in (("local", local, 10), ("hadoop", hadoop[workload.name], 5)):
            what = f"{workload.name[5:]}: {theirs} over `--runner {runner}` ({seconds:.1f} s)"
            rows.append(at_least(what, round(taken / seconds, 6), target))
    report.publish("benchmarks.md", "jobs", report.table(["What", "Target", "Measured", ""], rows))


if __name__ == "__main__":
    json.dump(on_hadoop(), sys.stdout)
