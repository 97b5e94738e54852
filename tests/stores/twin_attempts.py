"""Stands in for a task's Python under the local runner, which never retries, and runs the task as Hadoop might.

A first attempt is killed as soon as it has any output. Then two more overlap, and only one's output is kept.
"""

import subprocess
import sys
import tempfile

with tempfile.NamedTemporaryFile() as split:
    split.write(sys.stdin.buffer.read())
    split.flush()

    def attempt(**streams):
        with open(split.name, "rb") as stdin:  # noqa: PTH123
            return subprocess.Popen([sys.executable, *sys.argv[1:]], stdin=stdin, **streams)

    if "count_items" not in sys.argv[1]:
        with attempt(stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as doomed:
            doomed.stdout.read(1)
            doomed.kill()
        twins = [attempt(stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL), attempt()]
    else:
        twins = [attempt()]
    sys.exit(max(twin.wait() for twin in twins))
