"""What the driver needs of a place to run jobs."""

import json
import os
import shutil
import time
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Iterator, Mapping
from pathlib import Path
from types import MappingProxyType
from typing import Any, NamedTuple

from kavosh import servers
from kavosh.errors import InputError, OptionError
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
SECRETS = "secrets.json"
# Kavosh itself says where a job runs, and what it reads and writes.
OWN_ARGUMENTS = ("--runner", "--output-dir", "--step-output-dir", "--cat-output", "--local-tmp-dir")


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
        self.secrets: str | None = None  # Where tasks find them.

    @abstractmethod
    def default_nodes(self, input_bytes: int) -> int: ...

    def prepare(self, spec: Spec, staged: Staged, secrets: dict[str, dict[str, str]]) -> None:
        """Put the spec, the input and each server's secrets where tasks can read them."""
        self.spec, self.staged = spec, staged
        if secrets:
            self.secrets = str(self.folder / SECRETS)
            with os.fdopen(os.open(self.secrets, os.O_WRONLY | os.O_CREAT, 0o600), "w") as file:
                json.dump({"servers": secrets, "variables": servers.client_variables()}, file)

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
        """Run a job. Its counters are gleaned from Hadoop's log, so they serve reports, and no outcome rests on them.

        An error that a task recorded is raised by whoever reads the output. A counter only lets that happen sooner.
        """
        began = time.perf_counter()
        counters = self.submit(step)
        seconds, shuffled = time.perf_counter() - began, counters.get("shuffle bytes", 0)
        self.costs.append({"pass": step.job.title, "shuffle bytes": shuffled, "seconds": seconds})
        for source in self.staged.input.sources:
            source.check_unchanged()
        if counters.get(FAILURES) and not step.job.leaves_files:
            deque(read_blocks(self.fetch([step.writes]) / step.writes), maxlen=0)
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

    def with_true_line(self, error: InputError) -> InputError:
        """A task numbers lines from the start of its split."""
        place, local = error.place, self.staged.local
        if not (place and place.split and place.split[1] and local):
            return error
        name, start = place.split
        if (path := local[0].with_name(name)).suffix:  # It is compressed.
            return error
        with path.open("rb") as file:
            before = sum(count_lines(file.read(min(2**24, start - done))) for done in range(0, start, 2**24))
        # Hadoop leaves the line that a split starts in to the split before.
        line = before + (self.options.runner == "hadoop") + place.number
        return InputError(error.problem, place._replace(number=line, split=None))

    def runner_settings(
        self, step: Step, spec_file: str, arguments: list[str], inputs: list[str], output: str
    ) -> dict[str, Any]:
        """What one of mrjob's runners takes. The user's own arguments come last, so they win."""
        sides = {name: self.side_file(name) for name in step.job.side_files if name in self.finished}
        sides |= {name: str(path) for name, path in step.ships.items()}
        files = [f"--spec={spec_file}#spec.json", *(f"--{name}={path}#{name}" for name, path in sides.items())]
        files += [f"--secrets={self.secrets}"] if self.secrets else []
        try:
            job = step.job([*files, *arguments, *self.options.mrjob_args])
            theirs = vars(step.job([*files, *self.options.mrjob_args]).options)
        except ValueError as error:
            raise OptionError(f"mrjob refused its arguments: {error}.") from error
        if job.options.args:
            raise OptionError(f"mrjob does not know the argument {job.options.args[0]!r}. Inputs go before `--`.")
        for flag in OWN_ARGUMENTS:
            if theirs.get(flag[2:].replace("-", "_")) is not None:
                raise OptionError(f"Kavosh sets mrjob's {flag} itself. Use --runner, -o or TMPDIR instead.")
        reduces = (theirs["jobconf"] or {}).get("mapreduce.job.reduces")
        if reduces and self.options.nodes and reduces != str(self.options.nodes):
            raise OptionError(f"--nodes {self.options.nodes} contradicts mapreduce.job.reduces={reduces}. Drop one.")
        return job._runner_kwargs() | {
            "mr_job_script": shutil.copy(job.mr_job_script(), self.folder),  # Hadoop cannot ship a path with spaces.
            "input_paths": inputs,
            "output_dir": output,
            "bootstrap_mrjob": False,  # Tasks import it from the same place as Kavosh.
            "local_tmp_dir": str(self.folder),
        }
