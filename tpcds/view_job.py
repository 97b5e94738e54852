"""The view as a map-only job, for a warehouse in HDFS. Each mapper leaves one Parquet part."""

import tempfile
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path

from kavosh.mapreduce.blocks import Block
from kavosh.mapreduce.job import BlockJob, read_blocks
from kavosh.mapreduce.spec import Spec
from kavosh.mapreduce.splits import pieces_of
from tpcds.joining import Lookups, write_view
from tpcds.view import View


def orders_for(view: View, channel: str, lookups: Lookups) -> bytes:
    return Block("view", {"view": asdict(view), "channel": channel, "names": lookups.names}, lookups[1:]).to_line("0.0")


class MakeView(BlockJob):
    title = "Making the view"
    side_files = ("orders",)
    leaves_files = True

    @classmethod
    def reducers(cls, spec: Spec) -> int:
        return 0

    def map_blocks(self) -> Iterator[tuple[int, Block]]:
        (orders,) = read_blocks(self.side_file("orders"))
        view, lookups = View(**orders.facts["view"]), Lookups(orders.facts["names"], *orders.arrays)
        with tempfile.TemporaryDirectory(prefix="kavosh-") as folder:
            part = Path(folder, f"part-{int(self.setting('mapreduce.task.partition')):05}.parquet")
            threads = self.spec.options.thread_count
            counts = write_view(pieces_of(self), view, orders.facts["channel"], lookups, part, threads)
            self.add_to_output(part)
        for name, lines in counts.items():
            self.count(name, lines)
        yield from ()


if __name__ == "__main__":
    MakeView.run()
