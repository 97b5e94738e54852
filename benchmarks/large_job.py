"""A log of 10 million subscribers on Hadoop, beside a job that only counts its lines. `on_hadoop` runs in a cluster."""

import json
import os
import subprocess
import sys
from typing import Any

import kavosh
from benchmarks import report
from benchmarks.inputs import CACHE, generated
from benchmarks.measuring import kavosh_command, measure, with_services
from benchmarks.report import at_most
from kavosh.runners.mrjob.containers import HEAP_MB, JVM_OPTIONS

LOG, RESULT = "hdfs:///warehouse/log.csv", CACHE / "result.parquet"
ASKED = {"min_support": "0.1%", "min_confidence": 0.5}
MOST_SHUFFLED_MB = 333


def bare_job(input: str, output: str, mapper: str, *settings: str) -> float:
    """Its JVMs get the options that ours do, without which a stock cluster would kill them."""
    command = [
        "hadoop",
        "jar",
        os.environ["HADOOP_STREAMING_JAR"],
        f"-Dmapred.child.java.opts={JVM_OPTIONS} -Xmx{HEAP_MB}m",
    ]
    return measure(
        [*command, *settings, "-input", input, "-output", output, "-mapper", mapper, "-reducer", "cat"]
    ).seconds


def on_hadoop() -> dict[str, Any]:
    log = generated("services-10m.csv")
    subprocess.run(["hadoop", "fs", "-put", log, LOG], check=True)
    measure(
        kavosh_command("rules", generated("services-0.6m.csv"), "-o", RESULT, runner="hadoop")
    )  # Ships the environment.
    embedded = min(measure(kavosh_command("rules", log, "-o", RESULT, **ASKED)).seconds for _ in range(2))
    expected = kavosh.load(RESULT).to_pandas()
    in_halves = f"-Dmapreduce.input.fileinputformat.split.minsize={log.stat().st_size // 2 + 1}"
    seconds: dict[str, list[float]] = {"wc": [], "wc in halves": [], "ours": []}
    for number in range(2):
        seconds["wc"].append(bare_job(LOG, f"counted-{number}", "wc -l"))
        seconds["wc in halves"].append(bare_job(LOG, f"halves-{number}", "wc -l", in_halves))
        seconds["ours"].append(measure(kavosh_command("rules", LOG, "-o", RESULT, runner="hadoop", **ASKED)).seconds)
    found = kavosh.load(RESULT)
    assert found.to_pandas().equals(expected)
    return {name: min(runs) for name, runs in seconds.items()} | {
        "embedded": embedded,
        "jobs": found.parameters["passes"],
    }


def run() -> None:
    for name in ("services-10m.csv", "services-0.6m.csv"):
        generated(name)
    measured = with_services(__name__, "hadoop")
    ours, jobs = measured["ours"], measured["jobs"]
    rows = [
        at_most(f"Over a `wc -l` job ({measured['wc']:.0f} s)", ours / measured["wc"], 2),
        at_most(
            f"Over that job with two mappers, as ours has ({measured['wc in halves']:.0f} s)",
            ours / measured["wc in halves"],
            2,
        ),
        at_most("Shuffled in all", sum(job["shuffle bytes"] for job in jobs) / 10**6, MOST_SHUFFLED_MB, " MB"),
    ]
    parts = ", ".join(f"{job['pass'].lower()} {job['seconds']:.0f} s" for job in jobs)
    took = f"It takes {ours:.0f} s on Hadoop ({parts}), and {measured['embedded']:.1f} s embedded."
    report.publish("benchmarks.md", "large-job", took, report.targets(rows), report.hardware())


if __name__ == "__main__":
    json.dump(on_hadoop(), sys.stdout)
