"""Where a command's result goes: a terminal, a pipe, a file, HDFS or Redis."""

import signal
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, Self

import click

from kavosh.cli.terminal import say
from kavosh.common import files, hdfs
from kavosh.common.locations import Kind, Location
from kavosh.common.phrases import counted
from kavosh.common.servers import server_at
from kavosh.errors import OptionError
from kavosh.options.options import Options


@dataclass(frozen=True)
class Destination:
    """With no location, it is standard output."""

    location: Location | None
    options: Options

    @property
    def is_terminal(self) -> bool:
        return not self.location and sys.stdout.isatty()

    @property
    def is_hdfs(self) -> bool:
        return self.location is not None and self.location.kind is Kind.HADOOP

    @classmethod
    def checked(cls, output: str | None, inputs: tuple[str, ...], options: Options, takes_rules: bool = False) -> Self:
        """Refuse a wrong destination before the work, not after it."""
        if not output:
            return cls(None, options)
        destination = cls(location := Location(output), options)
        if location.is_server:
            check_takes_rules(location, takes_rules)
        elif destination.is_hdfs:
            if options.runner != "hadoop":
                raise OptionError(f"Writing to {location} needs --runner hadoop.")
            if destination._shell().exists(location.text):
                raise OptionError(f"{location} exists already. Name a new folder, or remove that one.")
        else:
            from kavosh.results.writers import check_destination

            check_destination(location.path)
            check_not_an_input(location.path, inputs, options)
        return destination

    def _shell(self) -> hdfs.Shell:
        from kavosh.runners.mrjob.hadoop import client_shell

        return client_shell(self.options)

    def as_file(self) -> AbstractContextManager[Path]:
        assert self.location
        return hdfs.uploading(self.location.text, self._shell()) if self.is_hdfs else nullcontext(self.location.path)

    def store(self, result: Any) -> None:
        """Standard output has to wait until the progress bar is gone."""
        if self.location and self.location.is_server:
            from kavosh.api.loading import publish

            publish(result, self.location.text)
        elif self.location:
            with self.as_file() as path:
                result.write(path)

    def show(self, result: Any) -> None:
        say(result.summary)
        if self.location:
            say(f"Wrote {counted(len(result), result.noun)} to {self.location}.")
        elif self.is_terminal:
            click.echo(f"\n{result.as_text()}")
        else:
            say(f"{counted(len(result), result.noun)}.")
            with into_a_pipe() as pipe:
                result.write_csv(pipe)


def check_takes_rules(location: Location, is_for_rules: bool) -> None:
    if location.kind is not Kind.REDIS or not is_for_rules:
        raise OptionError("Of servers, only Redis takes a result, and only rules. Write a file instead.")
    from kavosh.stores.redis import Redis

    store = Redis(server_at(location, Kind.REDIS))
    with store.talking() as client:
        client.exists(store.key("rules"))


def check_not_an_input(output: Path, inputs: tuple[str, ...], options: Options) -> None:
    from kavosh.sources.local import files_named

    if output.exists():
        files.check_not_among(output, files_named(Location.all_in([*inputs, *filter(None, [options.like])])))


@contextmanager
def into_a_pipe() -> Iterator[IO[bytes]]:
    """`| head` ends us quietly, as it does any filter."""
    try:
        yield sys.stdout.buffer
        sys.stdout.flush()
    except BrokenPipeError:
        sys.exit(128 + signal.SIGPIPE)
