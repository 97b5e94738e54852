"""The commands."""

from pathlib import Path
from typing import Any

import click

from kavosh.cli.destination import Destination, check_not_an_input
from kavosh.cli.generate import generate
from kavosh.cli.offers import evaluate, recommend
from kavosh.cli.parameters import Command, Group, inputs
from kavosh.cli.terminal import say, showing_progress
from kavosh.common import files
from kavosh.common.locations import Kind, Location
from kavosh.common.phrases import printable, sized
from kavosh.common.version import VERSION
from kavosh.errors import OptionError
from kavosh.options.options import Options

result_file = click.option(
    "-o",
    "--output",
    metavar="FILE",
    help="Write .parquet, .csv, .jsonl, .xlsx or .html, an hdfs:// folder, or rules to redis://.",
)
print_commands = click.option(
    "--print-commands", is_flag=True, help="Print `hadoop jar` lines that run the jobs with no driver."
)


@click.group(cls=Group, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(VERSION)
@click.option("--debug", is_flag=True, expose_value=False, help="Show tracebacks.")
def kavosh() -> None:
    """Find what sells with what, exactly, on a laptop or on Hadoop.

    INPUT is a file, a folder, a glob, - for standard input, or an hdfs://, postgresql:// or redis:// URL.

    Start with: kavosh rules FILE
    """


for subcommand in (generate, recommend, evaluate):
    kavosh.add_command(subcommand)


@kavosh.command(cls=Command, declared="rules")
@inputs
@result_file
@print_commands
def rules(**given: Any) -> None:
    """Mine association rules.

    Without a support: the best 100 by leverage, pruned, of up to 4 items.
    """
    mine("rules", **given)


@kavosh.command(cls=Command, declared="itemsets")
@inputs
@result_file
@print_commands
def itemsets(**given: Any) -> None:
    """Mine frequent itemsets.

    Without a support: the 100 most frequent.
    """
    mine("itemsets", **given)


def mine(command: str, inputs: tuple[str, ...], output: str | None, print_commands: bool, **given: Any) -> None:
    if print_commands:
        given["runner"] = given["runner"] or "hadoop"
    options = Options.parse(command, given)
    if print_commands:
        print_hadoop_commands(command, inputs, options, output)
        return
    destination = Destination.checked(output, inputs, options, takes_rules=command == "rules")
    if output and destination.is_hdfs:
        from kavosh.runners import in_hdfs

        if not in_hdfs.needs_driver(inputs, options):
            with showing_progress():
                summary = in_hdfs.mine_into(command, inputs, options, output)
            say(*map(printable, summary))
            return
    from kavosh.api.mining import mining

    with showing_progress(), mining(command, inputs, options) as result:
        destination.store(result)
    destination.show(result)


def print_hadoop_commands(command: str, inputs: tuple[str, ...], options: Options, output: str | None) -> None:
    if not output or Location(output).kind is not Kind.HADOOP or options.runner != "hadoop":
        raise OptionError("--print-commands is for Hadoop, and needs a folder for the result: -o hdfs:///rules.")
    from kavosh.runners import in_hdfs

    with showing_progress():
        lines, folder = in_hdfs.commands(command, inputs, options, output)
    say(f"Run these in order. They rely on {folder}: remove it once you have no more use for them.")
    click.echo("\n".join(lines))


@kavosh.command(cls=Command, declared="count")
@inputs
@click.option(
    "--patterns", metavar="FILE|URL", required=True, help="Stored rules or itemsets: a file, hdfs:// or redis://."
)
@result_file
def count(inputs: tuple[str, ...], patterns: str, output: str | None, **given: Any) -> None:
    """Count stored rules or itemsets on other baskets.

    Every row stays, with its counts and measures taken anew, even at 0.
    """
    destination = Destination.checked(output, (*inputs, patterns), Options.parse("count", given), takes_rules=True)
    from kavosh.api import counting

    with showing_progress():
        destination.store(result := counting.count(inputs, patterns, **given))
    destination.show(result)


@kavosh.command()
@click.argument("file")
@click.option("-o", "--output", metavar="REPORT.html", required=True, help="The page to write.")
def report(file: str, output: str) -> None:
    """Make one offline page from stored rules or itemsets."""
    if not output.lower().endswith(".html"):
        raise OptionError("A report is a web page. End its name in .html.")
    from kavosh.api.loading import load

    check_not_an_input(Path(output), (file,), Options())
    with showing_progress():
        load(file).write(output)
    say(f"Wrote {output}.")


@kavosh.command(cls=Command, declared="read")
@inputs
def inspect(inputs: tuple[str, ...], **given: Any) -> None:
    """Show how an input reads, and which supports suit it."""
    options = Options.parse("read", given)
    from kavosh.api.baskets import read_with

    with showing_progress():
        report = read_with(inputs, options).inspect()
    click.echo(report)


@kavosh.command(cls=Command, declared="read")
@inputs
@click.option("-o", "--output", metavar="NAME.kavosh", required=True, type=Path, help="The file to write.")
def convert(inputs: tuple[str, ...], output: Path, **given: Any) -> None:
    """Store an input in the Kavosh format.

    Any command can then mine it without the original.
    """
    options = Options.parse("read", given)
    from kavosh.api.baskets import read_with
    from kavosh.baskets.stored import check_stored_name

    check_stored_name(output)
    files.check_writable(output)
    check_not_an_input(output, inputs, options)
    with showing_progress():
        baskets = read_with(inputs, options)
        baskets.write(output)
    say(repr(baskets), f"Wrote {output} ({sized(output.stat().st_size)}).")


@kavosh.command()
@click.option("-o", "--output", metavar="FILE.tar.gz", type=Path, help="Default: Kavosh's cache.")
def environment(output: Path | None) -> None:
    """Build the archive that Hadoop's tasks run from.

    Prints its path.
    """
    from kavosh.runners.mrjob import environment

    if output and not output.name.endswith(".tar.gz"):
        raise OptionError("Hadoop unpacks an archive by its extension. End the name in .tar.gz.")
    with showing_progress():
        if output:
            environment.build(output, with_sql=True)
        path = output or environment.cached(with_sql=True)
    click.echo(path)
