"""`python -m tpcds`: make the view of a warehouse, or mine it."""

import sys
from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

import click

from kavosh.cli import process
from kavosh.cli.parameters import Group
from kavosh.cli.terminal import say, showing_progress
from tpcds.tables import CHANNELS
from tpcds.view import BASKETS, CONDITIONS, COUNTED, LEVELS, View
from tpcds.warehouses import warehouse_at

LONGEST_PATTERN = 20  # The paper's.
ARGUMENTS, MRJOB_ARGS = sys.argv[1:], []
if "--" in ARGUMENTS:  # click would drop it.
    ARGUMENTS, MRJOB_ARGS = ARGUMENTS[: ARGUMENTS.index("--")], ARGUMENTS[ARGUMENTS.index("--") + 1 :]


def some_of(*known: str) -> Callable[[str], tuple[str, ...]]:
    def parse(value: str) -> tuple[str, ...]:
        names = dict.fromkeys(name.strip().lower() for name in value.split(","))
        if unknown := names.keys() - known:
            raise ValueError(f"{min(unknown)!r} is not one of {', '.join(known)}.")
        return tuple(name for name in names if name != "none")

    return parse


def view_options(command: Callable[..., Any]) -> Callable[..., Any]:
    for flag, type, default, help in (
        ("--conditions", some_of(*CONDITIONS, "none"), ",".join(View.conditions), f"Of {', '.join(CONDITIONS)}, none."),
        ("--channels", some_of(*CHANNELS), ",".join(View.channels), "Whose sales."),
        ("--level", click.Choice(list(LEVELS), case_sensitive=False), View.level, "What an item is."),
        ("--per", click.Choice(BASKETS, case_sensitive=False), View.per, "What a basket is."),
    ):
        metavar = None if isinstance(type, click.Choice) else "NAME[,NAME]"
        command = click.option(flag, type=type, default=default, show_default=True, metavar=metavar, help=help)(command)
    return click.argument("warehouse")(command)


def describe(counts: Counter[str]) -> str:
    total, *kinds = (f"{counts[name]:,} {name}" for name in COUNTED)
    return f"The view is of {total}: {kinds[0]} (left out), {kinds[1]}, {kinds[2]}."


@click.group(cls=Group, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
def tpcds() -> None:
    """Market baskets of TPC-DS. WAREHOUSE is a folder, or an hdfs:// or postgresql:// URL."""


@tpcds.command()
@view_options
@click.option("-o", "--output", required=True, metavar="FOLDER|NAME", help="A new folder, or the name of an SQL view.")
def view(warehouse: str, output: str, **shape: Any) -> None:
    """Store the view beside the warehouse, as a log with the columns basket and item."""
    with showing_progress():
        counts = warehouse_at(warehouse, MRJOB_ARGS).store(View(**shape), output)
    say(describe(counts), f"Wrote {output}.")


def add_run(command: str) -> None:
    @tpcds.command(
        command,
        help=f"Mine the view's {command}. Any other option is one of `kavosh {command}`.",
        context_settings={"ignore_unknown_options": True},
    )
    @view_options
    @click.argument("options", nargs=-1, type=click.UNPROCESSED)
    def run(warehouse: str, options: tuple[str, ...], **shape: Any) -> int:
        ours = ["--basket=basket", "--item=item"]
        if not any(option.startswith("--max-length") for option in options):
            ours.append(f"--max-length={LONGEST_PATTERN}")
        if command == "rules" and not any(option.startswith("--target") for option in options):
            ours.append(f"--target={shape['level']}")  # Channel and demographics are conditions only.
        with ExitStack() as stack:
            with showing_progress():
                input, counts = stack.enter_context(warehouse_at(warehouse, MRJOB_ARGS).opened(View(**shape)))
            say(describe(counts))
            if any(option.startswith("--runner") for option in options):
                input = [word for word in input if not word.startswith("--runner")]
            return process.run([command, *input, *ours, *options, "--", *MRJOB_ARGS])


add_run("rules")
add_run("itemsets")

if __name__ == "__main__":
    process.main(tpcds, "python -m tpcds", ARGUMENTS)
