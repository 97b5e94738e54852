"""`kavosh generate`: seeded synthetic data."""

from pathlib import Path
from typing import Any

import click

from kavosh.cli.parameters import Group
from kavosh.cli.terminal import say, showing_progress
from kavosh.common.phrases import counted
from kavosh.options import values
lazy from kavosh.synthetic.quest import Quest, write_baskets
lazy from kavosh.synthetic.vas import Vas, write_log


@click.group(cls=Group)
def generate() -> None:
    """Write seeded synthetic data."""


def whole(flag: str, default: int, help: str, least: int = 1, most: int = 2**53) -> Any:
    return click.option(
        flag, type=values.whole(least, most), metavar="N", default=default, show_default=True, help=help
    )


@generate.command()
@click.option(
    "-o",
    "--output",
    metavar="FILE",
    required=True,
    type=Path,
    help=".dat for numbers, .csv for names. Add .gz to compress.",
)
@whole("--baskets", 100_000, "Baskets to write.")
@whole("--items", 1000, "Distinct items.", 2, 10_000_000)
@click.option("--size", type=click.FloatRange(1, 10_000), default=10.0, show_default=True, help="Mean items a basket.")
@whole("--patterns", 500, "Planted patterns.", 0, 10_000_000)
@click.option("--pattern-size", type=click.FloatRange(2, 100), default=4.0, show_default=True, help="Their mean size.")
@click.option("--skew", type=click.FloatRange(0, 3), default=0.7, show_default=True, help="Zipf exponent of the noise.")
@click.option("--names/--no-names", default=None, help="Product names, or numbers. Default: names in .csv.")
@whole("--seed", 0, "The same seed gives the same file.", 0)
def baskets(output: Path, names: bool | None, **shape: Any) -> None:
    """Market baskets, after IBM's Quest generator.

    They are planted patterns over skewed noise.
    """
    with showing_progress():
        write_baskets(Quest(**shape), output, names)
    say(f"Wrote {counted(shape['baskets'], 'basket')} to {output}.")


@generate.command()
@click.option("-o", "--output", metavar="FILE", required=True, type=Path, help=".csv or .csv.gz.")
@whole("--subscribers", 1_000_000, "Subscribers, with about five rows each.", 1, 10**9)
@whole("--services", 3000, "Distinct services.", 50, 1_000_000)
@whole("--seed", 0, "The same seed gives the same file.", 0)
def vas(output: Path, **shape: int) -> None:
    """A mobile operator's log of subscribers and services.

    It is unsorted, and its planted rules are listed beside it.
    """
    with showing_progress():
        rows, planted = write_log(Vas(**shape), output)
    say(f"Wrote {counted(rows, 'row')} to {output}, and the planted rules to {planted}.")
