"""What the driver needs of a place to run jobs. The simulators and Hadoop are such places."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from types import MappingProxyType
from typing import Any, NamedTuple

from kavosh.common.hdfs import Shell
from kavosh.errors import InputError
from kavosh.layouts.reader import Input
from kavosh.mining.question import Question
from kavosh.options.options import Options
from kavosh.sources.source import Split
from kavosh.stages.messages import Message
from kavosh.stages.spec import Spec
from kavosh.stages.stage import Stage
from kavosh.stages.task import question_from, with_profile

# For a stage that reads nothing.
NO_INPUT = "nothing"


class Step(NamedTuple):
    """A stage, with where it reads and writes, and what the driver ships to its tasks.

    Outputs go by name, and None is the input itself. An earlier output is shipped to any stage that `needs` it.
    """

    stage: Stage
    reads: str | None
    writes: str
    ships: Mapping[str, Sequence[Message]] = MappingProxyType({})


class Prepared(NamedTuple):
    """All that a run's jobs are given. `locations` are the input's, if it lies in HDFS."""

    spec: Spec
    input: Input
    splits: list[Split]
    locations: list[str]
    secrets: dict[str, dict[str, str]]


class Cluster(ABC):
    shell: Shell | None = None  # If it has an HDFS.
    spec: Spec
    input: Input
    splits: list[Split]

    def __init__(self, options: Options, folder: Path) -> None:
        """`folder` is a private, temporary one on this machine."""
        self.options, self.folder = options, folder
        self.finished: set[str] = set()
        self.costs: list[dict[str, Any]] = []  # Of each job that has run.

    @abstractmethod
    def default_nodes(self, input_bytes: int) -> int: ...

    @abstractmethod
    def prepare(self, prepared: Prepared) -> None:
        """Put it all where tasks can read it."""

    @abstractmethod
    def run(self, step: Step) -> dict[str, int]:
        """Run a job. Its counters may be missing, so they serve reports, and no outcome rests on them.

        An error that a task recorded is raised by whoever reads the output.
        """

    @abstractmethod
    def fetch(self, *outputs: str) -> None:
        """Bring these to the driver together, which may be cheaper than one by one."""

    @abstractmethod
    def read(self, output: str) -> Iterator[Message]: ...

    @abstractmethod
    def read_reports(self, output: str) -> Iterator[Message]:
        """Of a stage whose output is too large for the driver."""

    @abstractmethod
    def keep_outputs(self, folder: Path, token: str) -> None:
        """Write the outputs where a later run finds them: in this local folder, or in HDFS under this token."""

    @abstractmethod
    def discard(self, output: str = "") -> None:
        """Remove an output, or all of them."""

    def close(self) -> None:  # noqa: B027
        """Remove what the jobs left outside `folder`."""

    def with_true_line(self, error: InputError) -> InputError:
        """For a task that numbered lines from the start of its split."""
        return error

    def settled_spec(self, *also: str) -> Spec:
        """With a table's bins, as the tasks had it. Other outputs are fetched on the way."""
        if not self.spec.needs_profile:
            self.fetch(*also)
            return self.spec
        self.fetch("profile", *also)
        return with_profile(self.spec, self.read("profile"))

    def question(self, *also: str) -> Question:
        return question_from(self.settled_spec("dictionary", *also), self.read("dictionary"))
