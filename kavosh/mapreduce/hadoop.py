"""Jobs on a real cluster.

mrjob's Hadoop runner reads the options and mrjob.conf and composes each `hadoop jar` command. We submit it
ourselves, because that runner starts a dozen JVMs around a job, and they would cost more than a small job does.
"""

import math
import os
import posixpath
import secrets
import shlex
import shutil
import tempfile
from pathlib import Path

from mrjob.hadoop import HadoopJobRunner, fully_qualify_hdfs_path

from kavosh import progress
from kavosh.errors import OptionError
from kavosh.mapreduce import environment, hdfs, submission
from kavosh.mapreduce.count_items import CountItems
from kavosh.mapreduce.runner import NO_INPUT, SECRETS, Runner, Step
from kavosh.mapreduce.spec import Spec
from kavosh.mapreduce.staging import Staged
from kavosh.options import Options

BYTES_PER_NODE, MOST_DEFAULT_NODES = 2**25, 64
# An input this small is done sooner inside the application master than in containers of its own.
UBER_BYTES = 2**23
ENVIRONMENT_LINK = "kavosh-environment"
PRIVATELY = ("-D", "fs.permissions.umask-mode=077")  # The folders hold the user's data.
BARE_SCRIPTS = ("profile_columns.py", "group_log.py", "count_items.py", "mine_patterns.py", "finish_result.py")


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


class Hadoop(Runner):
    shell: hdfs.Shell

    def __init__(self, options: Options, folder: Path, is_bare: bool) -> None:
        """A bare run leaves its files in HDFS, for the commands that it prints."""
        super().__init__(options, folder)
        self.is_bare, self.has_uploaded = is_bare, False
        probe = Composer(
            **self.runner_settings(Step(CountItems, None, ""), "spec.json", ["--runner=hadoop"], ["-"], "")
        )
        self.hadoop, self.site_settings = probe.get_hadoop_bin(), probe._opts["jobconf"]
        self.shell = hdfs.Shell([*self.hadoop, "fs"])
        self.home = fully_qualify_hdfs_path(probe._opts["hadoop_tmp_dir"])
        self.remote = posixpath.join(self.home, f"kavosh-{secrets.token_hex(6)}")
        self.outputs, self.tag = f"{self.remote}/outputs", posixpath.basename(self.remote)

    def default_nodes(self, input_bytes: int) -> int:
        by_size = min(math.ceil(input_bytes / BYTES_PER_NODE), MOST_DEFAULT_NODES)
        return max(1, int(self.site_settings.get("mapreduce.job.reduces", by_size)))

    def prepare(self, spec: Spec, staged: Staged, secrets: dict[str, dict[str, str]]) -> None:
        super().prepare(spec, staged, secrets)
        self.archive = environment.ship(self.shell, self.home, self.options.environment)
        progress.begin("Uploading")
        outgoing = self.folder / "outgoing"
        outgoing.mkdir()
        spec.save(outgoing / "spec.json")
        if self.secrets:
            Path(self.secrets).rename(outgoing / SECRETS)
            self.secrets = f"{self.remote}/{SECRETS}"
        self.inputs = staged.remote or [f"{self.remote}/input"]
        if staged.local:
            staged.local[0].parent.rename(outgoing / "input")
            staged.local = [outgoing / "input" / link.name for link in staged.local]
        if staged.by_manifest:
            staged.write_manifest(outgoing / "manifest", f"{self.remote}/input")
            self.inputs = [f"{self.remote}/manifest"]
        for name in BARE_SCRIPTS * self.is_bare:
            shutil.copy(Path(__file__).with_name(name), outgoing)
        self.has_uploaded = True
        self.shell.run(*PRIVATELY, "-put", outgoing.as_uri(), self.remote)

    def output(self, name: str) -> str:
        if name == NO_INPUT:
            return f"{self.remote}/spec.json"
        return name if "://" in name else f"{self.outputs}/{name}"

    def side_file(self, output: str) -> str:
        return f"{self.output(output)}/part-00000"

    def keep_outputs(self, folder: Path, token: str) -> None:
        self.outputs = posixpath.join(self.home, f"kavosh-passes-{token}")
        self.shell.run(*PRIVATELY, "-mkdir", "-p", self.outputs)

    def discard(self, output: str = "") -> None:
        self.shell.attempt("-rm", "-r", "-f", "-skipTrash", self.output(output))

    def command(self, step: Step) -> list[str]:
        reads_manifest = step.reads is None and self.spec.by_manifest
        defaults = {
            "mapreduce.job.name": f"kavosh {self.spec.command}: {step.job.title.lower()}",
            "mapreduce.job.ubertask.enable": str(self.staged.nbytes <= UBER_BYTES).lower(),
            "mapreduce.input.fileinputformat.input.dir.recursive": "true",
        }
        if step.job.leaves_files:
            defaults["mapreduce.reduce.maxattempts"] = "1"  # It fails by refusing, which a retry would repeat.
        arguments = [
            "--runner=hadoop",
            f"--archives={self.archive}#{ENVIRONMENT_LINK}",
            f"--cmdenv=PYTHONPATH={ENVIRONMENT_LINK}",
        ]
        inputs = self.inputs if step.reads is None else [self.output(step.reads)]
        settings = self.runner_settings(step, f"{self.remote}/spec.json", arguments, inputs, self.output(step.writes))
        if self.is_bare:
            settings["mr_job_script"] = f"{self.remote}/{Path(settings['mr_job_script']).name}"
            self.finished.add(step.writes)
        composer = Composer(**settings)
        # A site's settings outrank our defaults, but not what the jobs rely on.
        composer._opts["jobconf"] = defaults | composer._opts["jobconf"]
        composer._opts["jobconf"] |= {
            "mapreduce.job.tags": ",".join(filter(None, [self.site_settings.get("mapreduce.job.tags"), self.tag])),
            "mapreduce.job.reduces": str(step.job.reducers(self.spec)),
            "mapreduce.output.fileoutputformat.compress": "false",
        }
        command = composer.command()
        if reads_manifest:
            command += ["-inputformat", "org.apache.hadoop.mapred.lib.NLineInputFormat"]
        # Without it, an empty text part would stand among the Parquet ones.
        return [*command, "-lazyOutput"] if step.job.leaves_files else command

    def submit(self, step: Step) -> dict[str, int]:
        return submission.submit(self.command(step), self.hadoop, step.job.title, self.tag)

    def command_lines(self, steps: list[Step]) -> list[str]:
        clear = [*self.shell.command, "-rm", "-r", "-f", "-skipTrash", self.outputs]
        commands = [clear, *map(self.command, steps)]
        if any(str(self.folder) in argument for command in commands for argument in command):
            raise OptionError("--print-commands cannot ship what mrjob's --setup, --py-files or --dirs would build.")
        self.has_uploaded = False
        return [shlex.join(command) for command in commands]

    def fetch(self, outputs: list[str], parts: str = "part-*") -> Path:
        progress.begin("Fetching the result")
        if missing := [output for output in outputs if not (self.folder / output).exists()]:
            if parts == "part-*":
                self.shell.run("-get", *map(self.output, missing), self.folder.as_uri())
            for output in missing * (parts != "part-*"):
                (self.folder / output).mkdir()
                self.shell.run("-get", f"{self.output(output)}/{parts}", (self.folder / output).as_uri())
        return self.folder

    def close(self) -> None:
        if self.has_uploaded:
            self.shell.attempt("-rm", "-r", "-f", "-skipTrash", self.remote)


def client_shell(options: Options) -> hdfs.Shell:
    """The file shell of the `hadoop` that mrjob's options name."""
    with tempfile.TemporaryDirectory(prefix="kavosh-") as folder:
        return Hadoop(options, Path(folder), is_bare=False).shell
