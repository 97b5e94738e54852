"""Run a command in a process of its own, and measure it."""

import json
import os
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress
from typing import NamedTuple

# A child's peak memory starts from its parent's, so a small process stands between us and the command.
LAUNCH = """
import os, sys, time
began = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ), 0)
print("\\n", time.perf_counter() - began, usage.ru_maxrss / 1024)
sys.exit(bool(status))
"""
LAUNCHER = [sys.executable, "-S", "-c", LAUNCH]


class Run(NamedTuple):
    """`seconds` is the process's own figure, from file to result. `rows` is None if it ran out of time."""

    whole_seconds: float
    megabytes: float
    seconds: float
    rows: int | None


def measure(command: list[str], limit: float = 3600) -> Run:
    began = time.perf_counter()
    process = subprocess.Popen(
        [*LAUNCHER, *command], stdout=subprocess.PIPE, stderr=subprocess.STDOUT, start_new_session=True
    )
    assert process.stdout

    def stop() -> None:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)

    timer = threading.Timer(limit, stop)
    timer.start()
    try:
        output = process.stdout.read().decode(errors="replace")
        status = process.wait()
    finally:
        timer.cancel()
        stop()
    if status and time.perf_counter() - began >= limit:
        return Run(limit, 0, limit, None)
    if status:
        raise RuntimeError(f"{' '.join(command)} failed:\n{output[-2000:]}")
    whole, megabytes = map(float, output.split()[-2:])
    reports = [json.loads(line[line.index('{"rows"') :]) for line in output.splitlines() if '{"rows"' in line]
    return Run(whole, megabytes, **(reports[-1] if reports else {"seconds": whole, "rows": 0}))


def best_of(command: list[str], limit: float = 3600, tries: int = 5, patience: float = 6) -> Run:
    """The fastest of several runs, as many as fit in `patience` seconds."""
    runs = [measure(command, limit)]
    while len(runs) < tries and sum(run.whole_seconds for run in runs) < patience:
        runs.append(measure(command, limit))
    return min(runs, key=lambda run: run.seconds)._replace(whole_seconds=min(run.whole_seconds for run in runs))


def python(*arguments: object) -> list[str]:
    return [sys.executable, *map(str, arguments)]
