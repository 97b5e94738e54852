"""Measure a call, or a command in a process of its own."""

import json
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

# A child's peak memory starts from its parent's, so a small process stands between us and the command.
LAUNCH_TIME = "KAVOSH_LAUNCH_TIME"
LAUNCH = f"""
import os, sys, time
os.environ["{LAUNCH_TIME}"] = repr(time.time())
began = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ), 0)
print("\\n", time.perf_counter() - began, usage.ru_maxrss / 1024)
sys.exit(bool(status))
"""
# A command prints these lines to have its time limit count from the one, and end at the other.
CLOCK_STARTS, CLOCK_STOPS = "The clock starts.", "The clock stops."
LAUNCHER = [sys.executable, "-S", "-c", LAUNCH]


class Run(NamedTuple):
    """`seconds` is the process's own figure, from file to result. `rows` is None if it ran out of time."""

    whole_seconds: float
    megabytes: float
    seconds: float
    rows: int | None
    digest: int | None = None


def measure(command: list[str], limit: float = 3600) -> Run:
    process = subprocess.Popen(
        [*LAUNCHER, *command],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
        start_new_session=True,
    )
    assert process.stdout

    def stop() -> None:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)

    output, timer = "", threading.Timer(limit, stop)
    timer.start()
    try:
        for line in process.stdout:
            output += line
            if CLOCK_STARTS in line or CLOCK_STOPS in line:
                timer.cancel()
            if CLOCK_STARTS in line:
                (timer := threading.Timer(limit, stop)).start()
        status = process.wait()
    finally:
        timer.cancel()
        stop()
    if status == -signal.SIGKILL:
        return Run(limit, 0, limit, None)
    if status:
        raise RuntimeError(f"{' '.join(command)} failed:\n{output[-2000:]}")
    whole, megabytes = map(float, output.split()[-2:])
    reports = [json.loads(line[line.index('{"rows"') :]) for line in output.splitlines() if '{"rows"' in line]
    return Run(**reports[-1]) if reports else Run(whole, megabytes, whole, rows=0)


def best_of(command: list[str], limit: float = 3600, tries: int = 5, patience: float = 6) -> Run:
    """The fastest of several runs, as many as fit in `patience` seconds."""
    runs = [measure(command, limit)]
    while len(runs) < tries and sum(run.whole_seconds for run in runs) < patience:
        runs.append(measure(command, limit))
    return fastest(runs)


def fastest(runs: list[Run]) -> Run:
    return min(runs, key=lambda run: run.seconds)._replace(whole_seconds=min(run.whole_seconds for run in runs))


def python(*arguments: object) -> list[str]:
    return [sys.executable, *map(str, arguments)]


def kavosh_command(*arguments: object, **options: object) -> list[str]:
    """The command line for Python's options."""
    from kavosh.mining.summary import as_arguments

    return python("-m", "kavosh", *arguments, *as_arguments({k: v for k, v in options.items() if v is not None}))


def timed(work: Callable[[], object], tries: int = 3) -> float:
    """The seconds of the fastest call."""

    def once() -> float:
        began = time.perf_counter()
        result = work()
        taken = time.perf_counter() - began
        del result  # Nobody pays for tearing a result down.
        return taken

    return min(once() for _ in range(tries))


def with_services(module: str, *launchers: str) -> Any:
    """Run a module of these benchmarks under `cluster/hadoop`, `cluster/stores` or both. It must print JSON."""
    command = python("-m", module)
    for launcher in reversed(launchers):
        command = python(Path(__file__).parents[1] / "cluster" / launcher, "run", "--", *command)
    return json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)


def store_urls(variables: Mapping[str, str] = os.environ) -> dict[str, str]:
    """Under `cluster/stores`, by option."""
    servers = {"mapper_store": "POSTGRES", "reducer_store": "REDIS", "rule_store": "RULE_REDIS"}
    return {role: variables[f"KAVOSH_{server}_URL"] for role, server in servers.items()}
