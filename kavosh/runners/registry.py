"""The runner for each value of `--runner`. Each is imported only when it is chosen."""

from kavosh.options.options import Options
from kavosh.runners.runner import Runner
lazy from kavosh.runners import driver, embedded


def runner_for(options: Options) -> Runner:
    if options.runner == "embedded":
        return embedded
    return driver
