"""Where a command's result goes: a terminal, a pipe, a file or folder, or Redis. And what a scheduler is told."""

import json
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import IO, Any

import click

from kavosh.cli.terminal import say, showing_progress
from kavosh.common.locations import Kind, Location, root_and_path
from kavosh.common.phrases import counted, printable
from kavosh.common.servers import server_at
from kavosh.errors import InputError, OptionError
from kavosh.options.options import Options
lazy from kavosh.api.loading import publish
lazy from kavosh.results.destination import Destination, EmptyResult
lazy from kavosh.results.totals import for_schedulers
lazy from kavosh.runners.driver import storage_for
lazy from kavosh.runners.printing import script_for
lazy from kavosh.sources.files.listing import files_named
lazy from kavosh.storage.globs import fixed_part
lazy from kavosh.storage.publishing import check_file, failing_as_output, new_file
lazy from kavosh.storage.schemes import Storage
lazy from kavosh.stores.redis import Redis

NOUNS = {"itemsets": "itemset", "rules": "rule", "recommendations": "offer", "baskets": "basket"}
NOUNS |= {"model": "weighted rule", "scores": "score", "differences": "difference", "substitutes": "pair"}
FOR_SCHEDULERS = (
    click.option("--overwrite", is_flag=True, help="Replace a folder of parts that Kavosh wrote."),
    click.option("--summary", metavar="FILE.json", help="Write what was read, skipped and found, and each job's id."),
    click.option("--fail-if-empty", is_flag=True, help="With no rows, write nothing, and exit with status 1."),
)


prints_commands = click.option(
    "--print-commands", is_flag=True, help="Print a script of `hadoop jar` lines that runs the jobs with no driver."
)


def delivered(help: str, metavar: str = "FILE", required: bool = False) -> Callable[[Any], Any]:
    """The options that a `Delivery` takes."""

    def with_options(command: Any) -> Any:
        for option in reversed(
            (click.option("-o", "--output", metavar=metavar, required=required, help=help), *FOR_SCHEDULERS)
        ):
            command = option(command)
        return command

    return with_options


class Delivery:
    """With no `output`, it is standard output. It takes its own options out of those `given`."""

    def __init__(self, given: dict[str, Any]) -> None:
        self.output, self.summary = given.pop("output"), given.pop("summary")
        self.overwrite, self.needs_rows = given.pop("overwrite"), given.pop("fail_if_empty")
        self.location = Location(self.output) if self.output else None
        self.destination: Destination | None = None

    @property
    def is_terminal(self) -> bool:
        return not self.location and sys.stdout.isatty()

    def aim(self, inputs: tuple[str, ...], options: Options) -> None:
        """Find the destination, and the files that neither it nor the summary may replace."""
        self.storage, is_file = Storage(), self.location and not self.location.is_server
        if options.runner == "hadoop":
            self.storage = storage_for(options)
        read, existing = set[Any](), []
        for place in filter(None, [self.output if is_file else None, self.summary]):
            with failing_as_output(place):
                existing += [place] if self.storage.entry(place) else []
        for location in Location.all_in([*inputs, *filter(None, [options.like, options.catalogue])]):
            if any(may_overlap(location, Location(place)) for place in existing):
                with suppress(InputError):  # Reading it will say so, unless it lies in a partition that is not wanted.
                    read |= files_named([location], self.storage)
        if is_file:
            self.destination = Destination(self.output, read, self.overwrite, self.needs_rows, self.storage)
        if self.summary:
            if not self.summary.lower().endswith(".json"):
                raise OptionError(f"--summary writes JSON. End the name {self.summary} in .json.")
            check_file(self.summary, self.storage, read)

    def check(self, inputs: tuple[str, ...], options: Options, takes_rules: bool = False) -> None:
        """Refuse a wrong destination before the work, not after it."""
        self.aim(inputs, options)
        if self.destination:
            self.destination.check()
        elif self.location:
            check_takes_rules(self.location, takes_rules)

    @property
    def folder(self) -> Destination | None:
        return self.destination if self.destination and self.destination.is_folder else None

    def print_commands(self, command: str, inputs: tuple[str, ...], options: Options, *offers: Any) -> None:
        self.aim((), options)
        if not (self.folder and self.folder.is_remote and options.runner == "hadoop"):
            raise OptionError("--print-commands is for Hadoop, and needs a folder for the result: -o hdfs:///rules.")
        if self.summary and Location(self.summary).scheme:
            raise OptionError("Printed commands write their --summary where they run. Give it a path, not a URL.")
        with showing_progress():
            script, folder = script_for(command, inputs, options, self.folder, self.summary, *offers)
        say(f"The script takes [INPUT [OUTPUT]]. It relies on {folder}: remove that once you have no more use for it.")
        click.echo(script)

    @contextmanager
    def working(self) -> Iterator[None]:
        """A result that fails for being empty has its summary all the same."""
        try:
            with showing_progress():
                yield
        except EmptyResult as empty:
            self.report(empty.parameters, is_written=False)
            raise

    def check_rows(self, parameters: dict[str, Any]) -> None:
        if self.needs_rows and not parameters["rows"]:
            raise EmptyResult(parameters)

    def store(self, result: Any) -> None:
        """Standard output has to wait until the progress bar is gone."""
        self.check_rows(result.parameters)
        if self.destination:
            self.destination.write(result.writable())
        elif self.location:
            publish(result, self.location.text)

    def report(self, parameters: dict[str, Any], is_written: bool = True) -> None:
        say(*map(printable, parameters["summary"]))
        if self.location and is_written:
            say(f"Wrote {counted(parameters['rows'], NOUNS[parameters['format']])} to {self.location}.")
        if self.summary:
            with new_file(self.summary, self.storage) as path:
                path.write_text(json.dumps(for_schedulers(parameters), indent=1) + "\n")

    def show(self, result: Any) -> None:
        self.report(result.parameters)
        if self.is_terminal:
            click.echo(f"\n{result.as_text()}")
        elif not self.location:
            say(f"{counted(len(result), result.noun)}.")
            with into_a_pipe() as pipe:
                result.write_csv(pipe)


def may_overlap(input: Location, output: Location) -> bool:
    """Listing a table elsewhere is slow. But there are no links there, so its path tells enough."""
    if Kind.REMOTE not in (input.kind, output.kind):
        return True
    paths = root_and_path(fixed_part(input.text))[1], root_and_path(output.text)[1]
    return input.kind is output.kind and max(paths, key=len).startswith(min(paths, key=len))


def check_takes_rules(location: Location, is_for_rules: bool) -> None:
    if location.kind is not Kind.REDIS or not is_for_rules:
        raise OptionError("Of servers, only Redis takes a result, and only rules or a model. Write a file instead.")
    store = Redis(server_at(location, Kind.REDIS))
    with store.talking() as client:
        client.exists(store.key("rules"))


@contextmanager
def into_a_pipe() -> Iterator[IO[bytes]]:
    """`| head` ends us quietly, as it does any filter."""
    try:
        yield sys.stdout.buffer
        sys.stdout.flush()
    except BrokenPipeError:
        sys.exit(128 + signal.SIGPIPE)
