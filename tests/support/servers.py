"""Real PostgreSQL and Redis servers for the tests."""

import shlex
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import redis

STORES = [sys.executable, Path(__file__).parents[2] / "cluster" / "stores"]


def exported(text):
    return dict(shlex.split(line)[1].split("=", 1) for line in text.splitlines())


@contextmanager
def stores_up(state):
    started = subprocess.run([*STORES, "up", "--state", state], capture_output=True, text=True, check=False)
    try:
        assert started.returncode == 0, started.stderr
        yield exported(started.stdout)
    finally:
        subprocess.run([*STORES, "down", "--state", state], check=True)


class OwnRedis:
    """A server that a test may starve, kill and restart."""

    def __init__(self, folder, *settings):
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self.url = f"redis://127.0.0.1:{self.port}/0"
        self.command = ["redis-server", "--port", str(self.port), "--bind", "127.0.0.1", "--dir", folder, "--save", ""]
        self.command += settings
        self.client = redis.Redis.from_url(self.url)

    def __enter__(self):
        self.process = subprocess.Popen(self.command, stdout=subprocess.DEVNULL)
        while self.process.poll() is None:
            with suppress(redis.ConnectionError):
                self.client.ping()
                return self
            time.sleep(0.02)
        raise AssertionError("Redis did not start")

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()

    def kill_and_restart(self):
        self.__exit__()
        self.__enter__()


def wait_until(is_so, seconds=60):
    deadline = time.monotonic() + seconds
    while not is_so():
        assert time.monotonic() < deadline
        time.sleep(0.05)
