"""The finishing steps as a stage, for a run with no driver. It leaves the result as Parquet parts."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from kavosh.mining.findings import RunReport
from kavosh.mining.finishing.streaming import result_as_it_comes
from kavosh.results import writers
from kavosh.stages.messages import Message
from kavosh.stages.mine_patterns import checked_counters, findings_in
from kavosh.stages.stage import Addressed, Output, Stage
from kavosh.stages.task import JobTask
from kavosh.storage.publishing import check_folder


@dataclass(frozen=True)
class PartsWritten(Message):
    is_report = True
    parameters: dict[str, Any]


def write_parts(task: JobTask, result: writers.Writable, stem: str = "part") -> Iterator[Message]:
    folder = task.spec.result
    if folder and folder.is_for_script:  # Which cannot tell whose folder it would replace.
        check_folder(folder.location, task.storage, folder.overwrite)
    writers.write_parts(result, lambda name: task.new_file(f"{folder.name}/{name}" if folder else name), stem)
    if folder:
        yield PartsWritten(result.parameters)


def gather(task: JobTask) -> Iterator[Addressed]:
    return ((0, message) for message in task.messages())


def finish(task: JobTask, reducer: int, incoming: Iterator[Message]) -> Iterator[Message]:
    output = list(incoming)
    space, report = task.partitioning.space, RunReport(checked_counters(task.partitioning, output))
    return write_parts(task, result_as_it_comes(space, findings_in(output), task.spec.input_name, report))


FINISH_RESULT = Stage(
    __name__, "finish_result", "Finishing", gather, finish, needs=("dictionary",), output=Output.FILES
)
