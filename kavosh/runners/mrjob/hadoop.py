"""Jobs on a real cluster.

mrjob's Hadoop runner reads the options and mrjob.conf and composes each `hadoop jar` command. We submit it
ourselves, because that runner starts a dozen JVMs around a job, and they would cost more than a small job does.
"""

import math
import os
import posixpath
import secrets
import shlex
import tempfile
from pathlib import Path

from mrjob.hadoop import HadoopJobRunner, fully_qualify_hdfs_path

from kavosh.common import hdfs, progress
from kavosh.common.locations import Location
from kavosh.errors import OptionError
from kavosh.options.options import Options
from kavosh.runners.cluster import NO_INPUT, Prepared, Step
from kavosh.runners.mrjob import environment, submission
from kavosh.runners.mrjob.cluster import LINKS, SPEC, MrjobCluster
from kavosh.runners.mrjob.job import write_launcher
from kavosh.runners.mrjob.lines import PARTS
from kavosh.sources.source import FileSplit
from kavosh.stages.count_items import COUNT_ITEMS
from kavosh.stages.stage import Output

BYTES_PER_NODE, MOST_DEFAULT_NODES = 2**25, 64
# An input this small is done sooner inside the application master than in containers of its own.
UBER_BYTES = 2**23
ENVIRONMENT_LINK = "kavosh-environment"
PRIVATELY = ("-D", "fs.permissions.umask-mode=077")  # The folders hold the user's data.


class Composer(HadoopJobRunner):
    def get_hadoop_version(self) -> str:
        return "2.10.2"  # mrjob asks only to spell options, and all of 2.x and 3.x spell them alike.

    def _wd_mirror(self) -> None:
        """`hadoop jar` uploads local `-files` itself."""

    def get_hadoop_streaming_jar(self) -> str:
        jar = self._opts["hadoop_streaming_jar"] or os.environ.get("HADOOP_STREAMING_JAR")
        if not (jar := jar or super().get_hadoop_streaming_jar()):
            raise OptionError("Cannot find Hadoop's streaming jar. Set HADOOP_HOME or HADOOP_STREAMING_JAR.")
        return jar

    def command(self) -> list[str]:
        self._create_dir_archives()
        self._create_setup_wrapper_scripts()
        return self._args_for_step(0)


class Hadoop(MrjobCluster):
    shell: hdfs.Shell

    def __init__(self, options: Options, folder: Path) -> None:
        super().__init__(options, folder)
        self.has_uploaded, self.home, self.tag = False, "", f"kavosh-{secrets.token_hex(6)}"
        probe = Composer(**self.runner_settings(Step(COUNT_ITEMS, None, ""), ["--runner=hadoop"], ["-"], ""))
        self.hadoop, self.site_settings = probe.get_hadoop_bin(), probe._opts["jobconf"]
        self.shell = hdfs.Shell([*self.hadoop, "fs"])
        self.scratch = fully_qualify_hdfs_path(probe._opts["hadoop_tmp_dir"])
        self.home = posixpath.join(self.scratch, self.tag)
        self.outputs = f"{self.home}/outputs"

    def default_nodes(self, input_bytes: int) -> int:
        by_size = min(math.ceil(input_bytes / BYTES_PER_NODE), MOST_DEFAULT_NODES)
        return max(1, int(self.site_settings.get("mapreduce.job.reduces", by_size)))

    def linked_inputs(self, files: list[FileSplit]) -> list[str]:
        return [f"{self.home}/{LINKS}"]

    def prepare(self, prepared: Prepared) -> None:
        super().prepare(prepared)
        self.archive = environment.ship(
            self.shell, self.scratch, self.options.environment, self.options.where is not None
        )
        self.is_small = sum(source.stored_bytes for source in self.input.sources) <= UBER_BYTES
        progress.begin("Uploading")
        self.has_uploaded = True
        self.shell.run(*PRIVATELY, "-put", self.outgoing.as_uri(), self.home)

    def output(self, name: str) -> str:
        if name == NO_INPUT:  # No mapper starts without some file.
            return f"{self.home}/{SPEC}"
        return name if Location(name).scheme else f"{self.outputs}/{name}"

    def first_part(self, output: str) -> str:
        return f"{self.output(output)}/part-00000"

    def keep_outputs(self, folder: Path, token: str) -> None:
        self.outputs = posixpath.join(self.scratch, f"kavosh-passes-{token}")
        self.shell.run(*PRIVATELY, "-mkdir", "-p", self.outputs)

    def discard(self, output: str = "") -> None:
        self.shell.attempt("-rm", "-r", "-f", "-skipTrash", self.output(output))

    def command(self, step: Step, script: str | None = None) -> list[str]:
        """`script` is a launcher that lies in HDFS."""
        leaves_files = step.stage.output is Output.FILES
        defaults = {
            "mapreduce.job.name": f"kavosh {self.spec.command}: {step.stage.title.lower()}",
            "mapreduce.job.ubertask.enable": str(self.is_small).lower(),
            "mapreduce.input.fileinputformat.input.dir.recursive": "true",
        }
        if leaves_files:
            defaults["mapreduce.reduce.maxattempts"] = "1"  # It fails by refusing, which a retry would repeat.
        arguments = [
            "--runner=hadoop",
            f"--archives={self.archive}#{ENVIRONMENT_LINK}",
            f"--cmdenv=PYTHONPATH={ENVIRONMENT_LINK}",
        ]
        inputs = self.inputs if step.reads is None else [self.output(step.reads)]
        settings = self.runner_settings(step, arguments, inputs, self.output(step.writes))
        settings["mr_job_script"] = script or settings["mr_job_script"]
        composer = Composer(**settings)
        # A site's settings outrank our defaults, but not what the jobs rely on.
        composer._opts["jobconf"] = defaults | composer._opts["jobconf"]
        composer._opts["jobconf"] |= {
            "mapreduce.job.tags": ",".join(filter(None, [self.site_settings.get("mapreduce.job.tags"), self.tag])),
            "mapreduce.job.reduces": str(step.stage.reducers(self.spec)),
            "mapreduce.output.fileoutputformat.compress": "false",
        }
        command = composer.command()
        if step.reads is None and not self.reads_lines:
            command += ["-inputformat", "org.apache.hadoop.mapred.lib.NLineInputFormat"]
        # Without it, an empty text part would stand among the Parquet ones.
        return [*command, "-lazyOutput"] if leaves_files else command

    def submit(self, step: Step) -> dict[str, int]:
        return submission.submit(self.command(step), self.hadoop, step.stage.title, self.tag)

    def command_lines(self, steps: list[Step]) -> list[str]:
        """The run's files stay in HDFS for them."""
        commands = [[*self.shell.command, "-rm", "-r", "-f", "-skipTrash", self.outputs]]
        launchers = [write_launcher(step.stage, self.folder) for step in steps]
        for step, launcher in zip(steps, launchers, strict=True):
            commands.append(self.command(step, f"{self.home}/{launcher.name}"))
            self.finished.add(step.writes)
        if any(str(self.folder) in argument for command in commands for argument in command):
            raise OptionError("--print-commands cannot ship what mrjob's --setup, --py-files or --dirs would build.")
        self.shell.run(*PRIVATELY, "-put", *(launcher.as_uri() for launcher in launchers), self.home)
        self.has_uploaded = False
        return [shlex.join(command) for command in commands]

    def fetch(self, *outputs: str) -> None:
        if missing := [output for output in outputs if not (self.folder / output).exists()]:
            progress.begin("Fetching the result")
            self.shell.run("-get", *map(self.output, missing), self.folder.as_uri())

    def local_copy(self, output: str, parts: str) -> Path:
        if parts == PARTS:
            self.fetch(output)
        elif not (self.folder / output).exists():
            (self.folder / output).mkdir()
            self.shell.run("-get", f"{self.output(output)}/{parts}", (self.folder / output).as_uri())
        return self.folder / output

    def close(self) -> None:
        if self.has_uploaded:
            self.shell.attempt("-rm", "-r", "-f", "-skipTrash", self.home)


def client_shell(options: Options) -> hdfs.Shell:
    """The file shell of the `hadoop` that mrjob's options name."""
    with tempfile.TemporaryDirectory(prefix="kavosh-") as folder:
        return Hadoop(options, Path(folder)).shell
