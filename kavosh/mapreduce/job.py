"""What all our jobs share: they read a spec, move blocks, stay alive, and hand errors on."""

import itertools
import json
import os
import posixpath
import shutil
import sys
import threading
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar

from mrjob.job import MRJob
from mrjob.protocol import BytesProtocol
from mrjob.step import MRStep

from kavosh import progress
from kavosh.conversion.dictionary import Dictionary, added_up
from kavosh.errors import KavoshError
from kavosh.mapreduce import blocks, hdfs
from kavosh.mapreduce.blocks import Block
from kavosh.mapreduce.spec import Spec
from kavosh.mining.plan import Plan
from kavosh.reading.recipe import Recipe
from kavosh.servers import Server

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

    # Where a task finds its settings and its files. Tasks that share a process each get their own.
    environment: Mapping[str, str] = os.environ
    folder = Path()

    def map_blocks(self) -> Iterable[tuple[int, Block]]:
        """Read the split, and yield blocks with the reducer that each is for."""
        raise NotImplementedError

    def reduce_blocks(self, reducer: int, incoming: Iterator[Block]) -> Iterable[Block]:
        raise NotImplementedError

    def mapped(self) -> Iterable[tuple[int, Block]]:
        """All that a mapper sends, for a family of jobs to add to."""
        return self.map_blocks()

    def reduced(self, reducer: int, incoming: Iterator[Block]) -> Iterable[Block]:
        return self.reduce_blocks(reducer, incoming)

    @classmethod
    def reducers(cls, spec: Spec) -> int:
        return 1

    def configure_args(self) -> None:
        super().configure_args()
        self.add_file_arg("--spec", required=True, help="The spec that `kavosh ... --print-commands` writes.")
        self.add_passthru_arg("--secrets", help="Where the secrets of the spec's servers are, here or in HDFS.")
        for name in self.side_files:
            self.add_file_arg(f"--{name}", help=f"The output of the job that made the {name}.")

    def steps(self) -> list[MRStep]:
        # These only tell mrjob that the step has both sides. Pairs would cost a Python call for each line.
        return [MRStep(mapper=self.run_mapper, reducer=self.run_reducer)]

    def run_mapper(self, step_num: int = 0) -> None:
        with self._as_task():
            reducers = self.reducers(self.spec)
            keys = [blocks.key_for(reducer, reducers) for reducer in range(reducers)]
            shuffled = sum(self.stdout.write(block.to_line(keys[reducer])) for reducer, block in self.mapped())
            self.count("shuffle bytes", shuffled)

    def run_reducer(self, step_num: int = 0) -> None:
        with self._as_task():
            # The simulators may give one task the keys of several reducers.
            for reducer, lines in itertools.groupby(self.input_lines(), blocks.reducer_of):
                for block in self.reduced(reducer, blocks.blocks_in(lines)):
                    self.stdout.write(block.to_line("0.0"))

    def input_lines(self) -> Iterator[bytes]:
        if self.options.args:
            return self._read_input()
        return iter(self.stdin)

    def setting(self, name: str, default: Any = "") -> Any:
        """From the job's configuration."""
        return self.environment.get(name.replace(".", "_"), default)

    def side_file(self, name: str) -> Path:
        return self.folder / getattr(self.options, name)

    def server(self, role: str) -> Server:
        address, name = self.spec.servers[role]
        return Server(address, name, self.secrets["servers"].get(role, {})).on_host()

    @cached_property
    def secrets(self) -> dict[str, Any]:
        """Read from where the driver put them, since YARN would keep a shipped copy on every node."""
        place = self.options.secrets
        stored = hdfs.in_task().run("-cat", hdfs.literal(place)) if "://" in place else Path(place).read_text()
        secrets = json.loads(stored)
        os.environ.update(secrets["variables"])
        return secrets

    def add_to_output(self, *parts: Path, subfolder: str = "") -> None:
        """Move files to this attempt's own folder, which Hadoop commits only if the attempt wins."""
        folder = posixpath.join(self.setting("mapreduce.task.output.dir"), subfolder).rstrip("/")
        if "://" not in folder:
            Path(folder).mkdir(exist_ok=True)
            for part in parts:
                shutil.move(part, folder)
            return
        shell = hdfs.in_task()
        if self.leaves_files:  # Its output is lazy, so Hadoop has not made the folder.
            shell.run("-mkdir", "-p", folder)
        shell.run("-moveFromLocal", *(part.as_uri() for part in parts), hdfs.literal(folder) + "/")

    def count(self, counter: str, amount: int) -> None:
        self.increment_counter(COUNTERS, counter, int(amount))

    def fail(self, error: KavoshError) -> None:
        # With no driver and no later job to hand the error on to, a scheduler must see this one fail.
        if self.leaves_files and self.spec.result_name is None:
            sys.exit(f"{ERROR_MARK}{error}")
        self.stdout.write(blocks.failure_block(error).to_line("0.0"))
        self.count(FAILURES, 1)

    @contextmanager
    def _as_task(self) -> Iterator[None]:
        # Kernels that were not shipped are compiled once for each node, into the user's own folder there.
        if user_folders := os.environ.get("LOCAL_USER_DIRS"):
            os.environ.setdefault("KAVOSH_CACHE", str(Path(user_folders.split(",")[0], "kavosh")))
        with progress.reported_by(self._beat, self.title):
            try:
                yield
            except KavoshError as error:
                self.fail(error)
            while not self.options.args and self.stdin.read(2**20):
                pass  # Hadoop takes a closed pipe for a crash.
        self.stdout.flush()

    def _beat(self, stages: list[progress.Stage], finished: threading.Event) -> None:
        """Hadoop kills a task that is silent for long. Kernels release the GIL, so this thread keeps talking."""
        seconds = min(5, max(int(self.setting("mapreduce.task.timeout", 0)), 0) / 10_000 or 5)
        while not finished.wait(seconds):
            self.set_status(f"{stages[-1].title} {stages[-1].detail}".strip())

    @cached_property
    def spec(self) -> Spec:
        """With the table's bins settled, and with this task's own share of the machine."""
        spec = Spec.load(self.side_file("spec"))
        side = "map" if self.options.run_mapper else "reduce"
        megabytes = int(self.setting(f"mapreduce.{side}.memory.mb", 0))
        limits: dict[str, Any] = {
            "threads": spec.options.threads or int(self.setting(f"mapreduce.{side}.cpu.vcores", 1)),
            "memory": spec.options.memory or (int(megabytes * 2**20 * SHARE_OF_CONTAINER) if megabytes > 0 else None),
        }
        spec = replace(spec, options=replace(spec.options, **limits))
        if getattr(self.options, "profile", None):
            return with_profile(spec, self.side_file("profile"))
        return spec

    @cached_property
    def plan(self) -> Plan:
        return plan_from(self.spec, self.side_file("dictionary"))


def read_blocks(path: Path, parts: str = "part-*") -> Iterator[Block]:
    """The blocks of a job's output: one part, or a folder of them."""
    for part in sorted(path.glob(parts)) if path.is_dir() else [path]:
        with part.open("rb") as lines:
            yield from blocks.blocks_in(lines)


def with_profile(spec: Spec, path: Path) -> Spec:
    (block,) = read_blocks(path)
    return spec.with_recipe(Recipe.from_json(block.facts))


def plan_from(spec: Spec, dictionary_path: Path) -> Plan:
    stored = list(read_blocks(dictionary_path))
    parts = (blocks.dictionary_in(block) for block in stored if block.kind == "dictionary")
    tasks = [blocks.tasks_in(block) for block in stored if block.kind == "deal"]
    return replace(plan_of(spec, added_up(parts, spec.recipe.ignore_case)), shipped_tasks=tasks)


def plan_of(spec: Spec, dictionary: Dictionary) -> Plan:
    dictionary = replace(dictionary, skipped=dictionary.skipped | spec.skipped).within(spec.options.population)
    return Plan(spec.command, spec.options, spec.recipe, dictionary, spec.nodes)
