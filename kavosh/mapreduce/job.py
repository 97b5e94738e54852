"""What all our jobs share: they read a spec, move blocks, stay alive, and hand errors on."""

import itertools
import json
import os
import shutil
import sys
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, redirect_stderr
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar

from mrjob.compat import jobconf_from_env
from mrjob.job import MRJob
from mrjob.protocol import BytesProtocol
from mrjob.step import MRStep

from kavosh import progress
from kavosh.conversion.dictionary import added_up
from kavosh.errors import KavoshError
from kavosh.mapreduce import blocks, hdfs
from kavosh.mapreduce.blocks import Block
from kavosh.mapreduce.spec import Spec
from kavosh.mining.plan import Plan
from kavosh.reading.recipe import Recipe
from kavosh.servers import Server, kind_of

COUNTERS = "Kavosh"
FAILURES = "failures"
# How the driver finds an error of ours among a task's logs.
ERROR_MARK = "Kavosh error: "
# The task's JVM lives in the same container.
SHARE_OF_CONTAINER = 0.7


class BlockJob(MRJob):
    """One MapReduce step. Subclasses write `map_blocks` and `reduce_blocks`.

    An error in the input or a refusal would only come again on a retry. So the task records it as a block
    and succeeds, each later task hands it on, and the driver or the last job raises it.
    """

    INPUT_PROTOCOL = INTERNAL_PROTOCOL = OUTPUT_PROTOCOL = BytesProtocol
    title: ClassVar[str]
    # The earlier jobs' outputs that every task is given.
    side_files: ClassVar[tuple[str, ...]] = ("profile",)
    # Whether the output is files for the user, and not blocks for a later job.
    leaves_files: ClassVar[bool] = False

    def map_blocks(self) -> Iterable[tuple[int, Block]]:
        """Read the split, and yield blocks with the reducer that each is for."""
        raise NotImplementedError

    def reduce_blocks(self, reducer: int, incoming: Iterator[Block]) -> Iterable[Block]:
        raise NotImplementedError

    @classmethod
    def reducers(cls, spec: Spec) -> int:
        return 1

    def configure_args(self) -> None:
        super().configure_args()
        self.add_file_arg("--spec", required=True, help="The spec that `kavosh ... --print-commands` writes.")
        self.add_file_arg("--passwords", help="The passwords of the spec's servers.")
        for name in self.side_files:
            self.add_file_arg(f"--{name}", help=f"The output of the job that made the {name}.")

    def steps(self) -> list[MRStep]:
        # These only tell mrjob that the step has both sides. Pairs would cost a Python call for each line.
        return [MRStep(mapper=self.run_mapper, reducer=self.run_reducer)]

    def run_mapper(self, step_num: int = 0) -> None:
        with self._as_task():
            reducers = self.reducers(self.spec)
            keys = [blocks.key_for(reducer, reducers) for reducer in range(reducers)]
            shuffled = sum(self.stdout.write(block.to_line(keys[reducer])) for reducer, block in self.map_blocks())
            self.count("shuffle bytes", shuffled)

    def run_reducer(self, step_num: int = 0) -> None:
        with self._as_task():
            # The simulators may give one task the keys of several reducers.
            for reducer, lines in itertools.groupby(self.input_lines(), blocks.reducer_of):
                for block in self.reduce_blocks(reducer, blocks.blocks_in(lines)):
                    self.stdout.write(block.to_line("0.0"))

    def input_lines(self) -> Iterator[bytes]:
        if self.options.args:
            return self._read_input()
        return iter(self.stdin)

    def server(self, role: str) -> Server:
        url = self.spec.servers[role]
        passwords = json.loads(Path(self.options.passwords).read_text()) if self.options.passwords else {}
        return replace(Server.parse(url, kind_of(url) or ""), password=passwords.get(role)).on_this_host()

    def count(self, counter: str, amount: int) -> None:
        self.increment_counter(COUNTERS, counter, int(amount))

    def fail(self, error: KavoshError) -> None:
        if self.leaves_files:  # No job follows to hand the error on to, and a scheduler must see this one fail.
            sys.exit(f"{ERROR_MARK}{error}")
        self.stdout.write(blocks.failure_block(error).to_line("0.0"))
        self.count(FAILURES, 1)

    @contextmanager
    def _as_task(self) -> Iterator[None]:
        # Kernels that were not shipped are compiled once for each node, into the user's own folder there.
        if user_folders := os.environ.get("LOCAL_USER_DIRS"):
            os.environ.setdefault("KAVOSH_CACHE", str(Path(user_folders.split(",")[0], "kavosh")))
        # The inline runner puts a binary file in sys.stderr. Counters belong there, but a warning would crash on it.
        self._stderr = self.stderr
        with redirect_stderr(sys.__stderr__), progress.reported_by(self._beat, self.title):
            try:
                yield
            except KavoshError as error:
                self.fail(error)
            while not self.options.args and self.stdin.read(2**20):
                pass  # Hadoop takes a closed pipe for a crash.
        self.stdout.flush()

    def _beat(self, stages: list[progress.Stage], finished: threading.Event) -> None:
        """Hadoop kills a task that is silent for long. Kernels release the GIL, so this thread keeps talking."""
        seconds = min(5, max(int(jobconf_from_env("mapreduce.task.timeout", 0)), 0) / 10_000 or 5)
        while not finished.wait(seconds):
            self.set_status(f"{stages[-1].title} {stages[-1].detail}".strip())

    @cached_property
    def spec(self) -> Spec:
        """With the table's bins settled, and with this task's own share of the machine."""
        spec = Spec.load(Path(self.options.spec))
        side = "map" if self.options.run_mapper else "reduce"
        megabytes = int(jobconf_from_env(f"mapreduce.{side}.memory.mb", 0))
        limits: dict[str, Any] = {
            "threads": spec.options.threads or int(jobconf_from_env(f"mapreduce.{side}.cpu.vcores", 1)),
            "memory": spec.options.memory or (int(megabytes * 2**20 * SHARE_OF_CONTAINER) if megabytes > 0 else None),
        }
        spec = replace(spec, options=replace(spec.options, **limits))
        if profile := getattr(self.options, "profile", None):
            return with_profile(spec, Path(profile))
        return spec

    @cached_property
    def plan(self) -> Plan:
        return plan_from(self.spec, Path(self.options.dictionary))


def add_to_output(part: Path) -> None:
    """Move a file to this attempt's own folder, which Hadoop commits only if the attempt wins."""
    folder = jobconf_from_env("mapreduce.task.output.dir")
    if "://" not in folder:
        shutil.move(part, folder)
        return
    shell = hdfs.in_task()
    moving = ("-moveFromLocal", part.as_uri(), f"{folder}/{part.name}")
    if shell.attempt(*moving)[0]:  # A job with lazy output has not made the folder.
        shell.run("-mkdir", "-p", folder)
        shell.run(*moving)


def read_blocks(path: Path, parts: str = "part-*") -> Iterator[Block]:
    """The blocks of a job's output: one part, or a folder of them."""
    for part in sorted(path.glob(parts)) if path.is_dir() else [path]:
        with part.open("rb") as lines:
            yield from blocks.blocks_in(lines)


def with_profile(spec: Spec, path: Path) -> Spec:
    (block,) = read_blocks(path)
    return spec.with_recipe(Recipe.from_json(block.facts))


def plan_from(spec: Spec, dictionary_path: Path) -> Plan:
    dictionary = added_up(map(blocks.dictionary_in, read_blocks(dictionary_path)), spec.recipe.ignore_case)
    dictionary = replace(dictionary, skipped=dictionary.skipped | spec.skipped).within(spec.options.population)
    return Plan(spec.command, spec.options, spec.recipe, dictionary, spec.nodes)
