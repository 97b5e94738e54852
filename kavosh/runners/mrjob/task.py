"""A task's context, from what mrjob and Hadoop give its process."""

import json
import os
import posixpath
import shutil
from collections.abc import Iterator, Mapping
from contextlib import nullcontext
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

from mrjob.job import MRJob

from kavosh.common import hdfs
from kavosh.common.locations import Location
from kavosh.common.servers import Server
from kavosh.runners.mrjob import staging
from kavosh.runners.mrjob.lines import messages_in, read_messages
from kavosh.runners.mrjob.reading import pieces_of_split, pieces_of_text
from kavosh.sources.source import Piece
from kavosh.sources.text.file import opened
from kavosh.stages.messages import Message
from kavosh.stages.stage import Output, Stage
from kavosh.stages.task import JobTask, with_profile

COUNTERS = "Kavosh"
# The task's JVM lives in the same container.
SHARE_OF_CONTAINER = 0.7


class MrjobTask(JobTask):
    """`environment` has the job's configuration, and `folder` its files. Tasks in one process each get their own."""

    def __init__(self, job: MRJob, stage: Stage, environment: Mapping[str, str], folder: Path) -> None:
        self.job, self.stage, self.environment, self.folder = job, stage, environment, folder
        self.number = int(self.setting("mapreduce.task.partition", 0))
        file = posixpath.normpath(self.setting("mapreduce.map.input.file"))
        self.position = file, int(self.setting("mapreduce.map.input.start", 0))
        self._shipped: dict[str, list[Message]] = {}

    def load_spec(self) -> None:
        """With the table's bins settled, and with this task's own part of the machine."""
        spec, self.text_files = staging.read_spec(self.folder / self.job.options.spec)
        side = "map" if self.job.options.run_mapper else "reduce"
        megabytes = int(self.setting(f"mapreduce.{side}.memory.mb", 0))
        threads = spec.options.threads or int(self.setting(f"mapreduce.{side}.cpu.vcores", 1))
        memory = spec.options.memory or (int(megabytes * 2**20 * SHARE_OF_CONTAINER) if megabytes > 0 else None)
        self.options, self.run = replace(spec.options, threads=threads, memory=memory), spec.run
        self.spec = replace(spec, options=self.options)
        if getattr(self.job.options, "profile", None):
            self.spec = with_profile(self.spec, self.shipped("profile"))

    def setting(self, name: str, default: Any = "") -> Any:
        return self.environment.get(name.replace(".", "_"), default)

    def shipped(self, name: str) -> list[Message]:
        if name not in self._shipped:
            self._shipped[name] = list(read_messages(self.folder / getattr(self.job.options, name)))
        return self._shipped[name]

    def lines(self) -> Iterator[bytes]:
        return self.job._read_input() if self.job.options.args else iter(self.job.stdin)

    def messages(self) -> Iterator[Message]:
        return messages_in(self.lines())

    def raw_pieces(self) -> Iterator[Piece]:
        if not self.text_files:
            for line in self.lines():
                yield from pieces_of_split(staging.split_in(line), self)
            return
        for argument in self.job.options.args or [None]:
            location = argument or self.setting("mapreduce.map.input.file")
            known = self.text_files.get(posixpath.basename(location))
            name, dialect = (known.name, known.dialect) if known else (location, self.text_files[""].like)
            assert dialect
            with opened(Path(argument), name) if argument else nullcontext(self.job.stdin) as stream:
                yield from pieces_of_text(stream, dialect, name, is_at_start=self.position[1] == 0)

    def count(self, counter: str, amount: int) -> None:
        self.job.increment_counter(COUNTERS, counter, int(amount))

    def store(self, role: str) -> Server | None:
        if role not in self.spec.servers:
            return None
        address, name = self.spec.servers[role]
        return Server(address, name, self._secrets[role]).on_host()

    @cached_property
    def _secrets(self) -> dict[str, dict[str, str]]:
        """Read from where the driver put them, since YARN would keep a shipped copy on every node."""
        place = Location(self.job.options.secrets)
        stored = json.loads(
            hdfs.in_task().run("-cat", hdfs.literal(place.text)) if place.scheme else place.path.read_text()
        )
        os.environ.update(stored["variables"])
        return stored["servers"]

    def add_to_output(self, *files: Path, subfolder: str = "") -> None:
        """They go to this attempt's own folder, which Hadoop commits only if the attempt wins."""
        folder = posixpath.join(self.setting("mapreduce.task.output.dir"), subfolder).rstrip("/")
        if not Location(folder).scheme:
            Path(folder).mkdir(exist_ok=True)
            for file in files:
                shutil.move(file, folder)
            return
        shell = hdfs.in_task()
        if self.stage.output is Output.FILES:  # Its output is lazy, so Hadoop has not made the folder.
            shell.run("-mkdir", "-p", folder)
        shell.run("-moveFromLocal", *(file.as_uri() for file in files), hdfs.literal(folder) + "/")
