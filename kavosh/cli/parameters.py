"""click's parameters and help, made from the declared options."""

from collections.abc import Iterator
from dataclasses import fields
from typing import Any

import click

from kavosh import measures, values
from kavosh.errors import OptionError
from kavosh.options import GROUPS_OF, Options, declarations

DEFAULTS = {each.name: each.default for each in fields(Options)}

inputs = click.argument("inputs", metavar="INPUT...", nargs=-1, required=True)


def declared_parameters(command: str) -> Iterator[click.Option]:
    """Values stay text here, so that the command line and Python share one parser and its messages."""
    for each in declarations(command):
        if each.parse is values.flag:
            negation = f"/--no-{each.flag[2:]}" if DEFAULTS[each.name] is None else ""
            yield click.Option([each.flag + negation], is_flag=True, default=None, help=each.help)
        elif each.name != "mrjob_args":
            repeats = DEFAULTS[each.name] == ()
            yield click.Option(
                [each.flag], metavar=each.metavar, multiple=repeats, help=each.help + " Repeatable." * repeats
            )


class StrictCommand(click.Command):
    """Refuses an option that is given twice, unless it is repeatable. click would keep the last, and say nothing."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        *_, given = self.make_parser(ctx).parse_args(list(args))
        for each in given:
            if isinstance(each, click.Option) and each.expose_value and not each.multiple and given.count(each) > 1:
                raise OptionError(f"{each.opts[-1]} is given twice, and takes one value. Drop one.")
        return super().parse_args(ctx, args)


class Group(click.Group):
    command_class = StrictCommand


class Command(StrictCommand):
    """A command that takes the options of `declared`, lists them by group, and keeps what follows `--`."""

    def __init__(self, *arguments: Any, declared: str, **settings: Any) -> None:
        super().__init__(*arguments, **settings)
        self.declared = declared
        self.params += declared_parameters(declared)
        self.params.append(click.Option(["--debug"], is_flag=True, expose_value=False, help="Show tracebacks."))

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        ours, passed = (args[: args.index("--")], args[args.index("--") + 1 :]) if "--" in args else (args, [])
        rest = super().parse_args(ctx, ours)
        if passed:
            ctx.params["mrjob_args"] = passed
        return rest

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        groups = {each.name: each.group for each in declarations(self.declared)}
        for group in (None, *GROUPS_OF[self.declared]):
            records = [
                each.get_help_record(ctx) for each in self.get_params(ctx) if groups.get(each.name or "") == group
            ]
            with formatter.section((group or "options").capitalize()):
                formatter.write_dl([record for record in records if record])
        if "runner" in groups:
            formatter.write_text("  Arguments after `--` go to mrjob, as in: -- -D mapreduce.job.queuename=etl")
        if "measures" in groups:
            with formatter.section("Measures, for n baskets of which a hold the antecedent, c the consequent, k both"):
                formatter.write_dl(
                    [(each.name, f"{each.formula}. {each.meaning}") for each in measures.BY_NAME.values()]
                )
