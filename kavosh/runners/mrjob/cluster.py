"""What mrjob's simulators and Hadoop share, as the driver sees them."""

import json
import logging
import os
import time
from abc import abstractmethod
from collections import deque
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from kavosh.common import servers
from kavosh.errors import InputError, OptionError
from kavosh.runners.cluster import Cluster, Prepared, Step
from kavosh.runners.mrjob import staging
from kavosh.runners.mrjob.job import FAILURES, job_class, write_launcher
from kavosh.runners.mrjob.lines import PARTS, REPORTS, read_messages, write_messages
from kavosh.sources.source import FileSplit
from kavosh.sources.text.lines import count_lines
from kavosh.stages.messages import Message
from kavosh.stages.stage import Output

SPEC, MANIFEST, SECRETS, LINKS = "spec.json", "manifest", "secrets.json", "input"
# Kavosh itself says where a job runs, and what it reads and writes.
OWN_ARGUMENTS = ("--runner", "--output-dir", "--step-output-dir", "--cat-output", "--local-tmp-dir")

# mrjob would print its warnings beside our own messages.
logging.getLogger("mrjob").addHandler(logging.NullHandler())


class MrjobCluster(Cluster):
    """The files for tasks are gathered in `outgoing`. Tasks find them under `home`, which may be that same folder."""

    home: str
    has_secrets = False

    @property
    def outgoing(self) -> Path:
        return self.folder / "outgoing"

    def prepare(self, prepared: Prepared) -> None:
        self.spec, self.input, self.splits, locations, secrets = prepared
        self.outgoing.mkdir()
        splits = self.splits if locations else staging.linked(self.splits, self.outgoing / LINKS)
        files = [split for split in splits if isinstance(split, FileSplit)]
        self.reads_lines = all(source.has_line_rows for source in self.input.sources)
        if not self.reads_lines:
            staging.write_manifest(splits, None if locations else f"{self.home}/{LINKS}", self.outgoing / MANIFEST)
            text_files, self.inputs = {}, [f"{self.home}/{MANIFEST}"]
        elif locations:
            text_files, self.inputs = {"": files[0]}, locations
        else:
            text_files, self.inputs = {file.location: file for file in files}, self.linked_inputs(files)
        staging.write_spec(self.spec, text_files, self.outgoing / SPEC)
        if secrets:
            self.has_secrets = True
            with os.fdopen(os.open(self.outgoing / SECRETS, os.O_WRONLY | os.O_CREAT, 0o600), "w") as file:
                json.dump({"servers": secrets, "variables": servers.client_variables()}, file)

    @abstractmethod
    def linked_inputs(self, files: list[FileSplit]) -> list[str]:
        """What a job reads, for text on this machine."""

    @abstractmethod
    def submit(self, step: Step) -> dict[str, int]:
        """Returns the job's counters."""

    @abstractmethod
    def local_copy(self, output: str, parts: str) -> Path:
        """A folder on this machine that holds at least these parts of the output."""

    @abstractmethod
    def first_part(self, output: str) -> str:
        """Where a job finds the output of one that had a single reducer."""

    def run(self, step: Step) -> dict[str, int]:
        began = time.perf_counter()
        counters = self.submit(step)
        seconds, shuffled = time.perf_counter() - began, counters.get("shuffle bytes", 0)
        self.costs.append({"pass": step.stage.title, "shuffle bytes": shuffled, "seconds": seconds})
        for source in self.input.sources:
            source.check_unchanged()
        if counters.get(FAILURES) and step.stage.output is not Output.FILES:  # Raise it now, and spare the later jobs.
            deque((self.read_reports if step.stage.output is Output.DATA else self.read)(step.writes), maxlen=0)
        self.finished.add(step.writes)
        return counters

    def read(self, output: str) -> Iterator[Message]:
        return read_messages(self.local_copy(output, PARTS))

    def read_reports(self, output: str) -> Iterator[Message]:
        return read_messages(self.local_copy(output, REPORTS), REPORTS)

    def with_true_line(self, error: InputError) -> InputError:
        if not (error.place and error.place.split and error.place.split[1]):
            return error
        name, start = error.place.split
        if (path := self.outgoing / LINKS / name).suffix or not path.exists():  # It is compressed, or in HDFS.
            return error
        with path.open("rb") as file:
            before = sum(count_lines(file.read(min(2**24, start - done))) for done in range(0, start, 2**24))
        if self.options.runner == "hadoop":  # It leaves the line that a split starts in to the split before.
            before += 1
        return InputError(error.problem, error.place._replace(number=before + error.place.number, split=None))

    def runner_settings(self, step: Step, arguments: list[str], inputs: list[str], output: str) -> dict[str, Any]:
        """What one of mrjob's runners takes. The user's own arguments come last, so they win."""
        sides = {name: self.first_part(name) for name in step.stage.needs if name in self.finished}
        for name, messages in step.ships.items():
            write_messages(messages, path := self.folder / f"shipped-{name}")
            sides[name] = str(path)
        files = [f"--spec={self.home}/{SPEC}#{SPEC}", *(f"--{name}={path}#{name}" for name, path in sides.items())]
        if self.has_secrets:
            files.append(f"--secrets={self.home}/{SECRETS}")
        kind = job_class(step.stage, str(write_launcher(step.stage, self.folder)))
        try:
            job = kind([*files, *arguments, *self.options.mrjob_args])
            self.check_mrjob_args(vars(kind([*files, *self.options.mrjob_args]).options))
        except OptionError:
            raise
        except ValueError as error:
            raise OptionError(f"mrjob refused its arguments: {error}.") from error
        return job._runner_kwargs() | {
            "input_paths": inputs,
            "output_dir": output,
            "bootstrap_mrjob": False,  # Tasks import it from the same place as Kavosh.
            "local_tmp_dir": str(self.folder),
        }

    def check_mrjob_args(self, given: Mapping[str, Any]) -> None:
        if given["args"]:
            raise OptionError(f"mrjob does not know the argument {given['args'][0]!r}. Inputs go before `--`.")
        for flag in OWN_ARGUMENTS:
            if given.get(flag[2:].replace("-", "_")) is not None:
                raise OptionError(f"Kavosh sets mrjob's {flag} itself. Use --runner, -o or TMPDIR instead.")
        reduces = (given["jobconf"] or {}).get("mapreduce.job.reduces")
        if reduces and self.options.nodes and reduces != str(self.options.nodes):
            raise OptionError(f"--nodes {self.options.nodes} contradicts mapreduce.job.reduces={reduces}. Drop one.")
