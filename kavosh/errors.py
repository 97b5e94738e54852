"""The errors that Kavosh raises. Each message names the cause and the remedy."""


class KavoshError(Exception):
    """Any error that Kavosh raises on purpose."""

    exit_status = 1


class OptionError(KavoshError, ValueError):
    """An option is wrong, or does not go with another."""

    exit_status = 2


class InputError(KavoshError):
    """An input is missing, damaged or ambiguous."""

    exit_status = 2


class OutputError(KavoshError):
    """The result could not be written."""


class TooLargeError(KavoshError):
    """The result would pass `max_results` or `memory`."""


class JobError(KavoshError):
    """A MapReduce job failed."""
