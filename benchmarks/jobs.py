"""The jobs, beside Spark and beside a bare streaming job. `on_hadoop` runs inside a private cluster."""

import json
import math
import subprocess
import sys
from functools import partial
from pathlib import Path

from benchmarks import report
from benchmarks.inputs import CACHE, public
from benchmarks.large_job import bare_job
from benchmarks.measuring import kavosh_command, measure, with_services
from benchmarks.peers import contender
from benchmarks.report import at_least, at_most
from benchmarks.workloads import STANDARD

GENERATED = [each for each in STANDARD if each.is_generated and each.job == "all"]
LEADS = {"local": 10, "hadoop": 5}


def job_seconds(command: str, path: Path, **options: object) -> float:
    return measure(kavosh_command(command, path, "-o", CACHE / "result.parquet", **options)).seconds


def seconds_under(runner: str) -> dict[str, float]:
    return {each.name: job_seconds("itemsets", each.path, runner=runner, **each.options) for each in GENERATED}


def on_hadoop() -> dict[str, float]:
    path = public("real/groceries.csv")
    groceries = partial(job_seconds, "rules", path, runner="hadoop", min_support=0.001, min_confidence=0.5)
    groceries()  # Ships the environment.
    subprocess.run(["hadoop", "fs", "-put", path, "small"], check=True)
    bare = min(bare_job("small", f"out{number}", "cat") for number in range(2))
    return {"cat": bare, "groceries": groceries()} | seconds_under("hadoop")


def run() -> None:
    times = {"local": seconds_under("local"), "hadoop": with_services(__name__, "hadoop")}
    groceries, cat = times["hadoop"]["groceries"], times["hadoop"]["cat"]
    rows = [
        at_most(f"Groceries on Hadoop ({groceries:.0f} s), over a bare `cat` job ({cat:.0f} s)", groceries / cat, 3)
    ]
    for workload in GENERATED:
        lost_by_both = math.ceil(max(lead * times[runner][workload.name] for runner, lead in LEADS.items()))
        spark = measure(contender("spark", workload), lost_by_both)
        for runner, lead in LEADS.items():
            ours = times[runner][workload.name]
            what = f"{workload.title}: Spark ({report.seconds_of(spark)} s) over `--runner {runner}` ({ours:.1f} s)"
            what, target, measured, verdict = at_least(what, spark.seconds / ours, lead)
            rows.append((what, target, f"over {measured}" if spark.rows is None else measured, verdict))
    report.publish("benchmarks.md", "jobs", report.targets(rows))


if __name__ == "__main__":
    json.dump(on_hadoop(), sys.stdout)
