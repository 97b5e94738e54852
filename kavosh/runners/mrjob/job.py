"""Any stage as an mrjob job: it moves the messages, stays alive, and hands errors on."""

import itertools
import os
import sys
import threading
from collections.abc import Callable, Iterable, Mapping
from functools import cache, partial
from pathlib import Path
from typing import ClassVar

from mrjob.job import MRJob
from mrjob.protocol import BytesProtocol
from mrjob.step import MRStep

from kavosh.common import progress
from kavosh.errors import KavoshError, StorageError
from kavosh.runners.mrjob import lines, staging
from kavosh.runners.mrjob.script import outcome_of
from kavosh.runners.mrjob.task import MrjobTask
from kavosh.stages.messages import Failure, Message
from kavosh.stages.stage import Output, Stage

FAILURES = "failures"
# How the driver finds an error of ours among a task's logs.
ERROR_MARK = "Kavosh error: "
LAUNCHER = """\
from kavosh.runners.mrjob.containers import keep_libraries_lean

if __name__ == "__main__":
    keep_libraries_lean()
    from {module} import {constant}
    from kavosh.runners.mrjob.job import launch

    launch({constant})
"""


class StageJob(MRJob):
    INPUT_PROTOCOL = INTERNAL_PROTOCOL = OUTPUT_PROTOCOL = BytesProtocol
    stage: ClassVar[Stage]
    script: ClassVar[str]

    # Where the task finds its settings and its files.
    environment: Mapping[str, str] = os.environ
    folder = Path()

    @classmethod
    def mr_job_script(cls) -> str:
        return cls.script

    def configure_args(self) -> None:
        super().configure_args()
        self.add_file_arg("--spec", required=True)
        self.add_passthru_arg("--secrets", help="Where the secrets of the spec's servers are, here or in HDFS.")
        self.add_passthru_arg("--map-only", action="store_true")
        for name in self.stage.needs:
            self.add_file_arg(f"--{name}")

    def steps(self) -> list[MRStep]:
        # These only tell mrjob which sides the step has. Pairs would cost a Python call for each line.
        return [MRStep(mapper=self.run_mapper, **({} if self.is_map_only else {"reducer": self.run_reducer}))]

    @property
    def is_map_only(self) -> bool:
        return self.options.map_only

    def load_spec(self, task: MrjobTask) -> None:
        task.take_up(staging.read_spec(self.folder / self.options.spec))

    def run_mapper(self, step_num: int = 0) -> None:
        self._as_task(self._map)

    def run_reducer(self, step_num: int = 0) -> None:
        self._as_task(self._reduce)

    def _map(self, task: MrjobTask) -> None:
        if self.is_map_only:
            self._write((message for _, message in self.stage.map(task)), task, str(task.number))
            return
        label_for, shuffled = cache(partial(lines.label_for, reducers=self.stage.reducers(task.spec))), 0
        for reducer, message in self.stage.map(task):
            shuffled += sum(map(self.stdout.write, lines.lines_of(message, label_for(reducer))))
        task.count("shuffle bytes", shuffled)

    def _reduce(self, task: MrjobTask) -> None:
        # The simulators may give one task the lines of several reducers.
        for reducer, own in itertools.groupby(self.stdin, lines.reducer_of):
            self._write(self.stage.reduce(task, reducer, lines.messages_in(own)), task, str(reducer))

    def _write(self, output: Iterable[Message], task: MrjobTask, name: str) -> None:
        """Where the driver will not read the output, the reports among it go to a file of this name beside it."""
        is_aside = self.stage.output is not Output.MESSAGES and (self.options.run_reducer or self.is_map_only)
        reports = []
        for message in output:
            if message.is_report and is_aside:
                reports.append(message)
            else:
                self.stdout.writelines(lines.lines_of(message))
        if reports:
            with task.new_file(f"{lines.REPORTS}/part-{name}") as path:
                if self.stage.output is Output.FILES and task.spec.result and task.spec.result.is_for_script:
                    path.write_text("".join(map(outcome_of, reports)))
                else:
                    lines.write_messages(reports, path)

    def _as_task(self, work: Callable[[MrjobTask], None]) -> None:
        # Kernels that were not shipped are compiled once for each node, into the user's own folder there.
        if user_folders := os.environ.get("LOCAL_USER_DIRS"):
            os.environ.setdefault("KAVOSH_CACHE", str(Path(user_folders.split(",")[0], "kavosh")))
        task = MrjobTask(self, self.environment, self.folder)
        with progress.reported_by(partial(self._beat, task), self.stage.title):
            try:
                self.load_spec(task)
                work(task)
            except KavoshError as error:
                self._fail(error, task)
            while self.stdin.read(2**20):
                pass  # Hadoop takes a closed pipe for a crash.
        self.stdout.flush()

    def _fail(self, error: KavoshError, task: MrjobTask) -> None:
        """Another attempt may reach a file system. And with nobody to read a report, the job itself has to fail."""
        is_unread = not hasattr(task, "spec") or (self.stage.output is Output.FILES and not task.spec.result)
        if is_unread or isinstance(error, StorageError):
            sys.exit(f"{ERROR_MARK}{error}")
        self._write([Failure.of(error)], task, f"failure-{task.number}")
        task.count(FAILURES, 1)

    def _beat(self, task: MrjobTask, activities: list[progress.Activity], finished: threading.Event) -> None:
        """Hadoop kills a task that is silent for long. Kernels release the GIL, so this thread keeps talking."""
        seconds = min(5, max(int(task.setting("mapreduce.task.timeout", 0)), 0) / 10_000 or 5)
        while not finished.wait(seconds):
            self.set_status(f"{activities[-1].title} {activities[-1].detail}".strip())


def job_class(stage: Stage, script: str) -> type[StageJob]:
    return type(StageJob.__name__, (StageJob,), {"stage": stage, "script": script, "__doc__": stage.title})


def write_launcher(stage: Stage, folder: Path) -> Path:
    """mrjob ships one script, and runs it as each task."""
    path = folder / f"{stage.name}.py"
    path.write_text(LAUNCHER.format(module=stage.module, constant=stage.name.upper()))
    return path


def launch(stage: Stage) -> None:
    """For a launcher's main program."""
    job_class(stage, str(Path(sys.argv[0]).resolve())).run()
