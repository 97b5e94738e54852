"""Stands in for a task's Python on Hadoop, runs the real task, and makes trouble for some first attempts.

Usage: troubled_python.py FOLDER SCRIPT ARGUMENT...  Each attempt leaves its script's name and its own in FOLDER.
"""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

folder, command = Path(sys.argv[1]), [sys.executable, *sys.argv[2:]]
script, attempt = Path(sys.argv[2]).stem, os.environ["mapreduce_task_attempt_id"].split("_", 3)[3]  # noqa: SIM112
(folder / f"{script}-{attempt}").touch()
if attempt in ("m_000000_0", "r_000000_0"):
    # Pass some real output on, or write all of it, then die with the container's JVM.
    task = subprocess.Popen(command, stdout=subprocess.PIPE)
    sys.stdout.buffer.write(task.stdout.readline())
    sys.stdout.flush()
    task.kill()
    os.kill(os.getppid(), signal.SIGKILL)
    sys.exit(1)
if attempt == "r_000002_0":
    # Straggle until Hadoop speculates, then race the twin.
    deadline = time.monotonic() + 90
    while not (folder / f"{script}-r_000002_1").exists() and time.monotonic() < deadline:
        time.sleep(0.1)
os.execv(command[0], command)
