"""`kavosh recommend` and `kavosh evaluate`."""

from typing import Any

import click

from kavosh.cli.destination import Destination, into_a_pipe
from kavosh.cli.parameters import Command, inputs
from kavosh.cli.terminal import say, showing_progress
from kavosh.common.phrases import printable
from kavosh.options.options import Options


@click.command(cls=Command, declared="recommend")
@inputs
@click.option("--rules", metavar="FILE|URL", required=True, help="Stored rules: a file, hdfs:// or redis://.")
@click.option("-o", "--output", metavar="FILE", help="Write .parquet, .csv, .jsonl or .xlsx, or an hdfs:// folder.")
def recommend(inputs: tuple[str, ...], rules: str, output: str | None, **given: Any) -> None:
    """Offer each basket the best items that it lacks.

    Each offer comes with the rule behind it.
    """
    options = Options.parse("recommend", given)
    from kavosh.api.offers import offers_for
    from kavosh.api.results import ROWS_SHOWN, Recommendations
    from kavosh.results import writers

    destination, table = Destination.checked(output, (*inputs, rules), options), None
    with showing_progress(), offers_for(inputs, rules, given) as coming:
        if output:
            with destination.as_file() as path:
                writers.write(coming, path)
        elif destination.is_terminal:
            first = coming.table
            for batch in coming.in_order():
                first = first if len(first) else batch[:ROWS_SHOWN]
            table = Recommendations(first, coming.parameters).as_text().rpartition("\n")[0]
        else:
            with into_a_pipe() as pipe:
                writers.write_csv(coming, pipe)
    if table:
        click.echo(f"{table}\n")
    say(*map(printable, coming.parameters["summary"]))


@click.command(cls=Command, declared="evaluate")
@inputs
def evaluate(inputs: tuple[str, ...], **given: Any) -> None:
    """Backtest offers against the most popular items.

    The offers come from the rules that these options give.
    """
    from kavosh.api import offers

    with showing_progress():
        evaluation = offers.evaluate(inputs, **given)
    say(evaluation.rules.summary)
    click.echo(evaluation)
