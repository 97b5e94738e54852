"""Every workload, by Kavosh and by each peer."""

import shutil
import sys
from statistics import geometric_mean

from benchmarks import report
from benchmarks.contenders import can_run
from benchmarks.measuring import Run, best_of, measure, python
from benchmarks.workloads import WORKLOADS, Workload

FAST_PEERS = ("pyfim fpgrowth", "pyfim eclat", "rusket")
SLOW_PEERS = ("arules", "spark", "mlxtend")
SHOWN = ("kavosh", "pyfim", "rusket", *SLOW_PEERS)
SECONDS_ALLOWED, SECONDS_FOR_FAST_PEERS = 20, 40


def contender(tool: str, workload: Workload, *flags: str) -> list[str]:
    return python("-m", "benchmarks.contenders", tool, workload.name, *flags)


def race(workload: Workload) -> dict[str, Run]:
    workload.prepare()
    measure(contender("kavosh", workload))  # Compiles, and brings the file into the page cache for all.
    runs = {"kavosh": best_of(contender("kavosh", workload, "--warm"), patience=4)}
    whole = best_of(contender("kavosh", workload), patience=3)
    runs["kavosh"] = runs["kavosh"]._replace(whole_seconds=whole.whole_seconds, megabytes=whole.megabytes)
    for tool in FAST_PEERS + SLOW_PEERS * (not workload.is_generated):
        if can_run(tool, workload) and (tool != "arules" or shutil.which("Rscript")):
            runs[tool] = best_of(
                contender(tool, workload), SECONDS_ALLOWED if tool in SLOW_PEERS else SECONDS_FOR_FAST_PEERS, patience=4
            )
            if runs[tool].rows not in (None, runs["kavosh"].rows):
                sys.exit(f"On {workload.name}, {tool} found {runs[tool].rows} rows and Kavosh {runs['kavosh'].rows}.")
    runs["pyfim"] = min(runs["pyfim fpgrowth"], runs["pyfim eclat"], key=lambda run: run.seconds)
    print(workload.name, {tool: round(run.seconds, 2) for tool, run in runs.items()}, file=sys.stderr, flush=True)
    return runs


def cell(run: Run | None) -> str:
    return "" if run is None else f"over {run.seconds:.0f}" if run.rows is None else report.seconds(run.seconds)


def run() -> None:
    races = {workload.name: race(workload) for workload in WORKLOADS}
    times, processes, leads = [], [], []
    for name, runs in races.items():
        ours, peers = runs["kavosh"], [run for tool, run in runs.items() if tool != "kavosh"]
        leads.append(min(peer.seconds for peer in peers) / ours.seconds)
        times.append([name, f"{ours.rows:,}", *(cell(runs.get(tool)) for tool in SHOWN), f"{leads[-1]:.1f}x"])
        quickest = min(peer.whole_seconds for peer in peers)
        # Spark's memory is in a JVM that outlives the process measured.
        finished = [run for tool, run in runs.items() if tool not in ("kavosh", "spark") and run.rows]
        leanest = f"{min(peer.megabytes for peer in finished):,.0f}" if finished else ""
        figures = (report.seconds(ours.whole_seconds), report.seconds(quickest))
        processes.append([name, *figures, f"{ours.megabytes:,.0f}", leanest])
    report.publish(
        "benchmarks.md",
        "peers",
        report.table(["Workload", "Rows", *SHOWN, "Lead"], times),
        f"The lead over the fastest peer is {geometric_mean(leads):.1f}x in the geometric mean, and {min(leads):.1f}x "
        "at its least.",
        "Whole process, in seconds, and peak memory, in MB:",
        report.table(["Workload", "kavosh", "Quickest peer", "kavosh, MB", "Leanest peer, MB"], processes),
        report.hardware("pyfim", "rusket", "mlxtend", "pyspark"),
    )
    series = {
        tool: [runs[tool].seconds if tool in runs and runs[tool].rows else None for runs in races.values()]
        for tool in SHOWN[:3]
    }
    report.bar_chart("benchmarks.svg", "Seconds from file to result", list(races), series)
