"""What the driver needs of a place to run jobs."""

import json
import os
import re
import shutil
import time
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from pathlib import Path
from types import MappingProxyType
from typing import Any, NamedTuple

from kavosh.errors import InputError, JobError, OptionError
from kavosh.mapreduce.blocks import Block
from kavosh.mapreduce.hdfs import Shell
from kavosh.mapreduce.job import FAILURES, BlockJob, plan_from, read_blocks, with_profile
from kavosh.mapreduce.spec import Spec
from kavosh.mapreduce.staging import Staged
from kavosh.mining.plan import Plan
from kavosh.options import Options
from kavosh.reading.lines import count_lines

# For a job that reads nothing. Hadoop starts no mapper without some file, so it is given the spec.
NO_INPUT = "spec.json"


class Step(NamedTuple):
    """A job, with where it reads and writes, and files of the driver's to ship to its tasks.

    Outputs go by name, and None is the input itself.
    """

    job: type[BlockJob]
    reads: str | None
    writes: str
    ships: Mapping[str, Path] = MappingProxyType({})


class Runner(ABC):
    shell: Shell | None = None
    spec: Spec
    staged: Staged

    def __init__(self, options: Options, folder: Path) -> None:
        """`folder` is a private, temporary one on this machine."""
        self.options, self.folder = options, folder
        self.finished: set[str] = set()
        self.costs: list[dict[str, Any]] = []  # Of each job that has run.
        self.passwords: Path | None = None

    @abstractmethod
    def default_nodes(self, input_bytes: int) -> int: ...

    def prepare(self, spec: Spec, staged: Staged, passwords: dict[str, str]) -> None:
        """Put the spec and the input where tasks can read them."""
        self.spec, self.staged = spec, staged
        if passwords:
            self.passwords = self.folder / "passwords.json"
            with os.fdopen(os.open(self.passwords, os.O_WRONLY | os.O_CREAT, 0o600), "w") as file:
                json.dump(passwords, file)

    @abstractmethod
    def submit(self, step: Step) -> dict[str, int]:
        """Returns the job's counters."""

    @abstractmethod
    def fetch(self, outputs: list[str], parts: str = "part-*") -> Path:
        """A local folder that holds these outputs, or at least these parts of them."""

    @abstractmethod
    def side_file(self, output: str) -> str: ...

    @abstractmethod
    def keep_outputs(self, folder: Path, token: str) -> None:
        """Write the outputs where a later run finds them: in this local folder, or in HDFS under this token."""

    @abstractmethod
    def discard(self, output: str = "") -> None:
        """Remove an output, or all of them."""

    def close(self) -> None:  # noqa: B027
        """Remove what the jobs left outside `folder`."""

    def run(self, step: Step) -> dict[str, int]:
        """Run a job, and raise any error that its tasks recorded."""
        began = time.perf_counter()
        counters = self.submit(step)
        seconds, shuffled = time.perf_counter() - began, counters.get("shuffle bytes", 0)
        self.costs.append({"pass": step.job.title, "shuffle bytes": shuffled, "seconds": seconds})
        if counters.get(FAILURES):
            try:
                for _ in read_blocks(self.fetch([step.writes]) / step.writes):
                    pass
            except InputError as error:
                raise self._with_true_line(error) from None
            raise JobError(f"{step.job.title} failed, and left no reason.")
        self.finished.add(step.writes)
        return counters

    def plan_and(self, *outputs: str) -> tuple[Plan, Iterator[Block]]:
        """The plan that the tasks made, and the blocks of these outputs."""
        spec = self.spec
        folder = self.fetch([*["profile"] * spec.needs_profile, "dictionary", *outputs])
        if spec.needs_profile:
            spec = with_profile(spec, folder / "profile")
        blocks = (block for output in outputs for block in read_blocks(folder / output))
        return plan_from(spec, folder / "dictionary"), blocks

    def _with_true_line(self, error: InputError) -> InputError:
        """A task numbers lines from the start of its split."""
        name, start = error.split or ("", 0)
        place, local = re.search(r" \(counting from byte [\d,]+\), line ([\d,]+)", str(error)), self.staged.local
        if not (place and local) or (path := local[0].with_name(name)).suffix:
            return error
        with path.open("rb") as file:
            before = sum(count_lines(file.read(min(2**24, start - done))) for done in range(0, start, 2**24))
        # Hadoop leaves the line that a split starts in to the split before.
        line = before + (self.options.runner == "hadoop") + int(place[1].replace(",", ""))
        return InputError(str(error).replace(place[0], f", line {line:,}"))

    def runner_settings(
        self, step: Step, spec_file: str, arguments: list[str], inputs: list[str], output: str
    ) -> dict[str, Any]:
        """What one of mrjob's runners takes. The user's own arguments come last, so they win."""
        sides = {name: self.side_file(name) for name in step.job.side_files if name in self.finished}
        sides |= {name: str(path) for name, path in {**step.ships, "passwords": self.passwords}.items() if path}
        files = [f"--spec={spec_file}#spec.json", *(f"--{name}={path}#{name}" for name, path in sides.items())]
        try:
            job = step.job([*files, *arguments, *self.options.mrjob_args])
        except ValueError as error:
            raise OptionError(f"mrjob refused its arguments: {error}.") from error
        if job.options.args:
            raise OptionError(f"mrjob does not know the argument {job.options.args[0]!r}. Inputs go before `--`.")
        return job._runner_kwargs() | {
            "mr_job_script": shutil.copy(job.mr_job_script(), self.folder),  # Hadoop cannot ship a path with spaces.
            "input_paths": inputs,
            "output_dir": output,
            "bootstrap_mrjob": False,  # Tasks import it from the same place as Kavosh.
            "local_tmp_dir": str(self.folder),
        }
