"""What the driver needs of a place to run jobs."""

import shutil
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from kavosh.errors import OptionError
from kavosh.mapreduce.hdfs import Shell
from kavosh.mapreduce.job import BlockJob
from kavosh.mapreduce.spec import Spec
from kavosh.mapreduce.staging import Staged
from kavosh.options import Options


class Step(NamedTuple):
    """A job, with where it reads and writes. Outputs go by name, and None is the input itself."""

    job: type[BlockJob]
    reads: str | None
    writes: str


class Runner(ABC):
    shell: Shell | None = None
    spec: Spec

    def __init__(self, options: Options, folder: Path) -> None:
        """`folder` is a temporary one on this machine."""
        self.options, self.folder = options, folder
        self.finished: set[str] = set()

    @abstractmethod
    def default_nodes(self, input_bytes: int) -> int: ...

    @abstractmethod
    def prepare(self, spec: Spec, staged: Staged) -> None:
        """Put the spec and the input where tasks can read them."""

    @abstractmethod
    def run(self, step: Step) -> dict[str, int]:
        """Returns the job's counters."""

    @abstractmethod
    def fetch(self, outputs: list[str]) -> Path:
        """A local folder that holds these outputs."""

    @abstractmethod
    def side_file(self, output: str) -> str: ...

    def close(self) -> None:  # noqa: B027
        """Remove what the jobs left outside `folder`."""

    def make_job(self, step: Step, spec_file: str, arguments: list[str]) -> BlockJob:
        """The user's own arguments for mrjob come last, so they win."""
        sides = [f"--{name}={self.side_file(name)}#{name}" for name in step.job.side_files if name in self.finished]
        with refusing_bad_arguments():
            return step.job([f"--spec={spec_file}#spec.json", *sides, *arguments, *self.options.mrjob_args])

    def runner_settings(self, job: BlockJob, inputs: list[str], output: str) -> dict[str, Any]:
        if job.options.args:
            raise OptionError(f"mrjob does not know the argument {job.options.args[0]!r}. Inputs go before `--`.")
        # A copy, because Hadoop cannot ship from a path with spaces.
        script = Path(shutil.copy(job.mr_job_script(), self.folder))
        settings = job._runner_kwargs() | {
            "mr_job_script": str(script),
            "input_paths": inputs,
            "output_dir": output,
        }
        # Tasks import mrjob from the same place as Kavosh.
        return settings | {"bootstrap_mrjob": False, "local_tmp_dir": str(self.folder)}


@contextmanager
def refusing_bad_arguments() -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise OptionError(f"mrjob refused its arguments: {error}.") from error
