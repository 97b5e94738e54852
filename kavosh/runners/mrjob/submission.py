"""Submit one `hadoop jar` command: follow its progress, read its counters, and explain its failure."""

import logging
import re
import subprocess
import time
from pathlib import Path

from kavosh.common import progress
from kavosh.errors import JobError
from kavosh.runners.mrjob.cluster import Submitted
from kavosh.runners.mrjob.job import ERROR_MARK
from kavosh.runners.mrjob.task import COUNTERS

# Logs are gathered from the nodes only some seconds after a job ends.
SECONDS_FOR_LOGS = 20
UNFINISHED = "NEW,NEW_SAVING,SUBMITTED,ACCEPTED,RUNNING"

notices = logging.getLogger("kavosh")


def submit(command: list[str], hadoop: list[str], title: str, tag: str) -> Submitted:
    """`tag` is on this run's jobs alone. The counters are empty where a site's logging leaves them out."""
    activity, log, identity = progress.begin(title, 200), "", {}
    # In a session of its own, so that a Ctrl-C reaches us, who kill the job, and not the client.
    with subprocess.Popen(
        command,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
        start_new_session=True,
    ) as client:
        assert client.stdout
        try:
            for line in client.stdout:
                log += line
                if tracking := re.search(r"The url to track the job: (\S+)", line):
                    identity = {"id": job_id(log) or "", "url": tracking[1]}
                    notices.warning("%s: %s, tracked at %s", title, *identity.values())
                if percents := re.search(r"map (\d+)% reduce (\d+)%", line):
                    activity.done, activity.detail = int(percents[1]) + int(percents[2]), percents[0]
        except BaseException:
            client.kill()
            known = job_id(log)
            for job in [known] if known else jobs_tagged(tag, hadoop, UNFINISHED):
                progress.begin(f"Killing {job}")
                subprocess.run([*hadoop, "job", "-kill", job], capture_output=True, check=False)
            raise
    if client.returncode:
        failed = job_id(log) or max(jobs_tagged(tag, hadoop, "ALL"), default=None)
        raise JobError(f"{title} failed on Hadoop{f' ({failed})' if failed else ''}: {cause(log, failed, hadoop)}")
    ours = re.search(rf"^\t{COUNTERS}\n((?:\t\t.*\n)*)", log, re.MULTILINE)
    counters = {name: int(value) for name, value in re.findall(r"\t\t(.*)=(\d+)", ours[1] if ours else "")}
    return Submitted(counters, identity)


def job_id(log: str) -> str | None:
    found = re.search(r"\bjob_\d+_\d+", log)
    return found[0] if found else None


def yarn(hadoop: list[str], *arguments: str) -> str:
    beside = Path(hadoop[0]).with_name("yarn")
    command = [str(beside) if beside.exists() else "yarn", *arguments]
    try:
        return subprocess.run(command, capture_output=True, text=True, errors="replace", check=False).stdout
    except FileNotFoundError:
        return ""


def jobs_tagged(tag: str, hadoop: list[str], states: str) -> list[str]:
    listed = yarn(hadoop, "application", "-list", "-appTags", tag, "-appStates", states)
    return [f"job{number}" for number in re.findall(r"^application(_\d+_\d+)", listed, re.MULTILINE)]


def cause(log: str, job: str | None, hadoop: list[str]) -> str:
    """A task's own words if it left any. The client sees only its exit code."""
    if beyond_limits := re.search(r"is running \S* ?beyond .*?limit.*?used", log):
        return f"a task {beyond_limits[0]}. Lower --memory, or raise mapreduce.map.memory.mb and its reduce twin."
    if job and (said := last_words(task_logs(job, hadoop))):
        return said
    complaints = [line.strip() for line in log.splitlines() if re.search(r"Error|ERROR|Exception|failed with", line)]
    return " ".join(dict.fromkeys(complaints[-3:])) or log.strip()[-500:]


def task_logs(job: str, hadoop: list[str]) -> str:
    deadline = time.monotonic() + SECONDS_FOR_LOGS
    progress.begin("Fetching the failed task's log")
    while True:
        logs = yarn(hadoop, "logs", "-applicationId", job.replace("job", "application"))
        if last_words(logs) or time.monotonic() > deadline:
            return logs
        time.sleep(1)


def last_words(logs: str) -> str:
    if ours := re.search(rf"^{ERROR_MARK}(.*)", logs, re.MULTILINE):
        return ours[1]
    traceback = re.search(r"^Traceback \(most recent call last\):\n(?:[ \t].*\n)+.*", logs, re.MULTILINE)
    if traceback:
        return f"a task raised {traceback[0].splitlines()[-1]}\n{traceback[0]}"
    stderrs = re.findall(r"^LogType:stderr\n(?:.*\n)*?Log ?Contents:\n((?:.*\n)*?)End of LogType", logs, re.MULTILINE)
    lines = (line for text in stderrs for line in text.splitlines())
    noise = r"log4j:|SLF4J|WARNING|INFO:|reporter:|\w{3} \d+, \d{4} |\s|$"
    return " ".join(list(dict.fromkeys(line for line in lines if not re.match(noise, line)))[-3:])
