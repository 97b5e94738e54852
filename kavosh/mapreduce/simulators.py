"""mrjob's inline and local runners, with progress, a prompt Ctrl-C, and the failing task's own error."""

import shutil
import subprocess
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import IO, Any

from mrjob.inline import InlineMRJobRunner
from mrjob.local import LocalMRJobRunner

import kavosh
from kavosh import machine, progress
from kavosh.engine import kernel_cache
from kavosh.errors import JobError
from kavosh.mapreduce.job import COUNTERS
from kavosh.mapreduce.runner import NO_INPUT, Runner, Step
from kavosh.mapreduce.spec import Spec
from kavosh.mapreduce.staging import Staged
from kavosh.parallel import in_threads


class LocalRunner(LocalMRJobRunner):
    """Starts tasks from threads. mrjob forks a pool, which is unsafe beside threads and orphans its tasks."""

    def __init__(self, stage: progress.Stage, **settings: Any) -> None:
        super().__init__(**settings)
        self.stage = stage
        self.tasks: list[subprocess.Popen[bytes]] = []
        self.is_stopped = False

    def _run_multiple(self, funcs: Iterable[Callable[[], None]], num_processes: int | None = None) -> None:
        tasks = list(funcs)
        self.stage.done, self.stage.total = 0, len(tasks)
        try:
            for _ in in_threads(lambda task: task(), tasks, self._num_cores()):
                self.stage.done += 1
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
                    f"{self.stage.title}: {task_type} {task_num} ended with status {status}. {''.join(said)}"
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


class Simulator(Runner):
    def default_nodes(self, input_bytes: int) -> int:
        return machine.cores() if self.options.runner == "local" else 1

    def prepare(self, spec: Spec, staged: Staged, secrets: dict[str, dict[str, str]]) -> None:
        super().prepare(spec, staged, secrets)
        spec.save(self.folder / "spec.json")
        self.inputs, self.outputs = staged.local, self.folder
        if staged.by_manifest:
            self.inputs = [self.folder / "manifest"]
            staged.write_manifest(self.inputs[0], str(self.folder / "input"))
        if not any(kernel_cache.cache_folder().glob("advance-*")):
            kernel_cache.announce_compiling()

    def submit(self, step: Step) -> dict[str, int]:
        is_local, spec_file = self.options.runner == "local", self.folder / "spec.json"
        arguments = [f"--runner={self.options.runner}"]
        if is_local:  # So that tasks run this very Kavosh, installed or not.
            arguments.append(f"--cmdenv=PYTHONPATH={Path(kavosh.__file__).parents[1]}")
        inputs = self.inputs
        if step.reads is not None:
            inputs = [spec_file] if step.reads == NO_INPUT else sorted((self.outputs / step.reads).glob("part-*"))
        output = str(self.outputs / step.writes)
        settings = self.runner_settings(step, str(spec_file), arguments, list(map(str, inputs)), output)
        stage = progress.begin(step.job.title)
        with LocalRunner(stage, **settings) if is_local else InlineRunner(**settings) as runner:
            runner.run()
            return runner.counters()[0].get(COUNTERS, {})

    def fetch(self, outputs: list[str], parts: str = "part-*") -> Path:
        return self.outputs

    def side_file(self, output: str) -> str:
        return str(self.outputs / output / "part-00000")

    def keep_outputs(self, folder: Path, token: str) -> None:
        self.outputs = folder / token

    def discard(self, output: str = "") -> None:
        shutil.rmtree(self.outputs / output, ignore_errors=True)
