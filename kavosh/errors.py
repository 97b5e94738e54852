"""The errors that Kavosh raises. Each message names the cause and the remedy."""

import shlex
from typing import Any, NamedTuple

from kavosh.secrecy import without_secrets


class Place(NamedTuple):
    """A line or a row of an input."""

    source: str
    number: int
    unit: str = "line"

    def __str__(self) -> str:
        return f"{self.source}, {self.unit} {self.number:,}"


class KavoshError(Exception):
    """Any error that Kavosh raises on purpose. With a `place`, the `problem` goes on from its name."""

    exit_status = 1

    def __init__(self, problem: str, place: Place | None = None) -> None:
        self.problem, self.place = without_secrets(problem), place
        super().__init__(self.problem)

    def __str__(self) -> str:
        return f"{self.place or ''}{self.problem}"


class OptionError(KavoshError, ValueError):
    """An option is wrong, or does not go with another."""

    exit_status = 2


class InputError(KavoshError):
    """An input is missing, damaged or ambiguous."""

    exit_status = 2


class AmbiguousLayout(InputError):
    """`choices` holds, for each way to read the input, the options to add and what they mean."""

    def __init__(self, problem: str, choices: list[tuple[list[str], str]]) -> None:
        super().__init__(problem)
        self.choices = choices

    def __str__(self) -> str:
        return self.with_command([])

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.problem, self.choices)

    def with_command(self, command: list[str]) -> str:
        lines = [f"  {shlex.join(command + options)}    # {meaning}" for options, meaning in self.choices]
        return "\n".join([f"{self.problem} Choose one:", *lines])


class OutputError(KavoshError):
    """The result could not be written."""


class TooLargeError(KavoshError):
    """The result would pass `max_results` or `memory`."""


class StoreError(KavoshError):
    """PostgreSQL or Redis failed, or lost data."""


class StorageError(KavoshError):
    """A file system did not answer, or failed in a way that may pass."""


class JobError(KavoshError):
    """A MapReduce job failed."""


def check_version(name: object, version: int, newest: int) -> None:
    """For anything that Kavosh stored."""
    if version > newest:
        raise InputError(f"{name} has format version {version}. Upgrade Kavosh to read it.")


def missing_extra(purpose: str, extra: str) -> OptionError:
    return OptionError(f'{purpose} needs the {extra} extra. In the Kavosh folder, run: pip install ".[{extra}]"')
