"""`--print-commands`: put all that a command's jobs rely on in HDFS, and give a script that runs them."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from kavosh.baskets.recipe import Recipe
from kavosh.common.locations import Location
from kavosh.errors import OptionError
from kavosh.offers.scoring import check_scorable
from kavosh.options.options import Options
from kavosh.results.destination import Destination
from kavosh.runners.cluster import BASKETS, Prepared, Step, conversion_steps
from kavosh.runners.driver import prepared
from kavosh.runners.mrjob.hadoop import Hadoop
from kavosh.runners.mrjob.script import Script, variable
from kavosh.runners.mrjob.task import INPUT_SETTING, OUTPUT_SETTING
from kavosh.stages.finish_result import FINISH_RESULT
from kavosh.stages.mine_patterns import MINE_PATTERNS
from kavosh.stages.recommend_offers import WRITE_OFFERS, OfferRules


class Printer(Hadoop):
    """What a driver would ship with each job stays in `home`."""

    def storage_variables(self, prepared: Prepared) -> dict[str, str]:
        """Keys would outlive this run there, so tasks use their nodes' own."""
        return {}

    def needs_hadoops_splits(self) -> bool:
        return False

    def ship(self, path: Path) -> str:
        self.storage.upload(path, location := f"{self.home}/{path.name}")
        return location

    def jobs(self, steps: list[Step]) -> list[tuple[str, list[str]]]:
        assert self.spec.result
        self.spec = replace(self.spec, locations=self.locations, result=self.spec.result._replace(is_for_script=True))
        self.outputs, jobs = variable("work"), []
        for step in steps:
            command = self.command(step, {INPUT_SETTING: variable("input"), OUTPUT_SETTING: variable("output")})
            if any(str(self.folder) in argument for argument in command):
                raise OptionError(
                    "--print-commands cannot ship what mrjob's --setup, --py-files or --dirs would build."
                )
            jobs.append((step.stage.title, command))
            self.finished.add(step.writes)
        self.has_uploaded = False
        return jobs


def script_for(
    command: str,
    data: Any,
    options: Options,
    destination: Destination,
    summary: str | None,
    rules: OfferRules | None = None,
    known: Recipe | None = None,
) -> tuple[Script, str]:
    """Also the folder in HDFS that it relies on."""
    if options.algorithm != "kavosh" or options.stores or any(each.is_server for each in Location.all_in(data)):
        needy = (
            "a run with PostgreSQL or Redis" if options.algorithm == "kavosh" else f"--algorithm {options.algorithm}"
        )
        raise OptionError(f"--print-commands cannot serve {needy}, which needs its driver between the jobs.")
    if options.group_by:
        raise OptionError("--print-commands cannot serve --group-by, whose driver puts the groups together.")
    with prepared(command, data, options, known, destination, Printer) as cluster:
        assert isinstance(cluster, Printer)
        if rules:
            check_scorable(cluster.input, options)
            steps = [Step(WRITE_OFFERS, None, variable("waiting"), {"rules": [rules]})]
        else:
            steps = [*conversion_steps(cluster.spec), Step(MINE_PATTERNS, BASKETS, "patterns")]
            steps.append(Step(FINISH_RESULT, "patterns", variable("waiting")))
        output = destination.location, destination.overwrite, destination.needs_rows, summary
        return Script(command, cluster.hadoop, cluster.jobs(steps), cluster.scratch, *output), cluster.home
