"""mrjob's inline and local runners, with progress, a prompt Ctrl-C, and the failing task's own error."""

import shutil
import subprocess
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import IO, Any

from mrjob.inline import InlineMRJobRunner
from mrjob.local import LocalMRJobRunner

from kavosh.common import machine, progress
from kavosh.common.parallel import in_threads
from kavosh.errors import JobError
from kavosh.kernels import cache as kernel_cache
from kavosh.options.options import Options
from kavosh.runners.cluster import NO_INPUT, Prepared, Step
from kavosh.runners.mrjob.cluster import LINKS, SPEC, MrjobCluster
from kavosh.runners.mrjob.environment import PACKAGE
from kavosh.runners.mrjob.task import COUNTERS
from kavosh.sources.source import FileSplit


class LocalRunner(LocalMRJobRunner):
    """Starts tasks from threads. mrjob forks a pool, which is unsafe beside threads and orphans its tasks."""

    def __init__(self, activity: progress.Activity, **settings: Any) -> None:
        super().__init__(**settings)
        self.activity = activity
        self.tasks: list[subprocess.Popen[bytes]] = []
        self.is_stopped = False

    def _run_multiple(self, funcs: Iterable[Callable[[], None]], num_processes: int | None = None) -> None:
        tasks = list(funcs)
        self.activity.done, self.activity.total = 0, len(tasks)
        try:
            for _ in in_threads(lambda task: task(), tasks, self._num_cores()):
                self.activity.done += 1
        except BaseException:
            self.is_stopped = True
            for task in self.tasks:
                task.kill()
            raise

    def _invoke_task_func(self, task_type: str, step_num: int, task_num: int) -> Callable[..., None]:
        def invoke(stdin: IO[bytes], stdout: IO[bytes], stderr: IO[bytes], folder: str, env: dict[str, str]) -> None:
            command = self._substep_args(step_num, task_type)
            task = subprocess.Popen(command, stdin=stdin, stdout=stdout, stderr=stderr, cwd=folder, env=env)
            self.tasks.append(task)
            if self.is_stopped:
                task.kill()
            if status := task.wait():
                log = Path(stderr.name).read_text(errors="replace").splitlines()
                said = [line for line in log if not line.startswith("reporter:")][-1:]
                raise JobError(
                    f"{self.activity.title}: {task_type} {task_num} ended with status {status}. {''.join(said)}"
                )

        return invoke


class InlineRunner(InlineMRJobRunner):
    """Hands each task its streams, settings and folder. mrjob changes the process's own, under every other thread."""

    def _invoke_task_func(self, task_type: str, step_num: int, task_num: int) -> Callable[..., None]:
        def invoke(stdin: IO[bytes], stdout: IO[bytes], stderr: IO[bytes], folder: str, env: dict[str, str]) -> None:
            task = self._mrjob_cls(self._args_for_task(step_num, task_type)).sandbox(stdin, stdout, stderr)
            task.environment, task.folder = env, Path(folder)
            task.execute()

        return invoke


class Simulator(MrjobCluster):
    def __init__(self, options: Options, folder: Path) -> None:
        super().__init__(options, folder)
        self.home, self.outputs = str(self.outgoing), folder

    def default_nodes(self, input_bytes: int) -> int:
        return machine.cores() if self.options.runner == "local" else 1

    def linked_inputs(self, files: list[FileSplit]) -> list[str]:
        return [f"{self.home}/{LINKS}/{file.location}" for file in files]

    def prepare(self, prepared: Prepared) -> None:
        super().prepare(prepared)
        if not any(kernel_cache.cache_folder().glob("advance-*")):
            kernel_cache.announce_compiling()

    def submit(self, step: Step) -> dict[str, int]:
        is_local, arguments = self.options.runner == "local", [f"--runner={self.options.runner}"]
        if is_local:  # So that tasks run this very Kavosh, installed or not.
            arguments.append(f"--cmdenv=PYTHONPATH={PACKAGE.parent}")
        inputs = self.inputs
        if step.reads == NO_INPUT:  # No mapper starts without some file.
            inputs = [f"{self.home}/{SPEC}"]
        elif step.reads is not None:
            inputs = sorted(map(str, (self.outputs / step.reads).glob("part-*")))
        settings = self.runner_settings(step, arguments, inputs, str(self.outputs / step.writes))
        activity = progress.begin(step.stage.title)
        with LocalRunner(activity, **settings) if is_local else InlineRunner(**settings) as runner:
            runner.run()
            return runner.counters()[0].get(COUNTERS, {})

    def fetch(self, *outputs: str) -> None:
        """They are on this machine."""

    def local_copy(self, output: str, parts: str) -> Path:
        return self.outputs / output

    def first_part(self, output: str) -> str:
        return str(self.outputs / output / "part-00000")

    def keep_outputs(self, folder: Path, token: str) -> None:
        self.outputs = folder / token

    def discard(self, output: str = "") -> None:
        shutil.rmtree(self.outputs / output, ignore_errors=True)
