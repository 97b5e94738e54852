"""`kavosh recommend` and `kavosh evaluate`."""

from typing import Any

import click

from kavosh import values
from kavosh.cli.destination import Destination, into_a_pipe
from kavosh.cli.parameters import Command, inputs
from kavosh.cli.terminal import say, showing_progress
from kavosh.options import OFFER_RANKINGS, Options
from kavosh.phrases import printable

how_many = click.option("-n", default="3", metavar="N", show_default=True, help="Offers for each basket.")


@click.command(cls=Command, declared="recommend")
@inputs
@click.option("--rules", metavar="FILE|URL", required=True, help="Stored rules: a file, hdfs:// or redis://.")
@how_many
@click.option("--by", metavar="|".join(OFFER_RANKINGS), help=f"What ranks the offers. Default: {OFFER_RANKINGS[0]}.")
@click.option("--exclude", metavar="ITEM", multiple=True, help="An item never to offer. Repeatable.")
@click.option("-o", "--output", metavar="FILE", help="Write .parquet, .csv, .jsonl or .xlsx, or an hdfs:// folder.")
def recommend(inputs: tuple[str, ...], rules: str, n: str, output: str | None, **given: Any) -> None:
    """Offer each basket the best items that it lacks.

    Each offer comes with the rule behind it.
    """
    options = Options.parse("recommend", {name: given[name] for name in given.keys() - {"by", "exclude"}})
    from kavosh import api
    from kavosh.results import writers
    from kavosh.results.result import ROWS_SHOWN, Recommendations

    destination, table = Destination.checked(output, (*inputs, rules), options), None
    with showing_progress(), api.offers_for(inputs, rules, n, given) as coming:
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
@how_many
@click.option("--holdout", default="20%", metavar="SHARE", show_default=True, help="The baskets to keep from mining.")
@click.option("--seed", type=values.whole(0), default=0, metavar="N", show_default=True, help="Chooses them.")
def evaluate(inputs: tuple[str, ...], **given: Any) -> None:
    """Backtest offers against the most popular items.

    The offers come from the rules that these options give.
    """
    from kavosh import api

    with showing_progress():
        evaluation = api.evaluate(inputs, **given)
    say(evaluation.rules.summary)
    click.echo(evaluation)
