"""Where a command's result goes: a terminal, a pipe, a file, HDFS or Redis."""

import signal
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, Self

from kavosh import files
from kavosh.errors import OptionError
from kavosh.options import Options
from kavosh.servers import check_has_no_secret, kind_of


@dataclass(frozen=True)
class Destination:
    location: str
    options: Options

    @property
    def is_terminal(self) -> bool:
        return not self.location and sys.stdout.isatty()

    @property
    def is_hdfs(self) -> bool:
        return "://" in self.location and not kind_of(self.location)

    @classmethod
    def checked(cls, output: str | None, inputs: tuple[str, ...], options: Options, takes_rules: bool = False) -> Self:
        """Refuse a wrong destination before the work, not after it."""
        destination = cls(output or "", options)
        check_has_no_secret(destination.location)
        if kind_of(output):
            if kind_of(output) != "redis" or not takes_rules:
                raise OptionError("Of servers, only Redis takes a result, and only rules. Write a file instead.")
            from kavosh.stores.inputs import server_at
            from kavosh.stores.shelf import Redis

            store = Redis(server_at(destination.location, "redis"))
            with store.talking() as client:
                client.exists(store.key("rules"))
        elif destination.is_hdfs:
            if options.runner != "hadoop":
                raise OptionError(f"Writing to {output} needs --runner hadoop.")
            if destination._shell().exists(destination.location):
                raise OptionError(f"{output} exists already. Name a new folder, or remove that one.")
        elif output:
            from kavosh.results.writers import check_destination

            check_destination(Path(output).expanduser())
            check_not_an_input(Path(output).expanduser(), inputs, options)
        return destination

    def _shell(self) -> Any:
        from kavosh.mapreduce.hadoop import client_shell

        return client_shell(self.options)

    def as_file(self) -> AbstractContextManager[Path]:
        if not self.is_hdfs:
            return nullcontext(Path(self.location).expanduser())
        from kavosh.mapreduce.hdfs import uploading

        return uploading(self.location, self._shell())

    def store(self, result: Any) -> None:
        if kind_of(self.location):
            from kavosh import api

            api.publish(result, self.location)
            return
        with self.as_file() as path:
            result.write(path)


def check_not_an_input(output: Path, inputs: tuple[str, ...], options: Options) -> None:
    from kavosh.reading.inputs import files_named

    if output.exists():
        files.check_not_among(output, files_named([*inputs, *filter(None, [options.like])]))


@contextmanager
def into_a_pipe() -> Iterator[IO[bytes]]:
    """`| head` ends us quietly, as it does any filter."""
    try:
        yield sys.stdout.buffer
        sys.stdout.flush()
    except BrokenPipeError:
        sys.exit(128 + signal.SIGPIPE)
