"""The scripts in jobs/: a command as an mrjob job, with mrjob's own command line."""

import sys
from pathlib import Path
from typing import Any, ClassVar

import click
from mrjob.job import MRJob
from mrjob.options import _parse_raw_args
from mrjob.protocol import BytesProtocol
from mrjob.step import MRStep

from kavosh.cli import process
from kavosh.cli.commands import kavosh
from kavosh.common.locations import Location
from kavosh.errors import KavoshError
from kavosh.options.options import Options
from kavosh.runners.mrjob.containers import keep_libraries_lean
lazy from kavosh.runners.mrjob.job import ERROR_MARK
lazy from kavosh.runners.mrjob.one_job import OneJob
lazy from kavosh.storage.site import in_hadoop

# mrjob has its own way to say these.
NOT_OFFERED = ("runner", "output", "debug")
# Of mrjob's arguments, those that are not for each job that the driver runs.
NOT_HANDED_ON = ("args", "runner", "output_dir", "cat_output", "quiet", "verbose")


class MiningJob(MRJob):
    """Run as a script, it drives as many jobs as its `command` takes. Its own one step does all in a single job."""

    INPUT_PROTOCOL = INTERNAL_PROTOCOL = OUTPUT_PROTOCOL = BytesProtocol
    command: ClassVar[str]
    algorithm: ClassVar[str | None] = None

    def configure_args(self) -> None:
        super().configure_args()
        # mrjob has a --label too, for the names of its jobs. Ours takes its place.
        self.arg_parser._optionals.conflict_handler = "resolve"
        self.arg_parser.set_defaults(label=None)
        self.declared: Any = kavosh.commands[self.command]
        hidden = (*NOT_OFFERED, *(["algorithm"] if self.algorithm else []))
        for each in self.declared.params:
            if isinstance(each, click.Option) and each.name not in hidden:
                takes = {"action": "store_true"} if each.is_flag else {"action": "append", "metavar": each.metavar}
                for flag in (each.opts[-1], *each.secondary_opts):
                    help = (
                        (each.help or "").replace("%", "%%")
                        if flag in each.opts
                        else f"The opposite of {each.opts[-1]}."
                    )
                    self.add_passthru_arg(flag, dest=f"kavosh{flag}", help=help, **takes)

    def arguments(self) -> tuple[list[str], list[str]]:
        """Kavosh's, and mrjob's."""
        ours, theirs = [f"--algorithm={self.algorithm}"] if self.algorithm else [], list[str]()
        for name, flag, values in _parse_raw_args(self.arg_parser, self._cl_args):
            if name not in NOT_HANDED_ON:
                words = [f"{flag}={values[0]}"] if len(values) == 1 and flag.startswith("--") else [flag, *values]
                (ours if name in self._passthru_arg_dests else theirs).extend(words)
        return ours, theirs

    def run_job(self) -> None:
        (ours, theirs), runner, output = self.arguments(), self.options.runner or "inline", self.options.output_dir
        if output and runner == "hadoop":
            output = in_hadoop(output)
        ours += [f"--runner={runner}", *([f"--output={output.rstrip('/')}/"] if output else [])]
        process.main(arguments=[self.command, *(self.options.args or ["-"]), *ours, "--", *theirs])

    def steps(self) -> list[MRStep]:
        return [MRStep(mapper=self.run_mapper, reducer=self.run_reducer)]

    def jobconf(self) -> dict[str, str]:
        inputs = (each if Location(each).scheme else str(Path(each).absolute()) for each in self.options.args)
        return super().jobconf() | {"kavosh.inputs": ",".join(each.replace(",", "\\,") for each in inputs)}

    def run_mapper(self, step_num: int = 0) -> None:
        self.as_task().execute()

    def run_reducer(self, step_num: int = 0) -> None:
        self.as_task().execute()

    def as_task(self) -> MRJob:
        keep_libraries_lean()
        try:
            given = self.declared.make_context(self.command, ["-", *self.arguments()[0]]).params
            options = Options.parse(self.command, {name: given.get(name) for name in self.declared.declared})
        except KavoshError as error:
            sys.exit(f"{ERROR_MARK}{error}")
        if options.runner != "embedded" or options.group_by:
            sys.exit(
                f"{ERROR_MARK}Other algorithms, the stores and --group-by need a driver. Run the script with -r hadoop."
            )
        return OneJob(self.command, options, self.options.run_mapper).sandbox(self.stdin, self.stdout, self.stderr)
