"""`kavosh recommend` and `kavosh evaluate`."""

from typing import Any

import click

from kavosh.cli.delivery import Delivery, delivered, into_a_pipe, prints_commands
from kavosh.cli.parameters import Command, inputs
from kavosh.cli.terminal import say, showing_progress
from kavosh.options.options import Options
lazy from kavosh.api import offers
lazy from kavosh.api.offers import offers_asked, offers_for
lazy from kavosh.api.results import ROWS_SHOWN, Recommendations
lazy from kavosh.results import writers
lazy from kavosh.runners import driver
lazy from kavosh.stages.recommend_offers import OfferRules


@click.command(cls=Command, declared="recommend")
@inputs
@click.option("--rules", metavar="FILE|URL", required=True, help="Stored rules: a file, hdfs:// or redis://.")
@delivered("Write .parquet, .csv, .jsonl or .xlsx, or a FOLDER/ of Parquet.")
@prints_commands
def recommend(inputs: tuple[str, ...], rules: str, print_commands: bool, **given: Any) -> None:
    """Offer each basket the best items that it lacks.

    Each offer comes with the rule behind it.
    """
    delivery = Delivery(given)
    given["runner"] = given["runner"] or ("hadoop" if print_commands else None)
    options = Options.parse("recommend", given)
    if print_commands:
        _, index, n, known = offers_asked(inputs, rules, given)
        delivery.print_commands("recommend", inputs, options, OfferRules.of(index, n), known)
        return
    delivery.check((*inputs, rules), options)
    if delivery.folder and options.runner != "embedded":
        with delivery.working():
            parameters = driver.score_into(inputs, *offers_asked(inputs, rules, given), delivery.folder)
    else:
        parameters = deliver_offers(delivery, inputs, rules, given)
    delivery.report(parameters)


def deliver_offers(delivery: Delivery, inputs: tuple[str, ...], rules: str, given: dict[str, Any]) -> dict[str, Any]:
    """From this process, a block at a time. Returns their parameters."""
    with delivery.working(), offers_for(inputs, rules, given) as (coming, _):
        first = coming.table
        if delivery.destination:
            delivery.destination.write(coming)
        elif delivery.is_terminal:
            for batch in coming.in_order():
                first = first if len(first) else batch[:ROWS_SHOWN]
        else:
            with into_a_pipe() as pipe:
                writers.write_csv(coming, pipe)
        delivery.check_rows(coming.parameters)
    if len(first):
        click.echo(Recommendations(first, coming.parameters).as_text().rpartition("\n")[0] + "\n")
    return coming.parameters


@click.command(cls=Command, declared="evaluate")
@inputs
def evaluate(inputs: tuple[str, ...], **given: Any) -> None:
    """Backtest offers against the most popular items.

    The offers come from the rules that these options give.
    """
    with showing_progress():
        evaluation = offers.evaluate(inputs, **given)
    say(evaluation.rules.summary)
    click.echo(evaluation)
