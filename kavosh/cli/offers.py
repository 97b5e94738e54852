"""`kavosh fit`, `recommend`, `score` and `evaluate`."""

from typing import Any

import click

from kavosh.cli.delivery import Delivery, delivered, into_a_pipe, prints_commands
from kavosh.cli.parameters import Command, inputs
from kavosh.cli.terminal import say, showing_progress
from kavosh.errors import OptionError
from kavosh.options.options import Options
lazy from kavosh.api import evaluation
lazy from kavosh.api.fitting import fitted
lazy from kavosh.api.offers import Asked, as_they_come, asked_of
lazy from kavosh.api.results import RESULT_TYPES, ROWS_SHOWN
lazy from kavosh.results import writers
lazy from kavosh.runners import driver
lazy from kavosh.stages.recommend_offers import OfferRules

rows_file = delivered("Write .parquet, .csv, .jsonl or .xlsx, or a FOLDER/ of Parquet.")


@click.command(cls=Command, declared="fit")
@inputs
@delivered("Write MODEL.parquet or to redis://. Other formats are only for people to read.")
def fit(inputs: tuple[str, ...], **given: Any) -> None:
    """Learn a model of weighted rules, which tunes itself.

    It makes offers or, with --target, gives that item's probability.
    """
    delivery = Delivery(given)
    delivery.check(inputs, options := Options.parse("fit", given), takes_rules=True)
    with delivery.working():
        delivery.store(model := fitted(inputs, options))
    delivery.show(model)


@click.command(cls=Command, declared="recommend")
@inputs
@click.option(
    "--rules", metavar="FILE|URL", help="A model or mined rules: a file, hdfs:// or redis://. Default: fit one."
)
@rows_file
@prints_commands
def recommend(**given: Any) -> None:
    """Offer each basket the best items that it lacks.

    Each offer comes with the part of the basket that led to it.
    """
    for_each_basket("recommend", **given)


@click.command(cls=Command, declared="score")
@inputs
@click.option("--rules", metavar="FILE|URL", help="A model that was fitted for the target. Default: fit one.")
@rows_file
@prints_commands
def score(**given: Any) -> None:
    """Give each basket its probability of one item.

    It goes by the basket's other items alone. --prospects gives the list for a campaign.
    """
    for_each_basket("score", **given)


def for_each_basket(
    command: str, inputs: tuple[str, ...], rules: str | None, print_commands: bool, **given: Any
) -> None:
    delivery = Delivery(given)
    given["runner"] = given["runner"] or ("hadoop" if print_commands else None)
    options, is_sorted = Options.parse(command, given), given.get("prospects")
    if print_commands:
        if rules is None or is_sorted:
            needy = (
                "--prospects, which the driver sorts" if is_sorted else "fitting. Run `kavosh fit`, and pass --rules"
            )
            raise OptionError(f"--print-commands cannot serve {needy}.")
        asked = asked_of(command, inputs, rules, given)
        delivery.print_commands("recommend", inputs, options, OfferRules.of(asked.index, asked.n), asked.known)
        return
    delivery.check((*inputs, *filter(None, [rules, given.get("available")])), options)
    with delivery.working():
        asked, first = asked_of(command, inputs, rules, given), None
        if delivery.folder and options.runner != "embedded" and not is_sorted:
            parameters = driver.score_into(*asked[:5], delivery.folder)
            parameters["passes"] = [*asked.fitted.get("passes", ()), *parameters["passes"]]
        else:
            parameters, first = deliver(delivery, asked)
    if first:
        click.echo(RESULT_TYPES[asked.index.format](first, parameters).as_text().rpartition("\n")[0] + "\n")
    delivery.report(parameters)


def deliver(delivery: Delivery, asked: Asked) -> tuple[dict[str, Any], Any]:
    """From this process, a block at a time. Returns their parameters and, for a terminal, the first rows."""
    with as_they_come(asked) as (coming, _):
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
    return coming.parameters, first


@click.command(cls=Command, declared="evaluate")
@inputs
def evaluate(inputs: tuple[str, ...], **given: Any) -> None:
    """Backtest offers against best-sellers, or a target's scores.

    It tests the model that `kavosh fit` would learn. With any option for mining but --target, it tests those rules.
    """
    with showing_progress():
        found = evaluation.evaluate(inputs, **given)
    say(found.rules.summary)
    click.echo(found)
