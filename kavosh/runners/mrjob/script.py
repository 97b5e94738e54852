"""A shell script that runs a command's jobs with no driver, and what the last job tells it."""

import json
import re
import shlex
from importlib.resources import files
from typing import NamedTuple

lazy import jinja2

from kavosh import errors
from kavosh.results.totals import for_schedulers
from kavosh.stages.finish_result import PartsWritten
from kavosh.stages.messages import Failure, Message


class Script(NamedTuple):
    """In `jobs`, which are titles and commands, `variable(name)` stands for one of the script's variables."""

    command: str
    hadoop: list[str]
    jobs: list[tuple[str, list[str]]]
    scratch: str
    output: str
    overwrite: bool
    needs_rows: bool
    summary: str | None

    def __str__(self) -> str:
        template = files(__package__).joinpath("templates/script.sh").read_text()
        templates = jinja2.Environment(trim_blocks=True, undefined=jinja2.StrictUndefined, comment_start_string="{##")
        templates.filters.update(word=word, words=lambda words: " ".join(map(word, words)))
        return templates.from_string(template).render(self._asdict())


def variable(name: str) -> str:
    """It looks like a URL, so that mrjob leaves it as it is."""
    return f"variable://{name}"


def word(text: str) -> str:
    parts = re.split(f"{variable('')}([a-z]+)", text)
    return (
        "".join(f'"${part}"' if place % 2 else part and shlex.quote(part) for place, part in enumerate(parts)) or "''"
    )


def outcome_of(report: Message) -> str:
    """Lines that each begin with what they are."""
    if isinstance(report, Failure):
        said = f"{report.place or ''}{report.problem}".splitlines()
        return "".join(f"error {line}\n" for line in said) + f"status {getattr(errors, report.kind).exit_status}\n"
    assert isinstance(report, PartsWritten)
    told = for_schedulers(report.parameters)
    # Where several tasks write, the script adds their totals up, and the last line of each one's summary is its own.
    summary = told["summary"][:-1] if "writer" in report.parameters else told["summary"]
    lines = [f"rows {told['rows']}", f"baskets {told['baskets']}"]
    if report.parameters.get("writer", [0])[0] == 0:
        rest = {name: told[name] for name in ("format", "input", "skipped")} | {"summary": summary}
        lines += [*(f"said {line}" for each in summary for line in each.splitlines()), f"json {json.dumps(rest)[1:-1]}"]
    return "".join(f"{line}\n" for line in lines)
