"""The mobile operator's log, from rules to an offer for each subscriber. `on_hadoop` runs inside a cluster."""

import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import kavosh
from benchmarks import report
from benchmarks.inputs import CACHE, generated
from benchmarks.measuring import Run, best_of, kavosh_command, measure, python, store_urls, with_services
from benchmarks.peers import contender
from benchmarks.studies import nodes
from benchmarks.workloads import BY_NAME
from kavosh.results import tables

MILLIONS, ON_HADOOP, SPARK_SECONDS = (0.6, 6, 60), 6, 120
ASKED = {"min_support": "0.1%", "min_confidence": 0.5, "max_length": 10, "prune": True}
MEMORY, MOST_GB, MOST_PARSES = "7GB", 8, 6
RULES = CACHE / "rules.parquet"
PARSE = "import sys, pyarrow.csv; sum(map(len, pyarrow.csv.open_csv(sys.argv[1])))"
FOR_TARGETS = "The four planted targets, `--absent 1`"
SIDES = ("antecedent", "antecedent_absent", "consequent")


def log_of(millions: float) -> Path:
    return generated(f"services-{millions:g}m.csv")


def planted_in(log: Path) -> list[dict[str, Any]]:
    return json.loads(log.with_suffix(".planted.json").read_text())


def questions(log: Path) -> dict[str, dict[str, Any]]:
    with_absence = ASKED | {"absent": 1, "top": 10, "per_consequent": True}
    targets = [rule["consequent"][0] for rule in planted_in(log)]
    return {
        FOR_TARGETS: with_absence | {"target": targets},
        "All targets, `--absent 1`": with_absence | {"min_lift": 2},
        "All targets": ASKED,
    }


def planted_among(rules: kavosh.Rules, log: Path) -> int:
    def key(rule: dict[str, Any]) -> object:
        return *(frozenset(rule.get(side, ())) for side in SIDES), rule.get("consequent_absent", False)

    return len({*map(key, planted_in(log))} & {*map(key, tables.decoded(rules.to_arrow()).to_pylist())})


def mined(log: Path, **options: Any) -> tuple[Run, kavosh.Rules]:
    return measure(kavosh_command("rules", log, "-o", RULES, **options)), kavosh.load(RULES)


def at_full_size(log: Path) -> Iterator[list[str]]:
    def row(title: str, run: Run, found: tuple[str, str] = ("", ""), verdict: tuple[str, str] = ("", "")) -> list[str]:
        return [title, *found, report.seconds(run.seconds), f"{run.megabytes / 1024:.1f}", *verdict]

    parsing = best_of(python("-c", PARSE, log), tries=2, patience=600)  # The second finds the file in the page cache.
    yield row("pyarrow, only parsing", parsing)
    for title, options in questions(log).items():
        run, rules = mined(log, memory=MEMORY, **options)
        parses = run.seconds / parsing.seconds
        verdict = report.verdict(parses <= MOST_PARSES and run.megabytes <= MOST_GB * 1024)
        yield row(title, run, (f"{len(rules):,}", f"{planted_among(rules, log)} of 4"), (f"{parses:.1f}x", verdict))
    yield row("The backtest of those", measure(kavosh_command("evaluate", log, memory=MEMORY, **ASKED)))
    offering = kavosh_command("recommend", log, "-n", 1, "-o", CACHE / "offers.parquet", rules=RULES, memory=MEMORY)
    yield row("An offer for each subscriber", measure(offering))


def on_hadoop() -> dict[str, tuple[float, int]]:
    log, in_jobs = log_of(ON_HADOOP), {"runner": "hadoop", "nodes": 2}
    options = questions(log)[FOR_TARGETS]
    mined(log_of(MILLIONS[0]), **in_jobs, min_support=0.5)  # Ships the environment.
    found, expected = {}, None
    for title, where in (("Embedded", {}), ("Hadoop", in_jobs), ("Hadoop, all three stores", in_jobs | store_urls())):
        run, rules = mined(log, **options, **where)
        assert (rows := rules.to_pandas()).equals(expected := rows if expected is None else expected)
        found[title] = run.seconds, planted_among(rules, log)
    return found


def growth() -> Iterator[list[str]]:
    for millions in MILLIONS:
        asked = {"min_support": ASKED["min_support"], "memory": MEMORY}
        ours = measure(kavosh_command("itemsets", log_of(millions), "-o", CACHE / "result.parquet", **asked))
        rows = len(kavosh.load(CACHE / "result.parquet"))
        workload = BY_NAME.get(f"all: {millions:g} million subscribers")
        spark = measure(contender("spark", workload), SPARK_SECONDS) if workload else None
        assert spark is None or spark.rows in (None, rows)
        costs = report.seconds(ours.seconds), f"{ours.megabytes:,.0f}", report.seconds_of(spark)
        yield [f"{millions:g}", f"{rows:,}", *costs]


def run() -> None:
    logs = list(map(log_of, MILLIONS[:-1]))
    runs = with_services(__name__, "hadoop", "stores")
    rows = ([title, report.seconds(seconds), f"{planted} of 4"] for title, (seconds, planted) in runs.items())
    report.publish(
        "studies.md",
        "vas-hadoop",
        report.table(["6 million subscribers", "Seconds", "Planted"], rows),
        report.hardware(),
    )

    stored = nodes.stored_bytes(kavosh.read(logs[1]))
    sizes = {"The log, CSV": logs[1].stat().st_size}
    report.publish("studies.md", "vas-size", nodes.compression("6 million subscribers", sizes, stored))
    spreads = nodes.spreads(kavosh.read(logs[0]), nodes.NODES, min_support=ASKED["min_support"])
    report.publish("studies.md", "vas-nodes", nodes.table_of(spreads))


if __name__ == "__main__":
    json.dump(on_hadoop(), sys.stdout)
