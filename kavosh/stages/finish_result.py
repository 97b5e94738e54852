"""The finishing steps as a stage, which leaves the result in HDFS as Parquet parts."""

import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, count
from pathlib import Path
from typing import Any

import pyarrow as pa

from kavosh.mining.findings import RunReport
from kavosh.mining.finishing.steps import finish
from kavosh.mining.summary import parameters_of
from kavosh.results.writers import write_parquet_batches
from kavosh.stages.messages import Message
from kavosh.stages.mine_patterns import checked_counters, findings_in
from kavosh.stages.stage import Addressed, Output, Stage
from kavosh.stages.task import JobTask

ROWS_PER_PART = 2**22


@dataclass(frozen=True)
class ResultReport(Message):
    parameters: dict[str, Any]


def gather(task: JobTask) -> Iterator[Addressed]:
    return ((0, message) for message in task.messages())


def write_parts(task: JobTask, reducer: int, incoming: Iterator[Message]) -> Iterator[Message]:
    output, subfolder = list(incoming), task.spec.result_name or ""
    report = RunReport(checked_counters(task.partitioning, output))
    finished = finish(task.partitioning.space, findings_in(output), holds_rows=False)
    parameters = parameters_of(task.question, task.spec.input_name, finished.rows, report)
    batches = chain([finished.expander.empty], finished.batches())
    with tempfile.TemporaryDirectory(prefix="kavosh-") as folder:
        (marker := Path(folder, "_SUCCESS")).touch()
        markers = [marker] if subfolder else []  # Hadoop marks only the job's own folder.
        for number, first in zip(count(), batches):
            part = Path(folder, f"part-{number:05}.parquet")
            write_parquet_batches(one_part(first, batches), first.schema, parameters, part)
            task.add_to_output(part, *markers, subfolder=subfolder)
            markers = []
    if subfolder:
        yield ResultReport(parameters)


def one_part(first: pa.RecordBatch, rest: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    rows = 0
    for batch in chain([first], rest):
        yield batch
        if (rows := rows + len(batch)) >= ROWS_PER_PART:
            return


FINISH_RESULT = Stage(
    __name__, "finish_result", "Finishing", gather, write_parts, needs=("profile", "dictionary"), output=Output.FILES
)
