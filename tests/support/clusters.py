"""Private Hadoop clusters for the tests."""

import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

from servers import STORES, exported

from benchmarks.measuring import store_urls
from kavosh.options.declaring import flag_of

LAUNCHER = Path(__file__).parents[2] / "cluster" / "hadoop"


def launch(*arguments):
    return subprocess.run([sys.executable, LAUNCHER, *arguments], capture_output=True, text=True, check=False)


class Cluster:
    def __init__(self, state):
        self.state = state

    def start(self, *command):
        inside = [sys.executable, LAUNCHER, "exec", "--state", self.state, "--", *map(str, command)]
        return subprocess.Popen(inside, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)

    def run(self, *command, status=0):
        """Returns stdout and stderr."""
        with self.start(*command) as process:
            output = process.communicate()
        assert process.returncode == status, output[1]
        return output

    def kavosh(self, *arguments, status=0):
        return self.run(sys.executable, "-m", "kavosh", *arguments, status=status)

    def python(self, code):
        return self.run(sys.executable, "-c", code)[0]

    def leftovers(self):
        """What Kavosh keeps in HDFS, other than the task environment."""
        listed = self.run("hadoop", "fs", "-ls", "-C", "tmp/mrjob")[0].split()
        return [path for path in listed if "kavosh-environment-" not in path]

    @contextmanager
    def stores(self):
        """Servers on the master. Yields their URLs by role."""
        where = ["--state", self.state / "stores"]
        try:
            yield {flag_of(role): url for role, url in store_urls(exported(self.run(*STORES, "up", *where)[0])).items()}
        finally:
            self.run(*STORES, "down", *where)


@contextmanager
def cluster_up(state, *options):
    started = launch("up", "--state", state, *options)
    try:
        assert started.returncode == 0, started.stderr
        yield Cluster(state)
    finally:
        launch("down", "--state", state)
    assert launch("status", "--state", state).returncode == 3
