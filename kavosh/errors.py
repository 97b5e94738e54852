"""The errors that Kavosh raises. Each message names the cause and the remedy."""

import shlex


class KavoshError(Exception):
    """Any error that Kavosh raises on purpose."""

    exit_status = 1
    # For an error in a job's task: the file of its split, and the byte where the split starts.
    split: tuple[str, int] | None = None


class OptionError(KavoshError, ValueError):
    """An option is wrong, or does not go with another."""

    exit_status = 2


class InputError(KavoshError):
    """An input is missing, damaged or ambiguous."""

    exit_status = 2


class AmbiguousLayout(InputError):
    """`choices` holds, for each way to read the input, the options to add and what they mean."""

    def __init__(self, problem: str, choices: list[tuple[list[str], str]]) -> None:
        self.problem, self.choices = problem, choices
        super().__init__(self.with_command([]))

    def with_command(self, command: list[str]) -> str:
        lines = [f"  {shlex.join(command + options)}    # {meaning}" for options, meaning in self.choices]
        return "\n".join([f"{self.problem} Choose one:", *lines])


class OutputError(KavoshError):
    """The result could not be written."""


class TooLargeError(KavoshError):
    """The result would pass `max_results` or `memory`."""


class StoreError(KavoshError):
    """PostgreSQL or Redis failed, or lost data."""


class JobError(KavoshError):
    """A MapReduce job failed."""


def check_version(name: object, version: int, newest: int) -> None:
    """For anything that Kavosh stored."""
    if version > newest:
        raise InputError(f"{name} has format version {version}. Upgrade Kavosh to read it.")


def missing_extra(purpose: str, extra: str) -> OptionError:
    return OptionError(f'{purpose} needs the {extra} extra. In the Kavosh folder, run: pip install ".[{extra}]"')
