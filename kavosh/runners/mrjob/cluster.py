"""What mrjob's simulators and Hadoop share, as the driver sees them."""

import json
import logging
import os
import tempfile
import time
from abc import abstractmethod
from collections import deque
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from kavosh.common import progress, servers
from kavosh.common.locations import Kind, Location, joined, parent_of
from kavosh.errors import OptionError
from kavosh.runners.cluster import BASKETS, Cluster, Prepared, Step
from kavosh.runners.mrjob import staging
from kavosh.runners.mrjob.job import FAILURES, job_class, write_launcher
from kavosh.runners.mrjob.lines import REPORTS, read_messages, write_messages
from kavosh.runners.sizing import guessed_size
from kavosh.stages.messages import Message
from kavosh.stages.stage import Output, Stage
from kavosh.storage.publishing import Parts, remove_quietly

SPEC, MANIFEST, SECRETS = "spec.json", "manifest", "secrets.json"
# Kavosh itself says where a job runs, and what it reads and writes.
OWN_ARGUMENTS = ("--runner", "--output-dir", "--step-output-dir", "--cat-output", "--local-tmp-dir")

# mrjob would print its warnings beside our own messages.
logging.getLogger("mrjob").addHandler(logging.NullHandler())


class Submitted(NamedTuple):
    """A job's counters, and its `id` and `url` if it has any."""

    counters: dict[str, int]
    identity: dict[str, str]


class MrjobCluster(Cluster):
    """The files for tasks are gathered in `outgoing`. Tasks find them under `home`, which may be that same folder."""

    home: str
    has_secrets = False

    @property
    def outgoing(self) -> Path:
        return self.folder / "outgoing"

    def prepare(self, prepared: Prepared) -> None:
        self.spec, self.input, self.splits, _, secrets = prepared
        self.outgoing.mkdir()
        self.size = guessed_size(self.input)
        variables = (servers.client_variables() if secrets else {}) | self.storage_variables(prepared)
        if secrets or variables:
            self.has_secrets = True
            with os.fdopen(os.open(self.outgoing / SECRETS, os.O_WRONLY | os.O_CREAT, 0o600), "w") as file:
                json.dump({"servers": secrets, "variables": variables}, file)

    def storage_variables(self, prepared: Prepared) -> dict[str, str]:
        """What tasks need of this process's environment to reach the input, and do not inherit."""
        return {}

    @abstractmethod
    def output(self, name: str) -> str:
        """Its location."""

    @abstractmethod
    def submit(self, step: Step) -> Submitted: ...

    def run(self, step: Step) -> dict[str, int]:
        began = time.perf_counter()
        counters, identity = self.submit(step)
        seconds, shuffled = time.perf_counter() - began, counters.get("shuffle bytes", 0)
        self.costs.append({"pass": step.stage.title, "shuffle bytes": shuffled, "seconds": seconds, **identity})
        if counters.get(FAILURES):  # Raise it now, and spare the later jobs.
            deque((self.read if step.stage.output is Output.MESSAGES else self.read_reports)(step.writes), maxlen=0)
        self.finished.add(step.writes)
        return counters

    def run_into(self, step: Step, parts: Parts) -> list[Message]:
        """Beside the folder if the job can write there, so that the parts get its owners and need only be moved."""
        assert self.spec.result
        is_near = self.can_write_beside(parts.location)
        step = step._replace(writes=joined(parent_of(parts.location), f"_{self.spec.run}")) if is_near else step
        self.run(step)
        reports, written = list(self.read_reports(step.writes)), joined(self.output(step.writes), self.spec.result.name)
        if is_near:
            self.storage.move_into(written, parent_of(parts.location))
        else:
            parts.copy_from(written)
        return reports

    def can_write_beside(self, location: str) -> bool:
        return False

    def read(self, output: str) -> Iterator[Message]:
        return self.messages_under(self.output(output))

    def read_reports(self, output: str) -> Iterator[Message]:
        folder = joined(self.output(output), REPORTS)
        return self.messages_under(folder) if self.storage.entry(folder) else iter(())

    def messages_under(self, folder: str) -> Iterator[Message]:
        if Location(folder).kind is Kind.LOCAL:
            yield from read_messages(Path(folder))
            return
        progress.begin("Fetching the result")
        with tempfile.TemporaryDirectory(dir=self.folder) as copy:
            self.storage.download_all(folder, Path(copy))
            yield from read_messages(Path(copy))

    def discard(self, output: str = "") -> None:
        remove_quietly(self.output(output), self.storage)

    def ship(self, path: Path) -> str:
        """Where a job finds one of the files that it alone needs."""
        return str(path)

    def side_files(self, step: Step) -> dict[str, str]:
        """The spec, and all that the stage `needs`, by name."""
        earlier = {"profile": ("profile", "part-00000"), "dictionary": (BASKETS, REPORTS)}
        sides = {
            name: joined(self.output(output), part)
            for name, (output, part) in earlier.items()
            if name in step.stage.needs and output in self.finished
        }
        known = {"dictionary": self.dictionary} if self.dictionary and "dictionary" in step.stage.needs else {}
        for name, messages in (known | dict(step.ships)).items():
            write_messages(messages, path := self.folder / f"{step.stage.name}-{name}")
            sides[name] = self.ship(path)
        has_splits = self.spec.has_hadoops_splits and step.reads is None
        spec = replace(self.spec, reads_input=step.reads is None, has_hadoops_splits=has_splits)
        staging.write_spec(spec, path := self.folder / f"{step.stage.name}-{SPEC}")
        return sides | {"spec": self.ship(path)}

    def job_arguments(self, step: Step) -> list[str]:
        files = [f"--{name}={path}#{SPEC if name == 'spec' else name}" for name, path in self.side_files(step).items()]
        files += [f"--secrets={self.home}/{SECRETS}"] if self.has_secrets else []
        return files if step.stage.reducers(self.spec) else [*files, "--map-only"]

    def runner_settings(self, stage: Stage, files: list[str], arguments: list[str]) -> dict[str, Any]:
        """What one of mrjob's runners takes. The user's own arguments come last, so they win."""
        kind = job_class(stage, str(write_launcher(stage, self.folder)))
        try:
            job = kind([*files, *arguments, *self.options.mrjob_args])
            self.check_mrjob_args(vars(kind([*files, *self.options.mrjob_args]).options))
        except OptionError:
            raise
        except ValueError as error:
            raise OptionError(f"mrjob refused its arguments: {error}.") from error
        return job._runner_kwargs() | {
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
