"""Every workload, by Kavosh and by each peer."""

import shutil
import sys
from itertools import starmap
from statistics import geometric_mean

from benchmarks import report
from benchmarks.contenders import can_run
from benchmarks.measuring import Run, fastest, measure, python
from benchmarks.workloads import OTHERS, STANDARD, Workload

FAST_PEERS = ("pyfim fpgrowth", "pyfim eclat", "rusket")
SLOW_PEERS = ("arules", "spark", "mlxtend")
SHOWN = ("kavosh", "pyfim", "rusket", *SLOW_PEERS)
# A peer is stopped at this many times Kavosh's whole process, or at these seconds if they are more.
FAST_PEERS_GET, LEAST_SECONDS = 15, 20
# Every tool gets this many tries, or just one where a round of the fast peers takes longer than this.
TRIES, LONG_ROUND = 3, 10


def contender(tool: str, workload: Workload) -> list[str]:
    return python("-m", "benchmarks.contenders", tool, workload.name)


def race(workload: Workload, peers: tuple[str, ...]) -> dict[str, Run]:
    measure(contender("kavosh cold", workload))  # Generates, compiles, and brings the file into the page cache.
    peers = tuple(tool for tool in peers if can_run(tool, workload) and (tool != "arules" or shutil.which("Rscript")))
    tried: dict[str, list[Run]] = {tool: [] for tool in ("kavosh cold", "kavosh", *peers)}
    for _ in range(TRIES):  # In rounds, so that a slow spell of the machine falls on all alike.
        for tool, earlier in tried.items():
            if not earlier or earlier[-1].rows is not None:
                earlier.append(measure(contender(tool, workload), limit_of(tool, tried["kavosh cold"])))
        if sum(tried[tool][0].whole_seconds for tool in FAST_PEERS if tool in tried) > LONG_ROUND:
            break
    check_agreement(workload, tried)
    runs = {tool: fastest(its_runs) for tool, its_runs in tried.items()}
    whole = runs.pop("kavosh cold")
    runs["kavosh"] = runs["kavosh"]._replace(whole_seconds=whole.whole_seconds, megabytes=whole.megabytes)
    runs["pyfim"] = min(runs["pyfim fpgrowth"], runs["pyfim eclat"], key=lambda run: run.seconds)
    print(workload.name, {tool: round(run.seconds, 2) for tool, run in runs.items()}, file=sys.stderr, flush=True)
    return runs


def limit_of(tool: str, ours: list[Run]) -> float:
    if tool in FAST_PEERS:
        return max(LEAST_SECONDS, FAST_PEERS_GET * ours[0].whole_seconds)
    return LEAST_SECONDS if tool in SLOW_PEERS else 3600


def check_agreement(workload: Workload, tried: dict[str, list[Run]]) -> None:
    ours = tried["kavosh"][0]
    for tool, runs in tried.items():
        for run in runs:
            if run.rows is not None and (run.rows, run.digest) != (ours.rows, ours.digest):
                sys.exit(f"On {workload.name}, {tool}'s {run.rows} rows differ from Kavosh's {ours.rows}.")


def lead_of(runs: dict[str, Run]) -> float:
    return min(run.seconds for tool, run in runs.items() if tool != "kavosh") / runs["kavosh"].seconds


def times(races: dict[str, dict[str, Run]], tools: tuple[str, ...]) -> str:
    rows = (
        [name, f"{runs['kavosh'].rows:,}", *(report.seconds_of(runs.get(t)) for t in tools), f"{lead_of(runs):.1f}x"]
        for name, runs in races.items()
    )
    leads = list(map(lead_of, races.values()))
    return (
        f"{report.table(['Workload', 'Rows', *tools, 'Lead'], rows)}\n\nThe lead over the fastest peer is "
        f"{geometric_mean(leads):.1f}x in the geometric mean, and {min(leads):.1f}x at its least."
    )


def whole_lead_of(runs: dict[str, Run]) -> float:
    return min(run.whole_seconds for tool, run in runs.items() if tool != "kavosh") / runs["kavosh"].whole_seconds


def whole_process(name: str, runs: dict[str, Run]) -> list[str]:
    ours, peers = runs["kavosh"], {tool: run for tool, run in runs.items() if tool != "kavosh"}
    quickest = min(run.whole_seconds for run in peers.values())
    cells = [name, *map(report.seconds, (ours.whole_seconds, quickest)), f"{whole_lead_of(runs):.1f}x"]
    # Spark's memory is in a JVM that outlives the process measured.
    leanest = min((run.megabytes for tool, run in peers.items() if tool != "spark" and run.rows), default=0)
    return [
        *cells,
        f"{ours.megabytes:,.0f}",
        *([f"{leanest:,.0f}", f"{ours.megabytes / leanest:.2f}"] if leanest else ["", ""]),
    ]


def run() -> None:
    standard = {each.name: race(each, FAST_PEERS + SLOW_PEERS * (not each.is_generated)) for each in STANDARD}
    others = {each.name: race(each, FAST_PEERS) for each in OTHERS}
    races = standard | others
    report.publish("benchmarks.md", "standard", times(standard, SHOWN))
    report.publish("benchmarks.md", "others", times(others, SHOWN[:3]))
    header = ["Workload", "kavosh, s", "Quickest peer, s", "Lead", "kavosh, MB", "Leanest peer, MB", "Share"]
    means = [geometric_mean(map(whole_lead_of, each.values())) for each in (standard, others)]
    in_words = "The geometric mean is {:.1f}x on the standard workloads, and {:.1f}x on the others.".format(*means)
    report.publish("benchmarks.md", "whole", report.table(header, starmap(whole_process, races.items())), in_words)
    report.publish("benchmarks.md", "hardware", report.hardware("pyfim", "rusket", "mlxtend", "pyspark"))
    series = {
        tool: [runs[tool].seconds if tool in runs and runs[tool].rows else None for runs in races.values()]
        for tool in SHOWN[:3]
    }
    report.bar_chart("benchmarks.svg", "Seconds from file to result", list(races), series)
