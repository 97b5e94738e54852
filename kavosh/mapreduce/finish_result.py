"""The finishing step as a job, which leaves the result in HDFS as Parquet parts."""

import tempfile
from collections.abc import Iterator
from itertools import chain, count
from pathlib import Path

import pyarrow as pa

from kavosh.mapreduce.blocks import Block
from kavosh.mapreduce.job import BlockJob
from kavosh.mapreduce.mine_patterns import harvest_from
from kavosh.mining.finishing import finish
from kavosh.mining.summary import parameters_of
from kavosh.results.writers import write_parquet_batches

ROWS_PER_PART = 2**22


class FinishResult(BlockJob):
    title = "Finishing"
    side_files = ("profile", "dictionary")
    leaves_files = True

    def run_mapper(self, step_num: int = 0) -> None:
        self.stdout.writelines(self.input_lines())

    def reduce_blocks(self, reducer: int, incoming: Iterator[Block]) -> list[Block]:
        harvest = harvest_from(self.plan, incoming)
        finished = finish(self.plan, harvest, holds_rows=False)
        parameters = parameters_of(self.plan, self.spec.input_name, finished.rows, harvest)
        batches = chain([finished.expander.empty], finished.batches())
        name = self.spec.result_name
        with tempfile.TemporaryDirectory(prefix="kavosh-") as folder:
            (marker := Path(folder, "_SUCCESS")).touch()
            for number, first in zip(count(), batches):
                part = Path(folder, f"part-{number:05}.parquet")
                write_parquet_batches(one_part(first, batches), first.schema, parameters, part)
                # Hadoop marks only the job's own folder.
                self.add_to_output(part, *[marker] if name and number == 0 else [], subfolder=name or "")
        if name is None:
            return []
        return [Block("report", parameters)]


def one_part(first: pa.RecordBatch, rest: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    rows = 0
    for batch in chain([first], rest):
        yield batch
        if (rows := rows + len(batch)) >= ROWS_PER_PART:
            return


if __name__ == "__main__":
    FinishResult.run()
